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
  add(query, known, {.ends_in_topic = ends_in_topic, .clock = query.clock}, planning);
}

JoinTree::Join* JoinTree::add(const JoinQuery& query, const std::vector<SchemaPtr>& known,
                              Surroundings around, ExecutionContext& planning) {
  auto join = std::make_unique<Join>();
  std::vector<Input> sides;
  for (const int side : {0, 1}) {
    const JoinInput& input = query.inputs[side];
    if (input.join) {
      join->children[side] =
          add(*input.join, known,
              {.ends_in_topic = around.ends_in_topic, .feeds_a_join = true, .clock = around.clock},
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
  join->plan.emplace(sides[0], sides[1], query.options, around, planning);
  return joins_.emplace_back(std::move(join)).get();
}

std::vector<Processor*> JoinTree::processors() const {
  std::vector<Processor*> all;
  all.reserve(joins_.size());
  for (const auto& join : joins_) all.push_back(join->processor.get());
  return all;
}

void JoinTree::start(const Layout& layout, const OnRows& on_rows, StreamContext& context) {
  store_ = &context.store;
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
    tick_before(*round.batches[batch], row, step++);
    join->waiting[1 - round.batches[batch]->side].push_back({step++, {own, row}});
  }
  run(*joins_.back());
}

void JoinTree::tick_before(const Staged& records, Row row, Row step) {
  const bool is_table = records.plan.sides[records.side].is_table;
  const bool counts = records.is_taken(row) && (!is_table || records.plan.is_versioned());
  if (!counts || !records.has_time(row) || (*records.times)[row] <= now_) return;
  now_ = (*records.times)[row];
  for (const auto& join : joins_) {
    if (!join->plan->is_timed()) continue;
    join->waiting.back().push_back({step, {no_row, static_cast<Row>(join->round.ticks.size())}});
    join->round.ticks.push_back(now_);
  }
}

void JoinTree::run(Join& join) {
  for (const int side : {1, 0}) {
    if (join.children[side]) run(*join.children[side]);
  }
  take_waiting(join, no_row);
  join.round.batches.clear();
  join.round.ticks.clear();
}

void JoinTree::receive(Join& join, int side, const BatchPtr& rows,
                       std::span<const Match> matches) const {
  const StreamSide& own = join.plan->sides[side];
  const auto batch = static_cast<Row>(join.round.batches.size());
  join.round.batches.push_back(
      join.processor->stage(side, unwrap(join.compute[side](rows)->SelectColumns(own.read)),
                            own.message_time == no_column ? nullptr : latest_message_times(*rows)));
  for (Row row = 0; row < matches.size(); ++row)
    join.waiting[1 - side].push_back({join.children[side]->steps[matches[row].step], {batch, row}});
  // Between two joins, the right one's rows wait for the left one's of the same round.
  if (side == 1 && join.children[0] && !is_finishing_) return;
  take_waiting(join, join.waiting[1 - side].back().step);
  join.round.batches.pop_back();
  store_->spill_what_is_over();  // a round may give any number of rows
}

// More rows of `last_step` may follow, so its tick waits.
void JoinTree::take_waiting(Join& join, Row last_step) {
  const auto first_step = [](const auto& queue) { return queue.empty() ? no_row : queue[0].step; };
  join.round.arrivals.clear();
  join.steps.clear();
  for (;;) {
    auto& next = *std::ranges::min_element(join.waiting, {}, first_step);
    const bool is_tick = &next == &join.waiting.back();
    if (next.empty() || next[0].step + is_tick > last_step) break;
    join.round.arrivals.push_back(next[0].arrival);
    join.steps.push_back(next[0].step);
    next.pop_front();
  }
  if (!join.steps.empty()) join.processor->take(join.round);
}

void JoinTree::finish() {
  is_finishing_ = true;
  for (const auto& join : joins_) {
    join->steps.assign(1, 0);
    join->processor->finish();
  }
}

}  // namespace tenon::detail
