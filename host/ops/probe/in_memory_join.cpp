#include "host/ops/probe/in_memory_join.hpp"

#include "host/exec/plan/placement.hpp"
#include "host/exec/plan/scan.hpp"
#include "host/ops/probe/closest_search.hpp"

namespace tenon::detail {

InMemoryJoin::InMemoryJoin(const JoinCondition& condition, const SideRead& build,
                           const ProbePlan& plan, MemoryReservation reservation, Backend& backend,
                           ExecutionContext& exec)
    : BuiltJoin(build, plan, std::move(reservation), exec), condition_(condition) {
  Columns rows = build.side.load(build.read, reservation_, exec);
  if (condition.predicate)
    residual_.emplace(*condition.predicate, matching_, plan.build_left, rows);
  if (plan.layout)
    assembler_.emplace(*plan.layout, plan.build_left, rows,
                       plan.matching.last_pass != LastPass::none, exec);
  for (const int key : build.side.keys) {
    const bool can_filter =
        kernels::emitted(matching_.emit, 0) == 0 && ValueRange::suits(*rows.arrays[key]->type());
    key_filters_.push_back(can_filter ? KeyFilter::of(*rows.arrays[key]) : nullptr);
  }
  if (searches_closest())
    rows = without_failing(condition.predicate->alone[TENON_RIGHT].get(), build.side, rows,
                           exec.workers());
  index_.emplace(build.side, std::move(rows), condition.rules, condition.on_time(plan.build_left),
                 residual_ ? Residual::candidates : matching_, backend, exec);
  sizing_ = backend.batch_sizing(index_->index().swept_rows());
}

Pipelines InMemoryJoin::probe(SideRead other) {
  Scan scan{other.read, sizing_.probe_least, sizing_.probe_rows_most, other.side.reading()};
  if (const Extent extent = other.extent(); extent.whole) offered_rows_ = extent.rows;
  // Spans that end before they start are counted, so none is skipped.
  if (kernels::emitted(matching_.emit, 0) == 0 && !condition_.is_overlap() &&
      (offered_rows_ || !exec_.counts_unmatched()))
    scan.wanted = index_->ranges_for(other.side, key_filters_);
  std::ranges::copy(other.wanted, std::back_inserter(scan.wanted));
  const auto stage = [&](const Batches& group) { return probe_group(other, group); };
  co_yield scan_groups(*other.side.source, std::move(scan), exec_, stage);
  reversed_ = index_->reversed();
  if (matching_.last_pass == LastPass::none) co_return;
  Task rest{[this] { return last_pass(); }};
  co_yield std::move(rest);
}

/// A long group is for a device. Each of its batches is coded, and copied to its place in the
/// group's columns, by whichever worker is free.
Step InMemoryJoin::probe_group(const SideRead& other, const Batches& group) {
  const Limits& limits = exec_.limits();
  std::vector<std::int64_t> starts = {0};
  for (const BatchPtr& batch : group) starts.push_back(starts.back() + batch->num_rows());
  const std::shared_ptr<StagedProbe> staged =
      starts.back() > limits.block_rows ? index_->index().stage(starts.back()) : nullptr;
  if (!staged) {
    const Columns rows = other.side.flatten(group, other.read, limits);
    if (searches_closest()) return search_closest(other.side, rows);
    return probe_rows(other.side, rows, index_->encode(other.side, rows, exec_));
  }

  const auto columns = std::make_shared<std::vector<Flattener>>();
  for (const int column : other.read)
    columns->emplace_back(other.side.field(column).type(), group.size(), starts.back());
  const auto batches = std::make_shared<Batches>(group);
  const auto fill = [=, this](std::uint64_t i) {
    const BatchPtr batch = std::move((*batches)[i]);
    const Columns rows = other.side.flatten({batch}, other.read, exec_.limits());
    staged->fill(starts[i], index_->encode(other.side, rows, exec_));
    const auto timer = exec_.time("flatten", rows.rows);
    for (int column = 0; column < batch->num_columns(); ++column)
      (*columns)[column].add(i, starts[i], batch->column(column));
  };
  const auto match = [=, this] {
    const Columns rows = other.side.finish(std::move(*columns), other.read, {}, exec_.limits());
    return probe_rows(other.side, rows, {}, staged.get());
  };
  return {.next = {fork_join(group.size(), fill, match)}};
}

Step InMemoryJoin::probe_rows(const Side& side, const Columns& rows,
                              const Vector<std::uint64_t>& codes, StagedProbe* staged) {
  std::shared_ptr<const Ranges> ranges;
  try {
    const auto timer = exec_.time("match", rows.rows);
    ranges = staged ? staged->match() : index_->index().probe(codes);
  } catch (const kernels::DeviceFull&) {
    if (rows.rows <= Placement::least_device_rows) throw;
    const Vector<std::uint64_t> all = staged ? index_->encode(side, rows, exec_) : codes;
    return {.next = {parallel_tasks(2, [this, side, rows, all](std::uint64_t second) {
              const std::int64_t first = second ? rows.rows / 2 : 0;
              const std::int64_t count = second ? rows.rows - first : rows.rows / 2;
              return probe_rows(side, rows.slice(first, count),
                                codes_of_rows(all, rows.rows, first, count));
            })}};
  }
  probed_rows_ += rows.rows;
  const ProbePtr batch = prepared(rows);
  if (residual_) return filter(batch, ranges, 0, {});
  unmatched_probes_ += ranges->unmatched;
  if (plan_.gives_result) exec_.announce_result_rows(ranges->pairs());
  return assembler_ ? expand(batch, ranges) : Step{counted_rows(ranges->pairs())};
}

InMemoryJoin::ProbePtr InMemoryJoin::prepared(const Columns& rows) const {
  return assembler_ ? assembler_->prepare(rows)
                    : std::make_shared<Assembler::Probe>(Assembler::Probe{rows});
}

Step InMemoryJoin::search_closest(const Side& side, const Columns& all) {
  const Row closest = condition_.time->closest;
  const std::int64_t step = std::max<std::int64_t>(sizing_.pairs / closest, 1);
  const auto search = [=, this](std::int64_t i) {
    const Columns rows = all.slice(i * step, std::min(step, all.rows - i * step));
    const Predicate* const own = condition_.predicate->alone[TENON_LEFT].get();
    const auto points = index_->encode(side, without_failing(own, side, rows, {}), exec_);
    Residual::Cursor counts;
    const Pairs pairs = exec_.timed("match", rows.rows, [&] {
      return closest_passing(rows, points, closest, index_->index<PartnerIndex>(), *residual_,
                             sizing_.pairs, counts, exec_.workers());
    });
    probed_rows_ += rows.rows;
    unmatched_probes_ += counts.unmatched;
    return rows_of(prepared(rows), pairs);
  };
  return {.next = {parallel_tasks(kernels::tiles_for(all.rows, step), search)}};
}

/// From here on, work is cut by output position, so a hot key spreads over all workers.
Step InMemoryJoin::expand(const ProbePtr& batch,
                          const std::shared_ptr<const Ranges>& ranges) const {
  const std::uint64_t window = sizing_.pairs;
  const auto windows = [&](std::uint64_t begin, std::uint64_t end) {
    return parallel_tasks(kernels::tiles_for(end - begin, window), [=, this](std::uint64_t i) {
      const std::uint64_t first = begin + i * window;
      const std::uint64_t count = std::min(window, end - first);
      return assembler_->assemble(
          batch, exec_.timed("expand", count, [&] { return ranges->expand(first, count); }));
    });
  };
  Step step;
  if (ranges->fetched > 0) step.next.push_back(windows(0, ranges->fetched));
  if (ranges->fetched < ranges->pairs())
    step.next.push_back(windows(ranges->fetched, ranges->pairs()));
  return step;
}

/// A batch's candidates go window after window, as a row is unmatched only once all have failed.
Step InMemoryJoin::filter(const ProbePtr& batch, const std::shared_ptr<const Ranges>& ranges,
                          std::uint64_t first, Residual::Cursor cursor) {
  const std::uint64_t end = first < ranges->fetched ? ranges->fetched : ranges->pairs();
  const std::uint64_t count = std::min<std::uint64_t>(sizing_.pairs, end - first);
  const bool last = first + count == ranges->pairs();
  const Pairs candidates =
      exec_.timed("expand", count, [&] { return ranges->expand(first, count); });
  const Pairs pairs = exec_.timed(
      "filter", count, [&] { return residual_->filter(batch->columns, candidates, last, cursor); });
  Step step{.next = {{[=, this] { return rows_of(batch, pairs); }}}};
  if (last) {
    unmatched_probes_ += cursor.unmatched;
  } else {
    step.next.push_back({[=, this] { return filter(batch, ranges, first + count, cursor); }});
  }
  return step;
}

Step InMemoryJoin::last_pass() {
  const Vector<Row> rows = exec_.timed(
      "match", 0, [&] { return residual_ ? residual_->last_pass() : index_->index().last_pass(); });
  if (!count_last_pass(rows.size())) return {};
  return rows_of(nullptr, {.probe = {}, .build = rows});
}

Step InMemoryJoin::rows_of(const ProbePtr& batch, const Pairs& pairs) const {
  if (plan_.gives_result) exec_.announce_result_rows(pairs.size());
  return assembler_ ? assembler_->assemble(batch, pairs) : Step{.rows = counted_rows(pairs.size())};
}

}  // namespace tenon::detail
