#include "host/base/thread_arena.hpp"

#include <sched.h>
#include <tbb/global_control.h>
#include <tbb/info.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>
#include <unistd.h>

#include <algorithm>

#include "host/base/plain_threads.hpp"

namespace tenon::detail {
namespace {

/// A forked child has none of TBB's threads, and may have inherited a lock that one of them held.
/// So TBB serves only the process that used it first.
bool may_use_tbb() {
  static constinit std::atomic<pid_t> owner = 0;
  const pid_t self = getpid();
  pid_t first = 0;
  return owner.compare_exchange_strong(first, self) || first == self;
}

class TbbArena final : public ThreadArena {
 public:
  explicit TbbArena(int threads)
      : threads_(threads), arena_(std::make_unique<tbb::task_arena>(threads)) {}
  ~TbbArena() override {
    if (!may_use_tbb()) std::ignore = arena_.release();
  }

  void for_each(std::size_t items, const std::function<void(std::size_t)>& body) override {
    if (!may_use_tbb()) return PlainThreads(threads_).for_each(items, body);
    // Isolated, so that cancelling a caller's own TBB work cannot skip items here without a word.
    tbb::task_group_context group(tbb::task_group_context::isolated);
    arena_->execute(
        [&] { tbb::parallel_for(std::size_t{0}, items, body, tbb::simple_partitioner(), group); });
  }

 private:
  int threads_;
  std::unique_ptr<tbb::task_arena> arena_;
};

}  // namespace

std::shared_ptr<ThreadArena> thread_arena(int threads) {
  return std::make_shared<TbbArena>(threads);
}

int allowed_threads(int wanted) {
  if (!may_use_tbb()) return wanted;
  return static_cast<int>(std::min<std::size_t>(
      wanted, tbb::global_control::active_value(tbb::global_control::max_allowed_parallelism)));
}

int visible_cores() {
  if (may_use_tbb()) return tbb::info::default_concurrency();
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

}  // namespace tenon::detail
