// The input is loaded and grouped, and the space of its pairs is cut into shares that the workers
// expand. Memory is the input, 8 bytes a row, and a few batches a worker. An input that does not
// fit is partitioned, and one key that does not fit goes two blocks of rows at a time.
#include "host/ops/cross_group/cross_group.hpp"

#include <numeric>
#include <sstream>

#include "host/base/counts.hpp"
#include "host/exec/plan/device_scan.hpp"
#include "host/exec/plan/placement.hpp"
#include "host/exec/plan/result.hpp"
#include "host/ops/common/assembler.hpp"
#include "host/ops/common/device_assembler.hpp"
#include "host/ops/common/option_names.hpp"
#include "host/ops/common/ordering.hpp"
#include "host/ops/cross_group/device_cross.hpp"
#include "host/ops/cross_group/pair_census.hpp"
#include "host/ops/udj/callbacks.hpp"

namespace tenon::detail {
namespace {

Chunk one_group_a_pair(const Pairs& pairs) {
  const Vector<Row> starts(pairs.size() + 1);
  std::iota(starts.begin(), starts.end(), 0);
  return {{starts, starts}, {pairs.probe, pairs.build}};
}

class CrossGroup final : public Operator, PartitionedOperator {
 public:
  CrossGroup(Sides sides, const CrossShape& shape, const CrossGroupOptions& options,
             ExecutionContext& exec)
      : options_(options),
        sides_(std::move(sides)),
        label_(shape.label),
        inspect_(shape.inspect),
        predicate_(shape.predicate) {
    for (const std::string& name : options.sort_by) sort_by_.push_back(sort_column(side(), name));
    if (shape.function) {
      callbacks_.emplace(*shape.function, sides_, Bindings::Attributes{}, options.select,
                         options.keys_as_text, exec);
    } else {
      layout_.emplace(shape.columns, options.select);
    }
  }

  SchemaPtr schema() const override { return layout_ ? layout_->schema() : callbacks_->schema(); }
  std::string name() const override { return "cross-group" + sides_.name_keys(); }
  std::vector<SourcePtr> inputs() const override { return {side().source}; }
  bool gives_device_rows() const override {
    return layout_ && (!predicate_ || predicate_->on_device);
  }
  std::string explain(ExecutionContext& exec) override;

  Pipelines start(ExecutionContext& exec, bool count_only) override {
    sizes_suffice_ = count_only && !callbacks_ && !predicate_;
    counts_only_ = count_only;
    if (callbacks_) callbacks_->start(exec, count_only);
    sides_.note_spellings(exec);
    side().hold(exec);

    placement_.emplace(place(exec));
    std::optional<Pipelines> pairs;
    // The host counts pairs of unequal labels without making them.
    if (exec.works_on_device_tables() && gives_device_rows() &&
        !(count_only && label_ != no_column)) {
      placement_->started_backend();
      pairs = cross_on_device({side(), read(sizes_suffice_), sizes_suffice_ ? nullptr : &*layout_,
                               sort_by_, label_, inspect_, predicate_ ? &*predicate_ : nullptr},
                              options_, exec);
    }
    Partition whole{{{side().source, read(sizes_suffice_), side().keys}}};
    const KeyRules rules{options_.nulls_equal, options_.keys_as_text};
    if (!pairs) pairs = run_partitioned(std::move(whole), rules, false, exec);
    co_yield std::move(*pairs);
    if (callbacks_) callbacks_->finish();
  }

 private:
  /// Rows in memory, with their pairs ready to expand.
  struct LoadedGroups {
    Census census;
    MemoryReservation reservation;
    std::unique_ptr<Ranges> ranges = nullptr;
    std::uint32_t share = 0;
    std::optional<Assembler> assembler = {};
  };

  const Side& side() const { return sides_.left; }

  std::int64_t partitions_for(Extent held, ExecutionContext& /*exec*/) override {
    return placement_->partitions_for(held);
  }

  std::optional<Pipelines> in_memory(const Partition& partition, ExecutionContext& exec) override {
    auto groups = attempt(side().with_rows(partition.inputs[0].source), 0, exec);
    if (!groups) return {};
    return all_pairs(std::move(groups), exec);
  }

  std::optional<Pipelines> one_key(const Partition& partition, ExecutionContext& exec) override {
    return cross_halves(partition.store(0), exec);
  }

  Pipelines cross_halves(const Store& rows, ExecutionContext& exec) {
    const std::array halves = {rows.part(0, rows.rows() / 2),
                               rows.part(rows.rows() / 2, rows.rows())};
    for (const StorePtr& half : halves) {
      auto groups = attempt(side().with_rows(half), 0, exec);
      Pipelines within = groups ? all_pairs(std::move(groups), exec) : cross_halves(*half, exec);
      co_yield std::move(within);
    }
    co_yield cross_between(halves[0], halves[1], exec);
  }

