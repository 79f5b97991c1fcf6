#include "bench/lab/cases.hpp"

#include <arrow/builder.h>
#include <arrow/table.h>

#include <bit>

#include "host/base/memory.hpp"
#include "host/exec/plan/result.hpp"

namespace tenon::bench {
namespace {

using detail::ArrayPtr;
using Values = std::function<std::uint64_t(std::uint64_t row)>;
using Inputs = std::vector<Input>;

/// Permutes the numbers below 2^bits.
std::uint64_t scrambled(std::uint64_t x, int bits = 64) {
  const std::uint64_t mask = ~std::uint64_t{0} >> (64 - bits);
  for (const std::uint64_t odd : {0xBF58476D1CE4E5B9, 0x94D049BB133111EB, 0x9E3779B97F4A7C15}) {
    x = (x * odd + 1) & mask;
    x ^= x >> (bits / 2 + 1);
  }
  return x;
}

Values drawn(std::uint64_t bound, std::uint64_t seed) {
  return [=](std::uint64_t row) { return scrambled(row + (seed << 40)) % bound; };
}

/// Each number below `size` once.
Values shuffled(std::uint64_t size) {
  return [size, bits = static_cast<int>(std::bit_width(size))](std::uint64_t row) {
    do row = scrambled(row, bits);
    while (row >= size);
    return row;
  };
}

Values sparse(Values dense) {
  return [dense = std::move(dense)](std::uint64_t row) { return scrambled(dense(row)); };
}

ArrayPtr numbers(std::int64_t rows, const Values& value) {
  const detail::Vector<std::uint64_t> values(rows);
  detail::Workers(0, {}, {}).for_ranges(rows, [&](std::size_t begin, std::size_t end) {
    for (std::size_t row = begin; row < end; ++row) values[row] = value(row);
  });
  return std::make_shared<arrow::Int64Array>(rows, values.buffer());
}

std::shared_ptr<arrow::Table> side(std::int64_t rows, const Values& key,
                                   const Values& time = std::identity()) {
  return arrow::Table::Make(arrow::schema({{"k", arrow::int64()}, {"t", arrow::int64()}}),
                            {numbers(rows, key), numbers(rows, time)});
}

std::shared_ptr<arrow::Table> with_text_keys(const arrow::Table& table) {
  constexpr std::int64_t chunk_rows = 1 << 20;
  const ArrayPtr keys = table.column(0)->chunk(0);
  arrow::ArrayVector chunks((keys->length() + chunk_rows - 1) / chunk_rows);
  detail::Workers(0, {}, {}).for_each(chunks.size(), [&](std::int64_t i) {
    chunks[i] = detail::cast(keys->Slice(i * chunk_rows, chunk_rows), arrow::utf8());
  });
  return detail::unwrap(table.SetColumn(0, arrow::field("k", arrow::utf8()),
                                        std::make_shared<arrow::ChunkedArray>(chunks)));
}

std::shared_ptr<arrow::Table> with_payload(const arrow::Table& table) {
  const auto values =
      std::make_shared<arrow::ChunkedArray>(numbers(table.num_rows(), drawn(1000, 5)));
  return detail::unwrap(table.AddColumn(2, arrow::field("v", arrow::int64()), values));
}

/// Spans from each time, 10,000 ticks long on average.
std::shared_ptr<arrow::Table> with_ends(const arrow::Table& table) {
  const auto end = [starts = table.column(1)->chunk(0)->data()->GetValues<std::uint64_t>(1),
                    length = drawn(20'000, 6)](std::uint64_t row) {
    return starts[row] + length(row);
  };
  return detail::unwrap(
      table.AddColumn(2, arrow::field("end", arrow::int64()),
                      std::make_shared<arrow::ChunkedArray>(numbers(table.num_rows(), end))));
}

Tables facts_and_dimension(std::int64_t n) {
  return {side(n, drawn(n / 9, 1)), side(n / 10, shuffled(n / 10))};
}

/// A key has a row every 10,000 ticks, on average.
Tables timed(std::int64_t n) {
  const std::int64_t keys = std::min<std::int64_t>(10'000, n / 10);
  const std::int64_t span = n / keys * 10'000;
  return {side(n, drawn(keys, 1), drawn(span, 2)), side(n, drawn(keys, 3), drawn(span, 4))};
}

/// Each vertex has 4 edges to the 32 that follow it, in an order that the ids do not show.
Tables local_graph(std::int64_t n) {
  const std::uint64_t vertices = n / 40;
  const auto source = [=](std::uint64_t edge) { return edge % vertices; };
  const auto target = [=, step = drawn(32, 1)](std::uint64_t edge) {
    return (edge + 1 + step(edge)) % vertices;
  };
  return {side(n / 10, sparse(source), sparse(target))};
}

std::shared_ptr<Rows> on_key(const Inputs& in, const Context& context) {
  return join(in[0], in[1], {.on = {"k"}}, context);
}

std::shared_ptr<Rows> latest_of_each_key(const Inputs& in, const Context& context) {
  const auto latest = UdjFunction::of([](udf::Setup& s) {
    s.copy(s.left["t"]);
    s.copy("latest", s.right["t"]);
    return [](udf::Key, udf::Group left, udf::Group right, udf::Out& out) {
      for (std::size_t row = 0; row < left.size() && !right.empty(); ++row)
        out.emit(row, right.size() - 1);
    };
  });
  return udj(in[0], in[1], latest, {.on = {"k"}, .sort_by = {"t"}}, context);
}

template <class Options>
Case graph_case(std::string name,
                std::shared_ptr<Rows> (*call)(const Input&, const Options&, const Context&)) {
  return {std::move(name), "N / 10 edges, 8 a vertex", local_graph,
          [call](const Inputs& in, const Context& context) { return call(in[0], {}, context); }};
}

}  // namespace

const std::vector<Case>& all_cases() {
  static const std::vector<Case> cases = {
      {"random", "N × N, unique random keys, 90% match",
       [](std::int64_t n) {
         return Tables{side(n, sparse(drawn(n + n / 9, 1))), side(n, sparse(shuffled(n)))};
       },
       on_key},
      {"payloads", "N × N, unique random keys, all match, two more columns a side",
       [](std::int64_t n) {
         return Tables{with_payload(*side(n, sparse(std::identity()))),
                       with_payload(*side(n, sparse(shuffled(n))))};
       },
       on_key},
      {"repeated", "N × N, keys drawn evenly from below N",
       [](std::int64_t n) { return Tables{side(n, drawn(n, 1)), side(n, drawn(n, 2))}; }, on_key},
      {"dense", "N × N / 10, unique dense keys, 90% match", facts_and_dimension, on_key},
      {"asof", "N × N unsorted, 10k keys", timed,
       [](const Inputs& in, const Context& context) {
         return asof(in[0], in[1], {.time = "t", .on = {"k"}}, context);
       }},
      {"band", "N × N unsorted, 10k keys, about N pairs", timed,
       [](const Inputs& in, const Context& context) {
         return band(in[0], in[1], {.time = "t", .on = {"k"}, .before = 5000, .after = 5000},
                     context);
       }},
      {"overlap", "N × N unsorted, 10k keys, points in spans, about N pairs",
       [](std::int64_t n) {
         const Tables both = timed(n);
         return Tables{both[0], with_ends(*both[1])};
       },
       [](const Inputs& in, const Context& context) {
         return overlap(in[0], in[1], {{"t"}, {"t", "end"}, {"k"}}, context);
       }},
      {"closest", "N × N unsorted, 10k keys, the 2 nearest", timed,
       [](const Inputs& in, const Context& context) {
         return asof(in[0], in[1],
                     {.time = "t", .on = {"k"}, .direction = Direction::nearest, .k = 2}, context);
       }},
      {"window", "N × N unsorted, 10k keys, count, sum and maximum of about 50 partners", timed,
       [](const Inputs& in, const Context& context) {
         return band(in[0], in[1],
                     {.time = "t",
                      .on = {"k"},
                      .before = 500'000,
                      .after = 0,
                      .agg = "count(*), sum(t_right), max(t_right)"},
                     context);
       }},
      {"text", "N × N / 10, unique text keys, 90% match",
       [](std::int64_t n) {
         const Tables numeric = facts_and_dimension(n);
         return Tables{with_text_keys(*numeric[0]), with_text_keys(*numeric[1])};
       },
       on_key},
      {"udj", "N × N / 10, N / 50 keys",
       [](std::int64_t n) {
         return Tables{side(n, drawn(n / 50, 1)), side(n / 10, drawn(n / 50, 2), shuffled(n / 10))};
       },
       latest_of_each_key},
      {"cross_group", "N / 10 rows in groups of about 20, about N pairs",
       [](std::int64_t n) { return Tables{side(n / 10, drawn(n / 200, 1))}; },
       [](const Inputs& in, const Context& context) {
         return cross_group(in[0], {.on = {"k"}}, context);
       }},
      graph_case("triangles", graph::triangles),
      graph_case("clustering", graph::clustering),
      graph_case("jaccard", graph::jaccard),
      graph_case("adamic_adar", graph::adamic_adar),
      graph_case("project", graph::project)};
  return cases;
}

const Case& case_named(const std::string& name) {
  const auto found = std::ranges::find(all_cases(), name, &Case::name);
  if (found == all_cases().end()) throw std::runtime_error("there is no case " + name);
  return *found;
}

Answer answer_of(Rows& rows) {
  Answer all;
  detail::as_result(rows).drain([&](const detail::Batches& block, std::uint64_t) -> detail::Commit {
    Answer own;
    for (const detail::BatchPtr& batch : block) {
      std::vector<std::uint64_t> mixed(batch->num_rows());
      for (const ArrayPtr& column : batch->columns()) {
        if (column->type_id() != arrow::Type::INT64) continue;
        const auto& values = static_cast<const arrow::Int64Array&>(*column);
        for (std::int64_t row = 0; row < values.length(); ++row)
          mixed[row] = mixed[row] * 0x9E3779B97F4A7C15 + values[row].value_or(-1);
      }
      for (const std::uint64_t row : mixed) own.add(row, row >> 32);
    }
    return [&all, own] { all = {all.pairs + own.pairs, all.sum + own.sum}; };
  });
  return all;
}

}  // namespace tenon::bench
