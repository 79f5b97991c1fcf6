#pragma once

#include <atomic>
#include <future>
#include <vector>

#include "host/base/thread_arena.hpp"

namespace tenon::detail {

/// Starts its threads anew for each loop, and so shares no lock with the rest of the process.
class PlainThreads final : public ThreadArena {
 public:
  explicit PlainThreads(int threads) : threads_(threads) {}

  void for_each(std::size_t items, const std::function<void(std::size_t)>& body) override {
    std::atomic<std::size_t> next = 0;
    const auto work = [&] {
      // Relaxed, so that taking an item orders nothing, and hides no race from ThreadSanitizer.
      for (std::size_t item = 0; (item = next.fetch_add(1, std::memory_order_relaxed)) < items;)
        body(item);
    };
    std::vector<std::future<void>> others;
    while (others.size() + 1 < std::min(threads_, items))
      others.push_back(std::async(std::launch::async, work));
    work();
    for (auto& other : others) other.get();
  }

 private:
  std::size_t threads_;
};

}  // namespace tenon::detail
