#pragma once

#include <nanobind/nanobind.h>

#include <future>
#include <stop_token>

namespace tenon::python {

/// Runs `work` on another thread, without the GIL. This one runs Python's signal handlers
/// meanwhile; if one raises, the work is stopped, and that exception goes on.
template <class Work>
auto interruptibly(const std::stop_source& stop, Work work) {
  using namespace std::chrono_literals;
  auto result = std::async(std::launch::async, std::move(work));
  const auto is_done = [&] {
    const nanobind::gil_scoped_release released;
    return result.wait_for(20ms) == std::future_status::ready;
  };
  while (!is_done()) {
    if (PyErr_CheckSignals() == 0) continue;
    std::stop_source(stop).request_stop();
    {
      const nanobind::gil_scoped_release released;
      result.wait();
    }
    throw nanobind::python_error();
  }
  return result.get();
}

}  // namespace tenon::python
