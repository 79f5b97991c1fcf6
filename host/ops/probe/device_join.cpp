#include "host/ops/probe/device_join.hpp"

#include <bit>

#include "host/exec/plan/device_scan.hpp"
#include "host/ops/common/device_filter.hpp"

namespace tenon::detail {

namespace {

/// Partitioned probes cluster the reads of a large index and of its columns, and scatter those of
/// the probe's own columns. By gpusim's counts, that pays until the probe has two more of them.
bool gathers_mostly_probes(const ProbePlan& plan) {
  if (!plan.layout) return false;
  int lead = 0;
  for (const ResultColumn& column : plan.layout->for_probes(plan.build_left))
    if (!column.is_label())
      lead += (plan.build_left ? column.left : column.right) == no_column ? 1 : -1;
  return lead >= 2;
}

}  // namespace

MatchColumns matched_on(const Side& side, const Columns& rows, KeyRules rules,
                        const TableBackend& tables) {
  return {device_keys(rows.pick(side.keys), rules, tables),
          device_keys(rows.pick(side.times()), {}, tables)};
}

Pipelines scan_for_device(const SideRead& probe, std::int64_t swept_rows,
                          std::vector<ValueRange> wanted, const TableBackend& tables,
                          ExecutionContext& exec, const GroupStage& stage) {
  Source& source = *probe.side.source;
  if (source.gives_device_rows()) {
    // A probe takes some 64 bytes a row, and may have half the device.
    return scan_in_place(source,
                         {probe.read, window_rows(16, tables, exec), swept_rows,
                          probe.side.reading(), std::move(wanted)},
                         tables, exec, stage);
  }
  const Limits& limits = exec.limits();
  const std::int64_t rows =
      std::clamp<std::int64_t>(std::bit_ceil<std::uint64_t>(swept_rows),
                               limits.gpu_probe_rows_least, limits.gpu_probe_rows_most);
  return scan_groups(source,
                     {probe.read, {rows, limits.gpu_probe_bytes}, rows, probe.side.reading()}, exec,
                     [stage](const Batches& group) {
                       return Step{.next = {in_turn([=] { return stage(group); })}};
                     });
}

Step in_halves(const Batches& group, const GroupStage& stage) {
  if (rows_in(group) <= Placement::least_device_rows) throw;
  Step halves;
  for (const Batches& half : halves_of(group))
    halves.next.push_back(in_turn([=] { return stage(half); }));
  return halves;
}

bool DeviceJoin::can_run(const JoinCondition& condition, Matching matching) {
  return !condition.predicate || (condition.predicate->on_device && !condition.is_asof() &&
                                  !(matching.in_order && matching.emit == Emit::pairs_or_padding));
}

DeviceJoin::DeviceJoin(const JoinCondition& condition, const SideRead& build, const ProbePlan& plan,
                       MemoryReservation reservation, const TableBackend& tables,
                       ExecutionContext& exec)
    : BuiltJoin(build, plan, std::move(reservation), exec), condition_(condition), tables_(tables) {
  const Columns rows = load_on_device(build.side, build.read, reservation_, tables, exec);
  if (plan.layout) {
    assembler_.emplace(*plan.layout, plan.build_left, rows,
                       plan.matching.last_pass != LastPass::none, tables, exec);
  }
  const auto timer = exec.time("index", rows.rows);
  Matching matching = condition.predicate ? Matching{} : matching_;
  matching.in_order = matching_.in_order || (!condition.time && gathers_mostly_probes(plan));
  const MatchColumns matched = matched_on(build.side, rows, condition.rules, tables);
  keys_ = matched.keys;
  index_ = tables.index(matched, condition.rules.nulls_equal, condition.on_time(plan.build_left),
                        matching);
  reversed_[0] = index_->reversed;
  if (!condition.predicate) return;
  tested_ = rows;
  if (matching_.last_pass != LastPass::none) build_marks_ = tables.no_marks(rows.rows);
}

std::vector<ValueRange> DeviceJoin::ranges_for(const Side& other) const {
  std::vector<ValueRange> ranges;
  for (std::size_t i = 0; i < keys_.size() && !condition_.rules.nulls_equal; ++i) {
    const TypePtr& type = keys_[i]->type();
    if (!type->Equals(other.field(other.keys[i]).type()) || !ValueRange::suits(*type)) continue;
    if (const auto bounds = tables_.bounds(keys_[i]))
      ranges.push_back({other.keys[i], bounds->first, bounds->second});
  }
  return ranges;
}

Pipelines DeviceJoin::probe(SideRead other) {
  const auto stage = [&](const Batches& group) { return probe_group(other, group); };
  std::vector<ValueRange> wanted;
  if (other.side.source->suits_gpu() && kernels::emitted(matching_.emit, 0) == 0 &&
      !condition_.is_overlap()) {
    offered_rows_ = other.extent().rows;
    wanted = ranges_for(other.side);
  }
  co_yield scan_for_device(other, index_->swept_rows(), std::move(wanted), tables_, exec_, stage);
  if (matching_.last_pass == LastPass::none) co_return;
  Task rest{[this] { return last_pass(); }};
  co_yield std::move(rest);
}

Step DeviceJoin::probe_group(const SideRead& other, const Batches& group) {
  const auto size = static_cast<std::int64_t>(rows_in(group));
  Columns rows;
  DeviceRangesPtr pairs;
  ArrayPtr marks;  // of the rows that pass with some candidate
  try {
    const auto timer = exec_.time("match", size);
    rows = flatten_on_device(other.side, group, other.read, tables_);
    pairs = index_->probe(matched_on(other.side, rows, condition_.rules, tables_));
    if (condition_.predicate) marks = tables_.no_marks(size);
  } catch (const kernels::DeviceFull&) {
    return in_halves(group,
                     [this, &other](const Batches& half) { return probe_group(other, half); });
  }
  probed_rows_ += size;
  reversed_[1] += pairs->reversed;  // groups go in turn
  if (marks) return {.next = {filter(rows, pairs, marks)}};
  unmatched_probes_ += pairs->unmatched;
  return rows_of(&rows, pairs);
}

Task DeviceJoin::filter(const Columns& probe, DeviceRangesPtr candidates, const ArrayPtr& marks) {
  const auto then = [=, this](const PairMaps& passed) {
    tables_.mark(marks, passed.probe);
    if (build_marks_) tables_.mark(build_marks_, passed.build);
    const bool gives_pairs = emitted(matching_.emit, 2) == 2;
    return gives_pairs ? rows_of(&probe, std::make_shared<ListedPairs>(passed)) : Step{};
  };
  PairFilter filter{std::move(candidates), *condition_.predicate->on_device, {}, then, [=, this] {
                      return rows_left_alone(probe, marks);
                    }};
  for (const Origin origin : condition_.predicate->columns) {
    const bool is_built = (origin.side == TENON_LEFT) == plan_.build_left;
    filter.tested.emplace_back((is_built ? tested_ : probe).arrays[origin.column], is_built);
  }
  return filter_pairs(std::move(filter), tables_, exec_);
}

Step DeviceJoin::rows_left_alone(const Columns& probe, const ArrayPtr& marks) {
  const bool matched = matching_.emit == Emit::if_matched;
  const RowMap rows = tables_.marked(marks, matched);
  unmatched_probes_ += matched ? probe.rows - rows.size() : rows.size();
  if (!matched && emitted(matching_.emit, 0) == 0) return {};
  return rows_of(&probe,
                 std::make_shared<ListedPairs>(PairMaps{rows, tables_.padding(rows.size())}));
}

Step DeviceJoin::last_pass() {
  const auto timer = exec_.time("match");
  const RowMap rows = build_marks_
                          ? tables_.marked(build_marks_, matching_.last_pass == LastPass::matched)
                          : index_->last_pass();
  if (!count_last_pass(rows.size())) return {};
  return rows_of(nullptr,
                 std::make_shared<ListedPairs>(PairMaps{tables_.padding(rows.size()), rows}));
}

Step DeviceJoin::rows_of(const Columns* probe, DeviceRangesPtr pairs) const {
  exec_.announce_result_rows(pairs->pairs());
  if (!assembler_) return {counted_rows(pairs->pairs())};
  return {.next = {assembler_->assemble(probe, std::move(pairs))}};
}

}  // namespace tenon::detail
