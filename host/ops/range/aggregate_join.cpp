#include "host/ops/range/aggregate_join.hpp"

#include "host/column/sizes.hpp"
#include "host/exec/plan/scan.hpp"

namespace tenon::detail {

AggregateJoin::AggregateJoin(const JoinCondition& condition, const PartnerMeasures& measures,
                             const SideRead& right, const ProbePlan& plan,
                             MemoryReservation reservation, Backend& backend,
                             ExecutionContext& exec)
    : BuiltJoin(right, plan, std::move(reservation), exec),
      measures_(measures),
      by_ranges_(measures.go_by_ranges(condition)),
      is_overlap_(condition.is_overlap()) {
  index(condition, right, backend);
  if (!by_ranges_) return;
  try {
    summarise();
  } catch (const Error& error) {
    // The row that failed may be nobody's partner.
    if (error.kind() != ErrorKind::bad_data) throw;
    exec.profile().note(
        "an aggregate's argument fails for some right row, so every pair is visited");
    by_ranges_ = false;
    index(condition, right, backend);
  }
}

void AggregateJoin::index(const JoinCondition& condition, const SideRead& right, Backend& backend) {
  index_.reset();
  right_ = {};
  Columns matched_on = right_ = right.side.load(right.read, reservation_, exec_);
  if (condition.predicate)
    residual_.emplace(*condition.predicate, Residual::candidates, false, right_);
  for (int column = 0; ArrayPtr & array : right_.arrays) {
    if (std::ranges::count(measures_.columns.origins, Origin{TENON_RIGHT, column++}) == 0)
      array = nullptr;
  }
  index_.emplace(right.side, std::move(matched_on), condition.rules,
                 by_ranges_ ? as_band(condition) : condition.on_time(false),
                 Matching{.in_order = true, .count_only = by_ranges_}, backend, exec_);
  sizing_ = backend.batch_sizing(index_->index().swept_rows());
}

void AggregateJoin::summarise() {
  const auto timer = exec_.time("summarise", right_.rows);
  const Workers& workers = exec_.workers();
  const Vector<Row> order =
      measures_.operands.assignments.empty() ? Vector<Row>() : index_->index<BandIndex>().order();
  const std::size_t step = exec_.limits().batch_rows;
  const std::size_t parts = kernels::tiles_for(order.size(), step);
  const arrow::Schema& schema = *measures_.operands.kept;
  std::vector<Flattener> columns;
  for (const auto& field : schema.fields())
    columns.emplace_back(field->type(), parts, order.size(), workers.allocator());
  workers.for_each(parts, [&](std::size_t part) {
    const auto rows = order.subspan(part * step, std::min(step, order.size() - part * step));
    const PairColumns& used = measures_.columns;
    const BatchPtr operands = measures_.operands.apply(
        used.batch_of(pair_values(used.origins, {}, {}, right_, rows), std::ssize(rows)));
    reservation_.grow(byte_size(*operands));
    for (int i = 0; i < operands->num_columns(); ++i)
      columns[i].add(part, static_cast<std::int64_t>(part * step), operands->column(i));
  });
  right_ = {};
  arrow::ArrayVector sorted;
  sorted.reserve(columns.size());
  for (Flattener& column : columns)
    sorted.push_back(std::move(column).finish(workers, exec_.limits()));
  for (const expr::Measure& measure : measures_.measures) {
    summaries_.push_back(Summary::of(
        measure, measure.operand ? sorted[schema.GetFieldIndex(measure.operand->name)] : nullptr,
        workers));
  }
}

Pipelines AggregateJoin::probe(SideRead other) {
  Scan scan{other.read, sizing_.probe_least, sizing_.probe_rows_most, other.side.reading()};
  const auto stage = [&](const Batches& group) { return probe_group(other, group); };
  co_yield scan_groups(*other.side.source, std::move(scan), exec_, stage);
  reversed_ = index_->reversed();
}

Step AggregateJoin::probe_group(const SideRead& left, const Batches& group) {
  const Columns rows = left.side.flatten(group, left.read, exec_.limits());
  const Vector<std::uint64_t> codes = index_->encode(left.side, rows, exec_);
  probed_rows_ += rows.rows;
  exec_.announce_result_rows(rows.rows);
  const auto ranges = !by_ranges_ ? Vector<Range>() : exec_.timed("match", rows.rows, [&] {
    return is_overlap_ ? index_->index<PartnerIndex>().probe_for(codes, 0)->lengths()
                       : index_->index<BandIndex>().ranges(codes);
  });
  Step step;
  for (std::int64_t first = 0; const BatchPtr& batch : group) {
    const std::int64_t count = batch->num_rows();
    step.next.push_back({[=, this, &left] {
      if (by_ranges_) return by_ranges(left, batch, ranges.subspan(first, count));
      return by_pairs(
          left, {batch, rows.slice(first, count), codes_of_rows(codes, rows.rows, first, count)});
    }});
    first += count;
  }
  return step;
}

Step AggregateJoin::by_ranges(const SideRead& left, const BatchPtr& batch,
                              std::span<const Range> ranges) {
  const auto timer = exec_.time("aggregate", ranges.size());
  unmatched_probes_ += std::ranges::count(ranges, 0, &Range::count);
  arrow::ArrayVector measured;
  for (const auto& summary : summaries_) measured.push_back(summary->over(ranges));
  return with_measures({batch}, left.read, measured, *plan_.layout);
}

/// Rows with many pairs are cut into shorter tasks. That spreads hot keys over the workers, and
/// bounds what a median holds.
Step AggregateJoin::by_pairs(const SideRead& left, const Probe& probe) {
  const std::int64_t rows = probe.rows.rows;
  const std::unique_ptr<Ranges> ranges =
      exec_.timed("match", rows, [&] { return index_->index().probe(probe.codes); });
  const std::int64_t parts = std::min<std::uint64_t>(
      rows, kernels::tiles_for(ranges->pairs(), 2 * exec_.limits().block_rows));
  if (parts <= 1)
    return with_measures({probe.batch}, left.read, accumulated(probe.rows, *ranges), *plan_.layout);
  return {.next = {parallel_tasks(parts, [=, this, &left](std::int64_t part) {
            const std::int64_t first = rows * part / parts;
            const std::int64_t count = rows * (part + 1) / parts - first;
            return by_pairs(left, {probe.batch->Slice(first, count), probe.rows.slice(first, count),
                                   codes_of_rows(probe.codes, rows, first, count)});
          })}};
}

arrow::ArrayVector AggregateJoin::accumulated(const Columns& left, const Ranges& ranges) {
  std::vector<std::unique_ptr<expr::Accumulator>> accumulators;
  accumulators.reserve(measures_.measures.size());
  for (const expr::Measure& measure : measures_.measures)
    accumulators.push_back(expr::Accumulator::of(measure));
  Residual::Cursor cursor;
  std::uint64_t first = 0;
  do {
    exec_.workers().throw_if_stopped();
    const std::uint64_t end = first < ranges.fetched ? ranges.fetched : ranges.pairs();
    const std::uint64_t count = std::min<std::uint64_t>(sizing_.pairs, end - first);
    Pairs pairs = exec_.timed("expand", count, [&] { return ranges.expand(first, count); });
    first += count;
    const auto timer = exec_.time("aggregate", count);
    if (residual_) pairs = residual_->filter(left, pairs, first == ranges.pairs(), cursor);
    const PairColumns& used = measures_.columns;
    const BatchPtr operands = measures_.operands.apply(used.batch_of(
        pair_values(used.origins, left, pairs.probe, right_, pairs.build), std::ssize(pairs)));
    for (const auto& accumulator : accumulators)
      accumulator->add(*operands, pairs.probe, left.rows);
  } while (first < ranges.pairs());
  unmatched_probes_ += residual_ ? cursor.unmatched : ranges.unmatched;
  arrow::ArrayVector measured;
  measured.reserve(accumulators.size());
  for (const auto& accumulator : accumulators) measured.push_back(accumulator->finish());
  return measured;
}

}  // namespace tenon::detail
