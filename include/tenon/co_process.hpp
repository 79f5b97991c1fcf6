// A keyed co-process function: a callback for each side's records, with state and timers for each
// key. It goes in `StreamOptions::function`, and runs on one thread.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

namespace tenon::detail {
struct HeldRecord;
class CoProcessor;
class FunctionState;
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
  friend class detail::FunctionState;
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

/// A function whose state is any C++ type, and so stays in memory and out of checkpoints. A key's
/// `State` is made when it is first needed. A record whose key can match nothing has its own.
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

/// What declared state holds. Its `T` and `V` are of these types, and `K` of those of `MapKey`.
using Stored = std::variant<std::monostate, std::int64_t, double, std::string, Record>;
using MapKey = std::variant<std::int64_t, std::string>;

struct StateSlot {
  int slot = -1;
};
template <class T>
struct ValueState : StateSlot {};
template <class T>
struct ListState : StateSlot {};
template <class K, class V>
struct MapState : StateSlot {};

/// A checkpoint resumes only with the same names and types, in the same order.
class States {
 public:
  template <class T>
  ValueState<T> value(const std::string& name) {
    return {{keep(name, "value", {Stored(T{})})}};
  }
  template <class T>
  ListState<T> list(const std::string& name) {
    return {{keep(name, "list", {Stored(T{})})}};
  }
  template <class K, class V>
  MapState<K, V> map(const std::string& name) {
    return {{keep(name, "map", {Stored(std::get<K>(MapKey(K{}))), Stored(V{})})}};
  }

 protected:
  ~States() = default;

 private:
  virtual int keep(const std::string& name, std::string_view kind,
                   std::initializer_list<Stored> examples) = 0;
};

/// `Keyed`, with the key's declared state. `forget` clears all of that.
class KeyedState : public Keyed {
 public:
  template <class T>
  std::optional<T> get(ValueState<T> state) {
    return as<T>(find(state.slot, 0));
  }
  template <class T>
  void set(ValueState<T> state, std::type_identity_t<T> value) {
    store(state.slot, 0, std::move(value));
  }

  /// In the order in which they were added.
  template <class T>
  std::vector<T> get(ListState<T> state) {
    std::vector<T> values;
    for (auto& item : items(state.slot)) values.push_back(*as<T>(std::move(item.second)));
    return values;
  }
  template <class T>
  void add(ListState<T> state, std::type_identity_t<T> value) {
    append(state.slot, std::move(value));
  }

  template <class K, class V>
  std::optional<V> get(MapState<K, V> state, const std::type_identity_t<K>& key) {
    return as<V>(find(state.slot, key));
  }
  /// In the order of their keys.
  template <class K, class V>
  std::vector<std::pair<K, V>> get(MapState<K, V> state) {
    std::vector<std::pair<K, V>> pairs;
    for (auto& [key, value] : items(state.slot))
      pairs.emplace_back(std::get<K>(std::move(key)), *as<V>(std::move(value)));
    return pairs;
  }
  template <class K, class V>
  void set(MapState<K, V> state, const std::type_identity_t<K>& key,
           std::type_identity_t<V> value) {
    store(state.slot, key, std::move(value));
  }
  template <class K, class V>
  void erase(MapState<K, V> state, const std::type_identity_t<K>& key) {
    store(state.slot, key, {});
  }

  virtual void clear(StateSlot state) = 0;

 protected:
  ~KeyedState() = default;

 private:
  template <class T>
  static std::optional<T> as(Stored value) {
    return value.index() == 0 ? std::nullopt : std::optional(std::get<T>(std::move(value)));
  }

  virtual Stored find(int slot, const MapKey& key) = 0;
  /// No value erases the key.
  virtual void store(int slot, const MapKey& key, Stored value) = 0;
  virtual void append(int slot, Stored value) = 0;
  virtual std::vector<std::pair<MapKey, Stored>> items(int slot) = 0;
};

/// A function that declares its state. That goes in checkpoints, with the timers, and to disk
/// beyond the memory limit. The function's own members do neither.
class KeyedProcess : public Function {
 public:
  virtual void declare(States& states) = 0;
  virtual void left(const Record& record, KeyedState& key) = 0;
  virtual void right(const Record& record, KeyedState& key) = 0;
  virtual void timer(KeyedState& /*key*/) {}

 private:
  void call(int side, const Record& record, std::shared_ptr<void>& /*state*/, Keyed& key) final {
    auto& own = static_cast<KeyedState&>(key);
    !record ? timer(own) : side == 0 ? left(record, own) : right(record, own);
  }
};

}  // namespace tenon::co