  /// The pairs with one row in each. Together the rows keep the order that they have in the input.
  Pipelines cross_between(StorePtr earlier, StorePtr later, ExecutionContext& exec) {
    const StorePtr both = earlier->part(0, earlier->rows());
    both->append(*later);
    if (auto groups = attempt(side().with_rows(both), earlier->rows(), exec)) {
      co_yield all_pairs(std::move(groups), exec);
      co_return;
    }
    const bool cut_earlier = earlier->rows() > later->rows();
    const Store& longer = cut_earlier ? *earlier : *later;
    const std::int64_t half = (longer.rows() + 1) / 2;
    for (std::int64_t first = 0; first < longer.rows(); first += half) {
      const StorePtr part = longer.part(first, half);
      co_yield cross_between(cut_earlier ? part : earlier, cut_earlier ? later : part, exec);
    }
  }

  /// With `boundary`, only pairs that have a row on each side of it count.
  std::unique_ptr<LoadedGroups> attempt(const Side& rows, std::int64_t boundary,
                                        ExecutionContext& exec) {
    const ColumnList columns = read(sizes_suffice_);
    return placement_->attempt(rows.source->extent(columns), [&](MemoryReservation reservation) {
      auto groups = std::make_unique<LoadedGroups>(
          LoadedGroups{take_census(rows.load(columns, reservation, exec), boundary, exec),
                       std::move(reservation)});
      if (sizes_suffice_) return groups;
      Census& census = groups->census;
      Backend& backend = placement_->backend();
      const auto timer = exec.time("group", census.rows.rows);
      const Numbering keys = std::exchange(census.keys, {});
      const Order order =
          order_rows(keys.groups, keys.count, census.rows.pick(sort_by_), backend, exec.workers());
      groups->ranges = backend.cross(order.whole(exec.workers()), census.space);
      groups->share = backend.batch_sizing(0).pairs;
      return groups;
    });
  }

  Census take_census(Columns rows, std::int64_t boundary, ExecutionContext& exec) const {
    if (inspect_) inspect_(rows, nullptr);
    std::vector<int> labels(label_ == no_column ? 0 : 1, label_);
    if (boundary > 0) {
      const Vector<std::uint8_t> blocks(rows.rows);
      std::fill(std::fill_n(blocks.begin(), boundary, 0), blocks.end(), 1);
      labels.push_back(static_cast<int>(rows.arrays.size()));
      rows.arrays.push_back(std::make_shared<arrow::UInt8Array>(rows.rows, blocks.buffer()));
    }
    return Census::of(rows, side().keys, labels, options_, exec);
  }

  Pipelines all_pairs(std::unique_ptr<LoadedGroups> groups, ExecutionContext& exec) {
    co_yield pairs_of(*groups, exec);
  }

  Task pairs_of(LoadedGroups& groups, ExecutionContext& exec) {
    const Census& census = groups.census;
    if (!callbacks_ && !predicate_) exec.announce_result_rows(census.pairs);
    if (sizes_suffice_) return task_of({counted_rows(census.pairs)});
    const auto expand = [this, &groups, &census, &exec](std::uint64_t share) {
      const std::uint64_t first = census.space.cut(share, groups.share);
      const std::uint64_t count = census.space.cut(share + 1, groups.share) - first;
      const Pairs pairs = exec.timed("expand", count, [&] {
        return census.without_equal_labels(groups.ranges->expand(first, count));
      });
      return predicate_ ? passing(census.rows, pairs, exec) : pairs;
    };
    const std::uint64_t shares = kernels::tiles_for(census.space.pairs(), groups.share);
    if (callbacks_)
      return callbacks_->call({{census.rows, census.rows}, shares, [=](std::uint64_t i) {
                                 return one_group_a_pair(expand(i));
                               }});
    if (counts_only_)
      return parallel_tasks(shares,
                            [=](std::uint64_t i) { return Step{counted_rows(expand(i).size())}; });
    const Assembler& assembler =
        groups.assembler.emplace(*layout_, false, census.rows, false, exec);
    return parallel_tasks(
        shares, [=, &assembler, firsts = assembler.prepare(census.rows)](std::uint64_t i) {
          return assembler.assemble(firsts, expand(i));
        });
  }

