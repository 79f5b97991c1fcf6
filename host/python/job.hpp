#pragma once

#include <unistd.h>

#include <mutex>

#include "host/exec/plan/source.hpp"
#include "host/python/settings.hpp"
#include "host/python/waiting.hpp"

namespace tenon::python {

/// Work that can be interrupted, and whose notices become warnings.
class Job {
 public:
  detail::Notice listener() {
    return [notices = notices_.front()](const std::string& note) {
      const std::scoped_lock lock(notices->mutex);
      notices->waiting.push_back(note);
    };
  }

  /// The context that `settings` ask for, under this job.
  Context context_of(Settings& settings, const std::vector<Input>& inputs = {}) {
    Context context = settings.read_context(inputs);
    context.stop = stop_.get_token();
    context.notice = listener();
    return context;
  }

  /// Its work includes that of `input`, and so gives those notices too.
  void include(const Job& input) {
    notices_.insert(notices_.end(), input.notices_.begin(), input.notices_.end());
  }

  template <class Work>
  auto run(Work work) {
    auto result = interruptibly(stop_, std::move(work));
    for (const std::string& note : take_notices())
      nb::module_::import_("tenon._errors").attr("warn")(nb::bytes(note.data(), note.size()));
    return result;
  }

 private:
  struct Notices {
    std::mutex mutex;
    std::vector<std::string> waiting;
  };

  std::vector<std::string> take_notices() {
    std::vector<std::string> all;
    for (const auto& notices : notices_) {
      const std::scoped_lock lock(notices->mutex);
      std::ranges::move(std::exchange(notices->waiting, {}), std::back_inserter(all));
    }
    return all;
  }

  std::stop_source stop_;
  std::vector<std::shared_ptr<Notices>> notices_ = {std::make_shared<Notices>()};
};

/// Owns something that has threads once it is in use. A forked child has none of them, so there it
/// is refused, and never destroyed.
template <class Value>
class Threaded {
 public:
  explicit Threaded(std::shared_ptr<Value> value) : value_(std::move(value)) {}
  Threaded(const Threaded&) = delete;
  Threaded& operator=(const Threaded&) = delete;
  /// It may wait for a thread that is reading from Python.
  ~Threaded() {
    if (is_inherited()) std::ignore = new (std::nothrow) std::shared_ptr<Value>(std::move(value_));
    without_gil([&] { value_.reset(); });
  }

  const Value* operator->() const { return value_.get(); }
  const std::shared_ptr<Value>& use() {
    detail::require_call(
        !is_inherited(),
        "this was begun before the process forked, and goes on only in the parent");
    user_ = getpid();
    return value_;
  }

 private:
  bool is_inherited() const { return user_ != 0 && user_ != getpid(); }

  std::shared_ptr<Value> value_;
  std::atomic<pid_t> user_ = 0;
};

}  // namespace tenon::python
