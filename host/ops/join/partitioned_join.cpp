#include "host/ops/join/partitioned_join.hpp"

#include "host/column/gather.hpp"
#include "host/exec/plan/scan.hpp"
#include "host/ops/range/aggregate_join.hpp"
#include "host/ops/range/device_aggregate_join.hpp"

namespace tenon::detail {
namespace {

using kernels::Int128;

bool may_build_left(const JoinJob& job) {
  const auto& time = job.condition.time;
  return !job.measures && kernels::may_build_left(job.how, job.ordered) &&
         (!time || time->reversible(job.condition.unit));
}

/// What a build row takes beyond `peak_bytes`: a span's second order, or its measures' summaries.
std::int64_t more_bytes_per_row(const JoinJob& job) {
  std::int64_t bytes = job.condition.is_overlap() ? 48 : 0;
  if (!job.measures || !job.measures->go_by_ranges(job.condition)) return bytes;
  for (const expr::Measure& measure : job.measures->measures)
    bytes += Summary::bytes_per_row(measure);
  return bytes;
}

/// Likewise as an extent, whose `peak_bytes` counts its bytes twice.
Extent held_by(const JoinJob& job, const SideRead& build) {
  Extent extent = build.extent();
  extent.bytes += extent.rows * more_bytes_per_row(job) / 2;
  return extent;
}

arrow::FieldVector fields_read(const BuildProbe& sides) {
  arrow::FieldVector both = sides.build.side.fields(sides.build.read);
  std::ranges::copy(sides.probe.side.fields(sides.probe.read), std::back_inserter(both));
  return both;
}

/// The result's columns, and then what places a row: the left's number, the right's, and its time.
Layout with_places(const JoinJob& job, const Side& left, const Side& right) {
  std::vector<ResultColumn> columns = job.layout->columns();
  const auto number = arrow::field("row", arrow::int64());
  columns.push_back({.field = number, .left = left.source->schema()->num_fields()});
  if (job.how == How::right || job.how == How::full)
    columns.push_back({.field = number, .right = right.source->schema()->num_fields()});
  if (job.condition.time && !job.condition.is_asof() && !job.measures &&
      kernels::has_right_columns(job.how))
    columns.push_back(
        {.field = arrow::field("time", right.field(right.time).type()), .right = right.time});
  return Layout(std::move(columns));
}

/// Left order, a band's partners by time, and right-only rows last. Other partners need no rank:
/// they come from one partition, or from blocks in right order.
Vector<Int128> ranks_of_places(const arrow::RecordBatch& places) {
  constexpr std::int64_t past_left_rows = std::int64_t{1} << 56;
  const arrow::Int64Array left(places.column_data(0));
  const Vector<Int128> ranks(places.num_rows());
  std::copy_n(left.raw_values(), ranks.size(), ranks.begin());
  if (left.null_count() > 0) {
    const arrow::Int64Array right(places.column_data(1));
    for (std::int64_t row = 0; row < left.length(); ++row) {
      if (left.IsNull(row)) ranks[row] = past_left_rows + right.Value(row);
    }
  }
  const ArrayPtr time = places.GetColumnByName("time");
  if (!time) return ranks;
  const Times times(time, unit_of({time->type()}));
  constexpr Int128 earliest = -(Int128{1} << 64);  // a span with no start
  for (std::int64_t row = 0; row < left.length(); ++row)
    ranks[row] =
        (ranks[row] << 66) + (left.IsValid(row) && times.valid(row) ? times[row] : earliest);
  return ranks;
}

RowOrder by_places(int first_place, const Limits& limits) {
  const auto places = [first_place](const BatchPtr& rows) {
    BatchPtr keys = counted_rows(rows->num_rows());
    for (int i = first_place; i < rows->num_columns(); ++i)
      keys = with_column(*keys, rows->column_name(i), plain_values(rows->column(i)));
    return keys;
  };
  const auto sort = [&limits](const BatchPtr& keys) {
    const Vector<Int128> ranks = ranks_of_places(*keys);
    const auto [least, most] = std::ranges::minmax(ranks);
    const Timeline line({}, 1, least, most);
    const auto point = [line, rank = ranks.data()]<class Point>(std::size_t row, Point) {
      return line.point<Point>(0, rank[row]);
    };
    return cpu_backend(limits)
        ->order(make_points(line, ranks.size(), {}, point), line, {})
        .whole({});
  };
  return {places, sort};
}

}  // namespace

BuildProbe BuildProbe::by_size(const JoinJob& job, const SideRead& left, const SideRead& right) {
  if (may_build_left(job) && peak_bytes(left.extent()) < peak_bytes(right.extent()))
    return {true, left, right};
  return {false, right, left};
}

BuildProbe BuildProbe::settled(const JoinJob& job, const SideRead& left, const SideRead& right,
                               ExecutionContext& exec) {
  if (&left.side.source->origin() == &right.side.source->origin()) left.side.hold(exec);
  if (!may_build_left(job)) right.side.hold(exec);
  // An estimate may be far too high. That matters only while the build side seems large, and a
  // probe side that has started can no longer be filtered by it.
  const BuildProbe guess = by_size(job, left, right);
  for (const SideRead* side : {&guess.build, &guess.probe}) {
    if (may_build_left(job) && side->side.source->producer() &&
        peak_bytes(guess.build.extent()) > exec.limits().look_ahead_bytes)
      side->side.source->read_ahead(exec.limits().look_ahead_bytes, exec);
  }
  while (true) {
    BuildProbe sides = by_size(job, left, right);
    if (sides.build.extent().whole) return sides;
    exec.workers().throw_if_stopped();
    sides.build.side.source->read_ahead(peak_bytes(sides.probe.extent()), exec);
  }
}

PartitionedJoin::PartitionedJoin(const JoinJob& job, BuildProbe whole, ExecutionContext& exec)
    : job_(job),
      whole_(std::move(whole)),
      exec_(exec),
      placement_({whole_.build.extent().rows, whole_.probe.extent().rows}, fields_read(whole_),
                 exec) {
  if (job.ordered) numbered_layout_ = with_places(job, whole_.left().side, whole_.right().side);
}

Pipelines PartitionedJoin::pipelines() {
  Partition whole{{whole_.left().keyed(), whole_.right().keyed()}};
  whole.inputs[0].number_rows = job_.ordered;
  whole.inputs[1].number_rows = job_.ordered && (job_.how == How::right || job_.how == How::full);
  std::unique_ptr<BuiltJoin> on_tables = tries_device_tables() ? attempt_on_tables() : nullptr;
  Pipelines rows = on_tables
                       ? probe_and_count(std::move(on_tables), whole_.probe)
                       : run_partitioned(std::move(whole), job_.condition.rules, false, exec_);
  co_yield std::move(rows);
  if (merge_) co_yield merge_->finish(job_.layout->schema());
  report();
}

void PartitionedJoin::report() const {
  const auto& [left, right] = counts_.sides;
  for (const auto& [side, counts] :
       {std::tie(whole_.left().side, left), {whole_.right().side, right}}) {
    if (counts.reversed == 0) continue;
    exec_.profile().note(side.label() + " has " + std::to_string(counts.reversed) +
                         (counts.reversed == 1
                              ? " span that ends before it starts, and so matches nothing"
                              : " spans that end before they start, and so match nothing"));
  }
  if (!counts_all_) return;
  if (exec_.counts_unmatched() && !job_.measures)
    exec_.profile().set_unmatched({left.unmatched, right.unmatched});
  if (left.rows > 0 && right.rows > 0 && !counts_.has_match) exec_.report_no_match();
}

bool PartitionedJoin::tries_device_tables() const {
  if (!exec_.works_on_device_tables()) return false;
  if (job_.measures) return suits_device(*job_.measures, job_.condition);
  return DeviceJoin::can_run(job_.condition, plan_for(whole_, false).matching);
}

std::unique_ptr<BuiltJoin> PartitionedJoin::attempt_on_tables() {
  placement_.started_backend();
  tables_ = table_backend(exec_.limits(), *exec_.gpu());
  return attempt_on_device(
      whole_.build.extent().rows, exec_,
      [&](MemoryReservation reservation) -> std::unique_ptr<BuiltJoin> {
        if (job_.measures) {
          return aggregate_join_on_device(job_.condition, *job_.measures, whole_.build,
                                          plan_for(whole_, false), std::move(reservation), *tables_,
                                          exec_);
        }
        return std::make_unique<DeviceJoin>(job_.condition, whole_.build, plan_for(whole_, false),
                                            std::move(reservation), *tables_, exec_);
      });
}

BuildProbe PartitionedJoin::sides_of(const Partition& partition) const {
  if (partition.depth == 0) return whole_;
  const auto& [left, right] = std::tie(partition.inputs[0], partition.inputs[1]);
  return BuildProbe::by_size(job_, {whole_.left().side.with_rows(left.source), left.read},
                             {whole_.right().side.with_rows(right.source), right.read});
}

Extent PartitionedJoin::held_extent(const Partition& partition, ExecutionContext& /*exec*/) {
  return held_by(job_, sides_of(partition).build);
}

std::int64_t PartitionedJoin::partitions_for(Extent held, ExecutionContext& /*exec*/) {
  return placement_.partitions_for(held);
}

std::optional<Pipelines> PartitionedJoin::in_memory(const Partition& partition,
                                                    ExecutionContext& /*exec*/) {
  const BuildProbe sides = sides_of(partition);
  std::unique_ptr<BuiltJoin> join = attempt(sides.build, plan_for(sides, partition.depth > 0));
  if (!join) return {};
  Pipelines rows = probe_and_count(std::move(join), sides.probe);
  return partition.depth > 0 ? in_place(std::move(rows)) : std::move(rows);
}

std::optional<Pipelines> PartitionedJoin::one_key(const Partition& partition,
                                                  ExecutionContext& /*exec*/) {
  if (job_.measures) return in_place(aggregate_paged(sides_of(partition)));
  counts_all_ = false;
  if (job_.condition.is_overlap()) count_reversed(sides_of(partition));
  if (job_.condition.is_asof()) return in_place(asof_in_blocks(sides_of(partition)));
  return join_in_blocks(sides_of(partition));
}

Pipelines PartitionedJoin::probe_and_count(std::unique_ptr<BuiltJoin> join, SideRead probe) {
  co_yield join->probe(std::move(probe));
  counts_.add(join->counts());
}

/// Blocks read their rows many times, so they cannot count them.
void PartitionedJoin::count_reversed(const BuildProbe& sides) {
  for (const int i : {0, 1}) {
    const Side& side = (i == 0 ? sides.left() : sides.right()).side;
    const ColumnList read = side.with_keys();
    std::atomic<std::uint64_t> reversed = 0;
    const Stage count = [&](const BatchPtr& batch) {
      join_spans(Timeline({}, 1, 0, 0), {},
                 times_of(side, side.flatten({batch}, read, exec_.limits()), job_.condition.unit),
                 job_.condition.time->spans[i], {}, reversed);
      return Step{};
    };
    Scheduler(through(scan_rows(*side.source, read, exec_), count), exec_.workers(), false)
        .drain({1, 1}, nullptr);
    counts_.sides[i].reversed += reversed;
  }
}

/// A row's partners may be in any block, and their order matters.
Pipelines PartitionedJoin::aggregate_paged(BuildProbe sides) {
  if (sides.build.extent().rows > std::numeric_limits<std::int32_t>::max())
    throw Error(ErrorKind::limit,
                "one key has 2^31 right rows or more, which " + option("agg") + " does not take");
  const ExecutionContext::Paging paging(exec_);
  const std::unique_ptr<Backend> cpu = cpu_backend(exec_.limits());
  if (exec_.device() == Device::gpu)
    exec_.profile().note("one key has too many rows for the GPU, so the CPU aggregates them");
  co_yield probe_and_count(
      std::make_unique<AggregateJoin>(job_.condition, *job_.measures, sides.build,
                                      plan_for(sides, true), MemoryReservation(), *cpu, exec_),
      sides.probe);
}

/// A part of the result goes straight on, or where order matters becomes a run of the merge.
Pipelines PartitionedJoin::in_place(Pipelines part) {
  if (!numbered_layout_) return part;
  if (!merge_) {
    merge_.emplace(numbered_layout_->schema(),
                   by_places(static_cast<int>(job_.layout->columns().size()), exec_.limits()),
                   exec_);
  }
  merge_->add_run(std::move(part));
  return {};
}

ProbePlan PartitionedJoin::plan_for(const BuildProbe& sides, bool is_part) const {
  return {sides.build_left, kernels::matching_for(job_.how, sides.build_left, job_.ordered),
          is_part && numbered_layout_ ? &*numbered_layout_ : job_.layout};
}

std::unique_ptr<BuiltJoin> PartitionedJoin::attempt(const SideRead& build, const ProbePlan& plan) {
  return placement_.attempt(
      held_by(job_, build), [&](MemoryReservation reservation) -> std::unique_ptr<BuiltJoin> {
        reservation.grow(build.extent().rows * more_bytes_per_row(job_));
        if (job_.measures) {
          return std::make_unique<AggregateJoin>(job_.condition, *job_.measures, build, plan,
                                                 std::move(reservation), placement_.backend(),
                                                 exec_);
        }
        return std::make_unique<InMemoryJoin>(job_.condition, build, plan, std::move(reservation),
                                              placement_.backend(), exec_);
      });
}

/// Indexes as many rows from `first` on as fit, and moves `first` past them.
PartitionedJoin::Block PartitionedJoin::next_block(const SideRead& build, std::int64_t& first,
                                                   const ProbePlan& plan) {
  const Store& all = build.side.store();
  const std::int64_t blocks = placement_.partitions_for(held_by(job_, build));
  for (std::int64_t rows = (all.rows() + blocks - 1) / blocks;; rows /= 2) {
    Block block{build.with_rows(all.part(first, std::max(rows, Placement::least_partition_rows))),
                nullptr};
    block.join = attempt(block.rows, plan);
    if (!block.join) continue;
    first += block.rows.extent().rows;
    return block;
  }
}

/// The rows of one side that `matching` gives, in their order. The build side's are each block's;
/// the probe side's are those that pass every block.
SideRead PartitionedJoin::filter_by_blocks(const BuildProbe& sides, bool keep_build,
                                           Matching matching) {
  const SideRead& kept = keep_build ? sides.build : sides.probe;
  std::vector<ResultColumn> columns;
  for (const int column : kept.read) {
    columns.push_back({kept.side.source->schema()->field(column)});
    (keep_build == sides.build_left ? columns.back().left : columns.back().right) = column;
  }
  const Layout own(std::move(columns));
  SideRead probe = sides.probe;
  StorePtr rows = kept.side.store().part(0, 0);
  for (std::int64_t first = 0; first < sides.build.extent().rows;) {
    const Block block = next_block(sides.build, first, {sides.build_left, matching, &own, false});
    if (!keep_build) rows = rows->part(0, 0);
    materialize(block.join->probe(probe), *rows, exec_);
    if (!keep_build) probe = probe.with_rows(rows);
  }
  return kept.with_rows(rows);
}

/// Pairs, and rows that the build side gives alone, come from each block. Whether a probe row has a
/// partner takes them all.
Pipelines PartitionedJoin::join_in_blocks(BuildProbe sides) {
  const ProbePlan whole = plan_for(sides, true);
  const Emit emit = whole.matching.emit;
  constexpr Matching unmatched{.emit = Emit::if_unmatched, .in_order = true};
  ProbePlan each = whole;
  each.matching.emit = emit == Emit::pairs_or_padding ? Emit::pairs : emit;

  SideRead probe = sides.probe;
  for (std::int64_t first = 0; emit != Emit::if_unmatched && first < sides.build.extent().rows;) {
    Block block = next_block(sides.build, first, each);
    co_yield in_place(block.join->probe(probe));
    block.join.reset();
    if (emit == Emit::if_matched)
      probe = filter_by_blocks({sides.build_left, block.rows, probe}, false, unmatched);
  }
  if (kernels::emitted(emit, 0) > 0) {
    probe = filter_by_blocks(sides, false, unmatched);
    const std::unique_ptr<BuiltJoin> alone =
        attempt(sides.build.with_rows(sides.build.side.store().part(0, 0)), whole);
    co_yield in_place(alone->probe(probe));
  }
}

/// A tournament: a left row's partner is also its partner within a block, so only the rows that win
/// a block go on. Where too many do, each half of the left rows has its own.
Pipelines PartitionedJoin::asof_in_blocks(BuildProbe sides) {
  const std::int64_t left = sides.probe.extent().rows;
  if (left == 0) co_return;
  if (const std::unique_ptr<BuiltJoin> join = attempt(sides.build, plan_for(sides, true))) {
    co_yield join->probe(sides.probe);
    co_return;
  }
  const std::int64_t entrants = sides.build.extent().rows;
  sides.build =
      filter_by_blocks(sides, true, {.emit = Emit::nothing, .last_pass = LastPass::matched});
  if (left == 1 && sides.build.extent().rows == entrants) {
    throw Error(ErrorKind::limit, "one row's closest partners do not fit in memory" +
                                      advice("Lower ") + option("k") + ", or raise " +
                                      option("memory_limit"));
  }
  const std::int64_t share = sides.build.extent().rows * 2 <= entrants ? left : (left + 1) / 2;
  for (std::int64_t first = 0; first < left; first += share) {
    BuildProbe half = sides;
    half.probe = sides.probe.with_rows(sides.probe.side.store().part(first, share));
    co_yield asof_in_blocks(std::move(half));
  }
}

}  // namespace tenon::detail
