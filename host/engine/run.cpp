#include "host/engine/run.hpp"

#include <algorithm>

#include "tenon/error.hpp"

namespace tenon::detail {

Run::Timer::Timer(Run& run, std::string_view step, std::uint64_t rows) : run_(run), rows_(rows) {
  const std::scoped_lock lock(run.stats_mutex_);
  auto& steps = run.stats_.steps;
  step_ = std::ranges::find(steps, step, &Stats::Step::name) - steps.begin();
  if (step_ == steps.size()) steps.push_back({.name = std::string(step)});
}

Run::Timer::~Timer() {
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start_;
  const std::scoped_lock lock(run_.stats_mutex_);
  run_.stats_.steps[step_].rows += rows_;
  run_.stats_.steps[step_].seconds += taken.count();
}

Run::Run(const Context& context, const Limits& limits, RowBounds bounds)
    : context_(context),
      limits_(limits),
      bounds_(bounds),
      workers_(context.threads, context.stop, limits) {
  stats_.threads = workers_.count();
}

void Run::name_device(std::string name) {
  const std::scoped_lock lock(stats_mutex_);
  stats_.device = std::move(name);
}

void Run::note(const std::string& message) {
  {
    const std::scoped_lock lock(stats_mutex_);
    stats_.notes.push_back(message);
  }
  const std::scoped_lock lock(progress_mutex_);
  if (context_.notice) context_.notice(message);
}

void Run::foresee_rows(std::uint64_t rows) {
  if (!bounds_.max_rows) return;
  const std::scoped_lock lock(stats_mutex_);
  foreseen_ += rows;
  if (std::min(foreseen_, bounds_.limit.value_or(foreseen_)) > *bounds_.max_rows) {
    throw Error(ErrorKind::limit, "the result has more rows than --max-rows " +
                                      std::to_string(*bounds_.max_rows) +
                                      " allows. --count gives their number");
  }
}

void Run::expect_to_read(std::uint64_t rows) {
  const std::scoped_lock lock(progress_mutex_);
  progress_.rows_to_read = rows;
}

void Run::report(std::uint64_t rows_read, std::uint64_t result_rows) {
  {
    const std::scoped_lock lock(stats_mutex_);
    stats_.result_rows += result_rows;
  }
  const std::scoped_lock lock(progress_mutex_);
  progress_.rows_read += rows_read;
  progress_.result_rows += result_rows;
  if (context_.progress) context_.progress(progress_);
}

Stats Run::stats() const {
  const std::scoped_lock lock(stats_mutex_);
  return stats_;
}

}  // namespace tenon::detail
