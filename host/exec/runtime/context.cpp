#include "host/exec/runtime/context.hpp"

#include <algorithm>

#include "host/base/common.hpp"
#include "host/base/machine.hpp"

namespace tenon::detail {
namespace {

std::int64_t memory_for(const Context& context) {
  if (context.memory_limit == 0) return usable_memory() / 5 * 4;
  return static_cast<std::int64_t>(std::min(context.memory_limit, std::uint64_t{1} << 62));
}

/// A worker needs room to decode and encode, however small its batches are.
int threads_within(std::int64_t memory, int asked) {
  const auto most = static_cast<int>(std::clamp<std::int64_t>(memory / (64 << 20), 2, 1 << 16));
  return std::min(asked ? asked : usable_cores(), most);
}

}  // namespace

void RowBounds::require(std::uint64_t rows) const {
  if (!max_rows || std::min(rows, limit.value_or(rows)) <= *max_rows) return;
  throw Error(ErrorKind::limit, "the result has more rows than " +
                                    option("max_rows", std::to_string(*max_rows)) + " allows" +
                                    advice("") + option("count()") + " gives their number");
}

ExecutionContext::ExecutionContext(const Context& context, const Limits& limits, RowBounds bounds)
    : context_(context),
      bounds_(bounds),
      memory_(memory_for(context)),
      stop_with_caller_(context.stop, [this] { stop_.request_stop(); }),
      workers_(threads_within(memory_, context.threads), stop_.get_token(), limits),
      limits_(limits.within(memory_, workers_.count())),
      profile_(std::make_shared<Profile>(context, workers_.count())) {
  use_budget(std::make_shared<MemoryBudget>(Limits::budget_for(memory_)));
}

void ExecutionContext::use_budget(std::shared_ptr<MemoryBudget> budget) {
  expect_to_hold_rows(false);
  budget_ = std::move(budget);
  spill_area_ = std::make_shared<SpillArea>(context_.temp_dir, budget_, limits_.store_bytes);
  profile_->add_spill_area(spill_area_);
}

void ExecutionContext::feed(ExecutionContext& consumer) {
  memory_ = std::min(memory_, consumer.memory_);
  limits_ = limits_.within(memory_, workers_.count());
  if (context_.temp_dir.empty()) context_.temp_dir = consumer.context_.temp_dir;
  use_budget(consumer.budget_);
  stop_with_consumer_.emplace(consumer.stop_.get_token(), [this] { stop_.request_stop(); });
  consumer.profile_->add_input(profile_);
}

void ExecutionContext::follow_inputs_to(int gpu) {
  if (context_.device == Device::cpu) return;
  require_call(context_.gpu.value_or(gpu) == gpu,
               "an input is on gpu:" + std::to_string(gpu) + ", and " +
                   (inputs_gpu_ ? "another is on" : "the call is for") +
                   " gpu:" + std::to_string(context_.gpu.value_or(gpu)) +
                   ". Bring it to the host, and from there to that GPU");
  context_.device = Device::gpu;
  context_.gpu = inputs_gpu_ = gpu;
}

Context ExecutionContext::for_input() const {
  Context quiet = context_;
  quiet.progress = nullptr;
  quiet.notice = nullptr;
  quiet.on_no_match = nullptr;
  // So that the machine is not asked again for each operator.
  quiet.memory_limit = memory_;
  quiet.threads = workers_.count();
  return quiet;
}

void ExecutionContext::expect_to_hold_rows(bool expects) {
  if (std::exchange(expects_to_hold_rows_, expects) != expects)
    budget_->operators_waiting += expects ? 1 : -1;
}

// An operator must get on however little is left, so a long chain may overdraw by a small share.
std::int64_t ExecutionContext::room() const {
  const bool others_wait = budget_->operators_waiting > (expects_to_hold_rows_ ? 1 : 0);
  const std::int64_t share = others_wait ? budget_->available() / 4 * 3 : budget_->available();
  const std::int64_t least = std::max<std::int64_t>(budget_->capacity / 64, 4 << 20);
  return std::min(std::max(share, least), limits_.partition_bytes);
}

MemoryReservation ExecutionContext::reservation_within(std::int64_t most) {
  expect_to_hold_rows(false);
  return {budget_, most};
}

MemoryReservation ExecutionContext::reserve(std::int64_t bytes) {
  MemoryReservation reservation = reservation_within(bytes);
  reservation.grow(bytes);
  return reservation;
}

void ExecutionContext::announce_result_rows(std::uint64_t rows) {
  if (bounds_.max_rows) bounds_.require(announced_ += rows);
}

}  // namespace tenon::detail
