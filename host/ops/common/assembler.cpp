#include "host/ops/common/assembler.hpp"

#include "host/column/convert.hpp"
#include "host/column/gather.hpp"
#include "host/column/sizes.hpp"
#include "kernels/portable/search.hpp"

namespace tenon::detail {
namespace {

Vector<Row> padded_sides(const Pairs& pairs) {
  Vector<Row> sides(pairs.size());
  for (std::size_t i = 0; i < sides.size(); ++i)
    sides[i] = kernels::padded_side(pairs.probe.empty() ? no_row : pairs.probe[i], pairs.build[i]);
  return sides;
}

}  // namespace

BatchPtr assemble_batch(const std::vector<ResultColumn>& columns, const SchemaPtr& schema,
                        std::int64_t rows, std::span<const Row> left_rows,
                        const PairValues& values) {
  arrow::ArrayVector arrays;
  for (const ResultColumn& column : columns) {
    const TypePtr& type = column.field->type();
    const auto from = [&](tenon_side side, int place) {
      const ArrayPtr array = place == no_column ? nullptr : values(side, place);
      return array ? as_type(array, type) : unwrap(arrow::MakeArrayOfNull(type, rows));
    };
    if (column.left == no_column) {
      arrays.push_back(from(TENON_RIGHT, column.right));
    } else if (column.right == no_column || std::ranges::count(left_rows, no_row) == 0) {
      arrays.push_back(from(TENON_LEFT, column.left));
    } else {
      arrays.push_back(unless_padding(from(TENON_LEFT, column.left),
                                      from(TENON_RIGHT, column.right), left_rows));
    }
  }
  return arrow::RecordBatch::Make(schema, rows, std::move(arrays));
}

Assembler::Assembler(const Layout& layout, bool build_left, const Columns& build, bool last_pass,
                     ExecutionContext& exec)
    : schema_(layout.schema()),
      build_side_(build_left ? TENON_LEFT : TENON_RIGHT),
      build_column_(build_left ? &ResultColumn::left : &ResultColumn::right),
      probe_column_(build_left ? &ResultColumn::right : &ResultColumn::left),
      for_probes_(layout.for_probes(build_left)),
      for_last_pass_(layout.for_last_pass(build_left)),
      exec_(exec) {
  for (int i = 0; i < schema_->num_fields(); ++i) {
    if (for_probes_[i].is_label()) labels_[i] = for_probes_[i].labels(build_left, build.rows);
  }
  build_.arrays.resize(build.arrays.size());
  for (const ResultColumn& column : last_pass ? for_last_pass_ : for_probes_) {
    const int kept = column.*build_column_;
    if (kept == no_column) continue;
    build_.arrays[kept] = build.arrays[kept];
    widest_build_row_ += widest_row(*build.arrays[kept]->data());
  }
}

std::shared_ptr<const Assembler::Probe> Assembler::prepare(Columns probe) const {
  std::int64_t widest = 0;
  for (const ResultColumn& column : for_probes_) {
    if (const int place = column.*probe_column_; place != no_column)
      widest += widest_row(*probe.arrays[place]->data());
  }
  return std::make_shared<Probe>(Probe{std::move(probe), widest});
}

Step Assembler::assemble(const std::shared_ptr<const Probe>& probe, const Pairs& pairs) const {
  const std::size_t rows = exec_.limits().batch_rows;
  if (pairs.size() <= rows) return cut_by_bytes(probe, pairs);
  return {
      .next = {parallel_tasks(kernels::tiles_for(pairs.size(), rows), [=, this](std::uint64_t i) {
        return cut_by_bytes(probe, pairs.slice(i * rows, std::min(rows, pairs.size() - i * rows)));
      })}};
}

Step Assembler::cut_by_bytes(const std::shared_ptr<const Probe>& probe, const Pairs& pairs) const {
  if (pairs.size() == 0) return {};
  const std::size_t count = rows_that_fit(probe.get(), pairs);
  if (count == pairs.size()) return {.rows = batch_of(probe.get(), pairs)};
  return {.next = {{[=, this] { return Step{batch_of(probe.get(), pairs.slice(0, count))}; }},
                   {[=, this] {
                     return cut_by_bytes(probe, pairs.slice(count, pairs.size() - count));
                   }}}};
}

/// At least one. Rows are measured one by one only if the widest possible ones would not fit.
std::size_t Assembler::rows_that_fit(const Probe* probe, const Pairs& pairs) const {
  std::int64_t room = exec_.limits().batch_bytes;
  const std::int64_t widest = widest_build_row_ + (probe ? probe->widest_row : 0);
  if (widest * std::ssize(pairs) <= room) return pairs.size();
  for (std::size_t i = 0; i < pairs.size(); ++i) {
    for (const ResultColumn& column : probe ? for_probes_ : for_last_pass_) {
      if (const int place = column.*probe_column_; place != no_column)
        room -= byte_size(*probe->columns.arrays[place]->data(), pairs.probe[i], 1);
      if (const int place = column.*build_column_; place != no_column && pairs.build[i] != no_row)
        room -= byte_size(*build_.arrays[place]->data(), pairs.build[i], 1);
    }
    if (room < 0) return std::max<std::size_t>(i, 1);
  }
  return pairs.size();
}

BatchPtr Assembler::batch_of(const Probe* probe, const Pairs& pairs) const {
  const std::int64_t rows = std::ssize(pairs);
  const auto timer = exec_.time("gather", rows);
  const GatherMap partners = GatherMap::of(pairs.build);
  const auto values = [&](tenon_side side, int place) {
    if (side == build_side_) return gather(build_.arrays[place], partners);
    const ArrayPtr& column = probe->columns.arrays[place];
    return pairs.consecutive ? column->Slice(pairs.probe.front(), rows)
                             : gather(column, {.rows = pairs.probe});
  };
  BatchPtr batch = assemble_batch(probe ? for_probes_ : for_last_pass_, schema_, rows,
                                  build_side_ == TENON_LEFT ? pairs.build : pairs.probe, values);
  for (const auto& [place, labels] : labels_) {
    const Vector<Row> picks = for_probes_[place].is_indicator ? padded_sides(pairs) : pairs.ranks;
    batch = unwrap(
        batch->SetColumn(place, schema_->field(place), gather(labels, GatherMap::of(picks))));
  }
  return batch;
}

}  // namespace tenon::detail
