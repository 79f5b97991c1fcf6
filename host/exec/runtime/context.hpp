#pragma once

#include <optional>

#include "host/base/limits.hpp"
#include "host/base/workers.hpp"
#include "host/exec/runtime/profile.hpp"

namespace tenon::detail {

/// How many rows a result may have.
struct RowBounds {
  std::optional<std::uint64_t> limit = {};
  std::optional<std::uint64_t> max_rows = {};

  /// Throws if so many rows, cut to the limit, are too many.
  void require(std::uint64_t rows) const;
};

/// What the tasks of one operator share: its workers, limits, memory budget and profile. Tasks may
/// use it side by side.
class ExecutionContext {
 public:
  using Timer = Profile::Timer;

  /// While one lives, the operator's large buffers are paged. Make it outside any task.
  class Paging {
   public:
    explicit Paging(ExecutionContext& exec) : workers_(exec.workers_) {
      workers_.set_allocator(Allocator::paged_in(exec.spill_area_->folder()));
    }
    Paging(const Paging&) = delete;
    Paging& operator=(const Paging&) = delete;
    ~Paging() { workers_.set_allocator({}); }

   private:
    Workers& workers_;
  };

  ExecutionContext(const Context& context, const Limits& limits, RowBounds bounds = {});
  ExecutionContext(const ExecutionContext&) = delete;
  ExecutionContext& operator=(const ExecutionContext&) = delete;
  ~ExecutionContext() { expect_to_hold_rows(false); }

  /// Makes this operator part of the plan of `consumer`: it shares the budget, stops with it, and
  /// reports to it. Call it outside any task.
  void feed(ExecutionContext& consumer);
  /// The settings for an operator that this one makes for itself.
  Context for_input() const;

  /// For inputs that are on that GPU. Unless the CPU was asked for, the work then runs there.
  void follow_inputs_to(int gpu);
  /// Whether it does.
  bool works_on_device_tables() const { return inputs_gpu_.has_value(); }

  Device device() const { return context_.device; }
  std::optional<int> gpu() const { return context_.gpu; }
  bool counts_unmatched() const { return context_.count_unmatched; }
  void report_no_match() const {
    if (context_.on_no_match) context_.on_no_match();
  }
  const Limits& limits() const { return limits_; }
  const Workers& workers() const { return workers_; }
  const RowBounds& bounds() const { return bounds_; }
  const std::shared_ptr<SpillArea>& spill_area() const { return spill_area_; }
  Profile& profile() const { return *profile_; }

  /// Until this operator reserves memory, the others of its plan leave some for it.
  void expect_to_hold_rows(bool expects);
  /// The most bytes that this operator may reserve now.
  std::int64_t room() const;
  /// An empty reservation that can grow to `most` bytes.
  MemoryReservation reservation_within(std::int64_t most);
  /// For work that has been sized to fit `room`.
  MemoryReservation reserve(std::int64_t bytes);

  Timer time(std::string_view step, std::uint64_t rows = 0) { return {*profile_, step, rows}; }
  template <class Work>
  auto timed(std::string_view step, std::uint64_t rows, Work work) {
    const Timer timer(*profile_, step, rows);
    return work();
  }
  /// Says that so many more result rows will come, so `max_rows` fails before they are made.
  void announce_result_rows(std::uint64_t rows);

 private:
  using StopLink = std::stop_callback<std::function<void()>>;

  void use_budget(std::shared_ptr<MemoryBudget> budget);

  Context context_;
  std::optional<int> inputs_gpu_;
  RowBounds bounds_;
  std::int64_t memory_;
  std::stop_source stop_;
  StopLink stop_with_caller_;
  std::optional<StopLink> stop_with_consumer_;
  Workers workers_;
  Limits limits_;
  std::shared_ptr<Profile> profile_;
  std::shared_ptr<MemoryBudget> budget_;
  std::shared_ptr<SpillArea> spill_area_;
  bool expects_to_hold_rows_ = false;
  std::atomic<std::uint64_t> announced_ = 0;
};

}  // namespace tenon::detail
