// Stands in for host/base/thread_arena.cpp under ThreadSanitizer, which cannot see TBB's locks.
#include "host/base/plain_threads.hpp"

#include <thread>

namespace tenon::detail {

std::shared_ptr<ThreadArena> thread_arena(int threads) {
  return std::make_shared<PlainThreads>(threads);
}
int allowed_threads(int wanted) { return wanted; }
int visible_cores() { return static_cast<int>(std::thread::hardware_concurrency()); }

}  // namespace tenon::detail
