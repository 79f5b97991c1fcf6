// A keyed co-process function: a callback for each side's records, with state and timers for each
// key. It goes in `StreamOptions::function`, and runs on one thread.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

namespace tenon::detail {
struct HeldRecord;
class CoProcessor;
}  // namespace tenon::detail

namespace tenon::co {

/// Dates and times are integers, in their column's unit. Text lasts until the callback returns.
using Value = std::variant<std::monostate, std::int64_t, double, std::string_view>;

/// `T` is one of the types of `Value`.
template <class T>
struct Column {
  int side = -1;
  int place = 0;
};

/// One input record, or none. A copy keeps it, so it may be put in a key's state.
class Record {
 public:
  Record() = default;
  explicit operator bool() const { return held_ != nullptr; }

  template <class T>
  std::optional<T> operator[](Column<T> column) const {
    const Value found = value(column.side, column.place);
    return found.index() == 0 ? std::nullopt : std::optional(std::get<T>(found));
  }

 private:
  friend class detail::CoProcessor;
  Value value(int side, int place) const;

  std::shared_ptr<const detail::HeldRecord> held_;
};

class Setup {
 public:
  template <class T>
  Column<T> left(const std::string& name) {
    return {0, bind(0, name, T{})};
  }
  template <class T>
  Column<T> right(const std::string& name) {
    return {1, bind(1, name, T{})};
  }
  /// A result column, after those of the join.
  template <class T>
  void add(const std::string& name) {
    declare(name, T{});
  }

 protected:
  ~Setup() = default;

 private:
  virtual int bind(int side, const std::string& name, Value example) = 0;
  virtual void declare(const std::string& name, Value example) = 0;
};

/// What a callback may do for its key. Times count in the finer unit of the two time columns.
class Keyed {
 public:
  /// The record's, or the timer's.
  virtual std::optional<std::int64_t> time() const = 0;
  /// It fires, once, when stream time less the grace passes `time`, or at the end of input.
  virtual void set_timer(std::int64_t time) = 0;
  /// A result row, with a value for each added column. `how` says which side may be none.
  virtual void collect(const Record& left, const Record& right,
                       std::initializer_list<Value> added = {}) = 0;
  /// Drops the key's state once the callback returns. Its timers stay.
  virtual void forget() = 0;

 protected:
  ~Keyed() = default;
};

class Function {
 public:
  virtual ~Function() = default;
  virtual void open(Setup& /*setup*/) {}

 private:
  friend class detail::CoProcessor;
  /// `record` is none for a timer.
  virtual void call(int side, const Record& record, std::shared_ptr<void>& state, Keyed& key) = 0;
};

/// A key's `State` is made when it is first needed. A record whose key can match nothing has its
/// own.
template <class State>
class Process : public Function {
 public:
  virtual void left(const Record& record, State& state, Keyed& key) = 0;
  virtual void right(const Record& record, State& state, Keyed& key) = 0;
  virtual void timer(State& /*state*/, Keyed& /*key*/) {}

 private:
  void call(int side, const Record& record, std::shared_ptr<void>& state, Keyed& key) final {
    if (!state) state = std::make_shared<State>();
    State& own = *static_cast<State*>(state.get());
    !record ? timer(own, key) : side == 0 ? left(record, own, key) : right(record, own, key);
  }
};

}  // namespace tenon::co
