// Native work is done without the GIL, and can be interrupted.
#pragma once

#include <nanobind/nanobind.h>

#include <functional>
#include <optional>
#include <stop_token>

namespace tenon::python {

/// `work` does not throw.
void without_gil(const std::function<void()>& work);

/// Runs `work` on another thread. This one runs Python's signal handlers meanwhile; if one raises,
/// the work is stopped, and that exception goes on.
void run_interruptibly(const std::stop_source& stop, const std::function<void()>& work);

template <class Work>
auto interruptibly(const std::stop_source& stop, Work work) {
  std::optional<decltype(work())> result;
  run_interruptibly(stop, [&] { result.emplace(work()); });
  return std::move(*result);
}

/// For Python's exit: stops the work of daemon threads, before the libraries under it go away.
void end_other_threads_work();

}  // namespace tenon::python
