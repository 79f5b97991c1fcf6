#include "host/stream/runtime/join_tree.hpp"

#include "host/stream/function/co_processor.hpp"
#include "host/stream/join/joiner.hpp"

namespace tenon::detail {

std::unique_ptr<Processor> processor_for(const StreamPlan& plan, const Layout& layout,
                                         OnJoined on_joined, StreamContext& context) {
  if (plan.options.function) return co_processor(plan, layout, std::move(on_joined), context);
  return std::make_unique<Joiner>(plan, layout, std::move(on_joined), context);
}

void require_saveable(const StreamOptions& options) {
  require_call(!options.function || dynamic_cast<co::KeyedProcess*>(options.function.get()),
               "a function's state goes in a checkpoint only if it is declared. Derive it from "
               "co::KeyedProcess");
}

const StreamSide& JoinTree::Leaf::plan() const { return join->plan->sides[side]; }

JoinTree::JoinTree(const JoinQuery& query, const std::vector<SchemaPtr>& known, bool ends_in_topic,
                   ExecutionContext& planning) {
  add(query, known, {.ends_in_topic = ends_in_topic}, planning);
}

JoinTree::Join* JoinTree::add(const JoinQuery& query, const std::vector<SchemaPtr>& known,
                              Surroundings around, ExecutionContext& planning) {
  auto join = std::make_unique<Join>();
  std::vector<Input> sides;
  for (const int side : {0, 1}) {
    const JoinInput& input = query.inputs[side];
    if (input.join) {
      join->children[side] =
          add(*input.join, known, {.ends_in_topic = around.ends_in_topic, .feeds_a_join = true},
              planning);
      join->compute[side] = input.compute;
    } else {
      inputs_.push_back(
          {input.open(inputs_.size() < known.size() ? known[inputs_.size()] : nullptr), join.get(),
           side});
    }
    sides.push_back(input.join ? Source::as_input(input.outline) : inputs_.back().records->input());
    around.ends_in_tombstones[side] = input.join || inputs_.back().records->ends_in_tombstones();
  }
  around.paced_by = query.paced_by;
  join->plan.emplace(sides[0], sides[1], query.options, around, planning);
  return joins_.emplace_back(std::move(join)).get();
}

std::vector<Processor*> JoinTree::processors() const {
  std::vector<Processor*> all;
  for (const auto& join : joins_) all.push_back(join->processor.get());
  return all;
}

void JoinTree::start(const Layout& layout, const OnRows& on_rows, StreamContext& context) {
  start(
      *joins_.back(), layout, [on_rows](const BatchPtr& rows, auto /*matches*/) { on_rows(rows); },
      context);
}

void JoinTree::start(Join& join, const Layout& layout, OnJoined on_joined, StreamContext& context) {
  for (const int side : {0, 1}) {
    if (Join* const child = join.children[side])
      start(*child, child->plan->for_join(),
            std::bind_front(&JoinTree::receive, this, std::ref(join), side), context);
  }
  join.processor = processor_for(*join.plan, layout, std::move(on_joined), context);
}

void JoinTree::take(const Round& round) {
  if (joins_.size() == 1) return joins_[0]->processor->take(round);
  std::vector<std::pair<Join*, Row>> own_batches;
  for (const std::shared_ptr<Staged>& batch : round.batches) {
    Join& join = **std::ranges::find(joins_, &batch->plan, [](auto& one) { return &*one->plan; });
    own_batches.emplace_back(&join, join.round.batches.size());
    join.round.batches.push_back(batch);
  }
  for (Row step = 0; const auto [batch, row] : round.arrivals) {
    const auto [join, own] = own_batches[batch];
    join->waiting[round.batches[batch]->side].push_back({step++, {own, row}});
  }
  run(*joins_.back());
}

void JoinTree::run(Join& join) {
  for (const int side : {1, 0}) {
    if (join.children[side]) run(*join.children[side]);
  }
  take_waiting(join, no_row);
  join.round.batches.clear();
}

void JoinTree::receive(Join& join, int side, const BatchPtr& rows,
                       std::span<const Match> matches) const {
  const StreamSide& own = join.plan->sides[side];
  const auto batch = static_cast<Row>(join.round.batches.size());
  join.round.batches.push_back(
      join.processor->stage(side, unwrap(join.compute[side](rows)->SelectColumns(own.read)),
                            own.message_time == no_column ? nullptr : latest_message_times(*rows)));
  for (Row row = 0; row < matches.size(); ++row)
    join.waiting[side].push_back({join.children[side]->steps[matches[row].step], {batch, row}});
  // Between two joins, the right one's rows wait for the left one's of the same round.
  if (side == 1 && join.children[0] && !is_finishing_) return;
  take_waiting(join, join.waiting[side].back().step);
  join.round.batches.pop_back();
}

void JoinTree::take_waiting(Join& join, Row last_step) {
  auto& [left, right] = join.waiting;
  join.round.arrivals.clear();
  join.steps.clear();
  while (!left.empty() || !right.empty()) {
    auto& next = left.empty() || (!right.empty() && right[0].step < left[0].step) ? right : left;
    if (next[0].step > last_step) break;
    join.round.arrivals.push_back(next[0].arrival);
    join.steps.push_back(next[0].step);
    next.pop_front();
  }
  if (!join.steps.empty()) join.processor->take(join.round);
}

void JoinTree::finish() {
  is_finishing_ = true;
  for (const auto& join : joins_) {
    join->steps = {0};
    join->processor->finish();
  }
}

}  // namespace tenon::detail
