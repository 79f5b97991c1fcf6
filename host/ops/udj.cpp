// A user-defined join: both sides are loaded and grouped, and then each worker's instance of the
// function takes chunks of groups. Its rows are written while later groups are sorted and joined.
#include <sstream>

#include "host/engine/result.hpp"
#include "host/ops/callbacks.hpp"
#include "host/ops/calls.hpp"
#include "host/ops/grouping.hpp"
#include "host/ops/ordering.hpp"
#include "kernels/portable/search.hpp"

namespace tenon::detail {
namespace {

using Grouped = std::array<GroupedSide, 2>;

/// The first group of each chunk, and then the end: about `rows` rows each, or one larger group.
std::vector<Row> chunk_cuts(const Grouped& grouped, std::int64_t rows) {
  const auto rows_before = [&](Row group) {
    return std::int64_t{grouped[0].starts[group]} + grouped[1].starts[group];
  };
  const Row groups = grouped[0].starts.size() - 1;
  std::vector<Row> cuts = {0};
  while (cuts.back() < groups) {
    const std::int64_t goal = rows_before(cuts.back()) + rows;
    cuts.push_back(kernels::partition_point(cuts.back() + 1, groups,
                                            [&](Row group) { return rows_before(group) < goal; }));
  }
  return cuts;
}

Chunk chunk_of(const Grouped& grouped, Row first, Row end) {
  Chunk chunk;
  for (const int side : {0, 1}) {
    const auto starts = grouped[side].starts.subspan(first, end - first + 1);
    chunk.starts[side] = Vector<Row>(starts.size());
    std::ranges::transform(starts, chunk.starts[side].begin(),
                           [&](Row start) { return start - starts.front(); });
    chunk.rows[side] = grouped[side].order.part(starts.front(), starts.back() - starts.front());
    chunk.null_groups[side] = grouped[side].null_group - first;  // wraps, if it is an earlier one
  }
  return chunk;
}

class Udj final : public Operator {
 public:
  Udj(const Input& left, const Input& right, const UdjFunction& function, const UdjOptions& options,
      Run& run)
      : options_(options),
        sides_(left, right, options.on, options.keys_as_text),
        callbacks_(function, sides_, options.attributes, options.select, options.keys_as_text,
                   run) {
    for (const ColumnPair& column : options.sort_by) {
      sort_by_[0].push_back(sort_column(sides_.left, column.left));
      sort_by_[1].push_back(sort_column(sides_.right, column.right));
    }
  }

  SchemaPtr schema() const override { return callbacks_.schema(); }
  bool ordered() const override { return false; }

  std::string explain(Run& run) override {
    std::ostringstream plan;
    plan << "user-defined join: " << callbacks_.name() << '\n' << sides_.describe_keys(rules());
    for (const tenon_side index : {TENON_LEFT, TENON_RIGHT})
      plan << "  group    " << side(index).describe(read(index)) << '\n';
    for (const ColumnPair& column : options_.sort_by)
      plan << "  sort by  " << column.left << " = " << column.right << '\n';
    plan << "  device   " << backend_for(run)->name()
         << " (radix sort); the function runs on the CPU\n"
         << "  threads  " << run.workers().count() << '\n';
    return std::move(plan).str();
  }

  Task start(Run& run, bool count_only) override {
    callbacks_.start(run, count_only);
    for (const int index : {0, 1}) side(index).hold();
    run.expect_to_read(side(0).source->extent({}).rows + side(1).source->extent({}).rows);
    backend_ = backend_for(run);
    run.name_device(backend_->name());
    std::array<Columns, 2> columns;
    for (const tenon_side index : {TENON_LEFT, TENON_RIGHT})
      columns[index] = side(index).load(read(index), run, "read " + side(index).role);

    const auto grouped = std::make_shared<const Grouped>(group_sides(
        {columns[0].pick(side(0).keys), columns[1].pick(side(1).keys)},
        {columns[0].pick(sort_by_[0]), columns[1].pick(sort_by_[1])}, rules(), *backend_, run));
    const std::vector<Row> cuts = chunk_cuts(*grouped, run.limits().batch_rows);
    return callbacks_.call({columns, cuts.size() - 1, [grouped, cuts, &run](std::uint64_t i) {
                              const auto timer = run.time("group");
                              return chunk_of(*grouped, cuts[i], cuts[i + 1]);
                            }});
  }

  std::optional<Task> next_phase(Run& /*run*/) override {
    callbacks_.finish();
    return {};
  }

 private:
  const Side& side(int index) const { return index == TENON_LEFT ? sides_.left : sides_.right; }
  KeyRules rules() const { return {options_.nulls_equal, options_.keys_as_text}; }

  ColumnList read(tenon_side index) const {
    ColumnList columns = callbacks_.used(index);
    std::ranges::copy(sort_by_[index], std::back_inserter(columns));
    return side(index).with_keys(std::move(columns));
  }

  std::unique_ptr<Backend> backend_for(const Run& run) const {
    const auto [fewer, more] =
        std::minmax({side(0).source->extent({}).rows, side(1).source->extent({}).rows});
    return choose_backend(run.device(), {more, fewer, run.workers().count()}, run.limits());
  }

  UdjOptions options_;
  Sides sides_;
  std::array<std::vector<int>, 2> sort_by_;
  std::unique_ptr<Backend> backend_;
  Callbacks callbacks_;
};

}  // namespace

std::shared_ptr<Rows> udj_within(const Limits& limits, const Input& left, const Input& right,
                                 const UdjFunction& function, const UdjOptions& options,
                                 const Context& context) {
  if (options.on.empty())
    throw Error(ErrorKind::wrong_call, "a user-defined join needs a key. Name it with --on");
  return result_of<Udj>(limits, context, options, left, right, function);
}

}  // namespace tenon::detail
