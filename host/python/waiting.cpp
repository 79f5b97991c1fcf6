#include "host/python/waiting.hpp"

#include <cxxabi.h>
#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <future>
#include <thread>

namespace tenon::python {
namespace {

using namespace std::chrono_literals;

std::atomic<std::thread::id> exiting_thread;
std::atomic<int> works = 0;
// A forked child has none of the parent's.
[[maybe_unused]] const int forgets_works = pthread_atfork(nullptr, nullptr, [] { works = 0; });

bool is_left_behind() {
  const std::thread::id exiting = exiting_thread;
  return exiting != std::thread::id() && exiting != std::this_thread::get_id();
}

[[noreturn]] void sleep_for_good() {
  while (true) pause();
}

}  // namespace

void without_gil(const std::function<void()>& work) {
  PyThreadState* const state = PyEval_SaveThread();
  work();
  try {
    PyEval_RestoreThread(state);
  } catch (const abi::__forced_unwind&) {
    sleep_for_good();  // Python ends a daemon thread here, by an unwinding that C++ would abort on
  }
}

void run_interruptibly(const std::stop_source& stop, const std::function<void()>& work) {
  if (is_left_behind()) without_gil(sleep_for_good);
  ++works;  // under the GIL, as is the start of the exit
  std::future<void> result = std::async(std::launch::async, [&] {
    const std::shared_ptr<void> counted(nullptr, [](void*) { --works; });
    work();
  });
  for (bool is_done = false; !is_done;) {
    without_gil([&] {
      is_done = result.wait_for(20ms) == std::future_status::ready;
      if (!is_left_behind()) return;
      std::stop_source(stop).request_stop();
      sleep_for_good();
    });
    if (is_done || PyErr_CheckSignals() == 0) continue;
    std::stop_source(stop).request_stop();
    without_gil([&] { result.wait(); });
    throw nanobind::python_error();
  }
  result.get();
}

void end_other_threads_work() {
  exiting_thread = std::this_thread::get_id();
  // Not for ever: one may be waiting for a reader.
  without_gil([] {
    for (int waits = 0; works > 0 && waits < 200; ++waits) std::this_thread::sleep_for(10ms);
  });
}

}  // namespace tenon::python