  Pairs passing(const Columns& rows, const Pairs& pairs, ExecutionContext& exec) const {
    const auto timer = exec.time("filter", pairs.size());
    const std::vector<bool> passes = predicate_->test(
        pair_values(predicate_->columns, rows, pairs.probe, rows, pairs.build), pairs.size());
    std::size_t kept = 0;
    for (std::size_t i = 0; i < pairs.size(); kept += passes[i++]) {
      pairs.probe[kept] = pairs.probe[i];
      pairs.build[kept] = pairs.build[i];
    }
    if (!callbacks_) exec.announce_result_rows(kept);
    return pairs.slice(0, kept);
  }

  ColumnList read(bool keys_only) const {
    ColumnList columns = label_ == no_column ? ColumnList{} : ColumnList{label_};
    if (keys_only) return side().with_keys(columns);
    for (const Origin origin : predicate_ ? predicate_->columns : std::vector<Origin>{})
      columns.push_back(origin.column);
    for (const ColumnList& more :
         {sort_by_, layout_ ? layout_->sources(&ResultColumn::left) : callbacks_->used(TENON_LEFT),
          layout_ ? layout_->sources(&ResultColumn::right) : callbacks_->used(TENON_RIGHT)}) {
      columns.insert(columns.end(), more.begin(), more.end());
    }
    return side().with_keys(columns);
  }

  /// A pair costs the CPU less than its trip over the bus, so only the sort can repay a GPU.
  Placement place(ExecutionContext& exec) const {
    return {{side().source->extent({}).rows, 0}, side().fields(read(false)), exec};
  }

  CrossGroupOptions options_;
  Sides sides_;
  int label_;
  decltype(CrossShape::inspect) inspect_;
  std::optional<Predicate> predicate_;
  std::vector<int> sort_by_;
  std::optional<Layout> layout_;

  bool counts_only_ = false;
  bool sizes_suffice_ = false;
  std::optional<Placement> placement_;
  std::optional<Callbacks> callbacks_;
};

std::string CrossGroup::explain(ExecutionContext& exec) {
  side().hold(exec);
  Placement placement = place(exec);
  const Extent keys = side().source->extent(read(true));
  if (keys.rows > std::numeric_limits<std::int32_t>::max())
    throw Error(ErrorKind::limit, option("explain()") + " takes fewer than 2^31 rows here" +
                                      advice("") + option("count()") + " takes any number");
  std::optional<ExecutionContext::Paging> paging;
  if (peak_bytes(keys) > exec.room()) paging.emplace(exec);
  MemoryReservation unbounded;
  const Census census = take_census(side().load(read(true), unbounded, exec), 0, exec);
  std::ostringstream plan;
  plan << "cross-group, " << name_of(options_.pairs) << " pairs\n";
  for (const int key : side().keys) plan << "  on       " << side().field(key).ToString() << '\n';
  plan << "  group    " << side().describe(read(false)) << '\n';
  for (const std::string& name : options_.sort_by) plan << "  sort by  " << name << '\n';
  if (predicate_)
    plan << "  where    a predicate, on the "
         << (exec.works_on_device_tables() && gives_device_rows() ? "GPU" : "CPU") << '\n';
  plan << "  pairs    " << census.pairs << ", in " << counted(census.space.census().groups, "group")
       << '\n'
       << census.describe_heaviest(side()) << "  strategy " << name_of(census.space.hint())
       << (options_.hint == Hint::automatic ? ", chosen from the group sizes\n" : ", as hinted\n")
       << (exec.works_on_device_tables() && gives_device_rows()
               ? decoding_line(*side().source, read(false), exec) +
                     DeviceAssembler::describe(*layout_, false, sides_)
               : placement.describe_memory(side().source->extent(read(false))))
       << "  device   " << placement.started_backend().name()
       << (callbacks_ ? "; the function runs on the CPU\n" : "\n") << "  threads  "
       << exec.workers().count() << '\n';
  return std::move(plan).str();
}

}  // namespace

std::vector<ResultColumn> on_both_members(const Side& side, const ColumnList& columns) {
  std::vector<ResultColumn> both;
  const SchemaPtr schema = side.source->schema();
  for (const int i : columns)
    both.push_back({.field = schema->field(i)->WithName(side.field(i).name() + "_a"), .left = i});
  for (const int i : columns)
    both.push_back({.field = schema->field(i)->WithName(side.field(i).name() + "_b"), .right = i});
  return both;
}

std::shared_ptr<Rows> cross_pairs(const Limits& limits, const Sides& sides, const CrossShape& shape,
                                  const CrossGroupOptions& options, const Context& context) {
  return result_of<CrossGroup>(limits, context, options, sides, shape);
}

}  // namespace tenon::detail
