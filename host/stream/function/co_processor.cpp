#include "host/stream/function/co_processor.hpp"

#include <arrow/builder.h>

#include <set>

#include "host/stream/function/timers.hpp"

namespace tenon::detail {
namespace {

arrow::Status append_made(arrow::ArrayBuilder& builder, const co::Value& value) {
  const auto as = [&]<class Builder>(Builder* typed, auto given) {
    return typed ? typed->Append(given)
                 : arrow::Status::TypeError("a collected value is not of its column's type");
  };
  if (const auto* whole = std::get_if<std::int64_t>(&value))
    return as(dynamic_cast<arrow::Int64Builder*>(&builder), *whole);
  if (const auto* real = std::get_if<double>(&value))
    return as(dynamic_cast<arrow::DoubleBuilder*>(&builder), *real);
  if (const auto* text = std::get_if<std::string_view>(&value))
    return as(dynamic_cast<arrow::StringBuilder*>(&builder), *text);
  return builder.AppendNull();
}

}  // namespace

/// Calls the function, fires its timers and collects its rows. Where a key's state lives, and so
/// what names a key, is left to a subclass.
class CoProcessor : public Processor, protected co::KeyedState {
 public:
  CoProcessor(const StreamPlan& stream_plan, Layout layout, OnJoined on_joined,
              StreamContext& stream_context)
      : Processor(stream_plan, std::move(layout), std::move(on_joined), stream_context) {
    for (const auto& field : plan.made) made_.push_back(unwrap(arrow::MakeBuilder(field->type())));
  }

  /// Timers that these set in turn do not fire, or a repeating one would never end.
  void finish() override {
    step_ = 0;
    set_while_ending_.emplace();
    fire_timers(end_of_time);
    for (const Timers::Timer& timer : *set_while_ending_) timers_.set(timer);
    set_while_ending_.reset();
    flush();
  }

  void restore(const ScanEntries& scan, bool are_stored) override {
    std::int64_t count = 0;
    scan(prefix, [&](std::string_view entry, std::string_view value) {
      state.restore(entry, value, are_stored);
      if (++count % context.exec.limits().least_batch().rows == 0) {
        collect_logs();
        context.store.spill_what_is_over();
      }
      return !are_stored || !state.is_on_disk();
    });
  }

  std::int64_t bytes_in_memory() const override { return state.bytes() + bytes_of_logs(); }
  void spill() override {
    context.store.mirror(*this);
    state.leave_memory();
    collect_logs(true);
  }
  void save_changes(const TakeChanges& take) override { state.save_changes(take); }
  void save_whole(const TakeChanges& take) const override { state.save_whole(take); }

 protected:
  virtual std::string name_key(const Staged& records, Row row) = 0;
  /// Calls `invoke` for the key, and then drops its state if nothing needs it any more.
  virtual void call(int side, const co::Record& record) = 0;
  virtual void count_timers(int more) = 0;

  /// Returns whether the function called `forget`.
  bool invoke(int side, const co::Record& record, std::shared_ptr<void>& own) {
    forgets_ = false;
    plan.options.function->call(side, record, own, *this);
    return forgets_;
  }

  FunctionState state{plan, logs, context.store};
  std::string key;  ///< of the call under way

 private:
  void process(const Round& round) override {
    find_keys(round);
    for (step_ = 0; step_ < round.arrivals.size(); ++step_, ++tally.arrivals) {
      const Staged& records = *round.batches[round.arrivals[step_].batch];
      if (const Row row = round.arrivals[step_].row; !records.is_delete(row))
        take_one(records, row);
    }
    flush();
  }

  void take_one(const Staged& records, Row row) {
    std::optional<std::int64_t> time;
    if (records.has_time(row)) {
      const EventTime exact = (*records.times)[row];
      time = static_cast<std::int64_t>(exact);
      if (*time != exact)
        throw Error(ErrorKind::limit,
                    "a function's times must fit in int64, in the finer column's unit");
      tally.now = std::max(tally.now.value_or(exact), exact);
      fire_timers(timing.horizon(*tally.now));
    }
    key = name_key(records, row);
    time_ = time;
    call(records.side, state.record_at(records.side, records.place(row)));
    drop_loaded_records();
    if (tally.now) fire_timers(timing.horizon(*tally.now));
  }

  void fire_timers(EventTime before) {
    while (const std::optional<Timers::Timer> timer = timers_.take_before(before)) {
      context.workers.throw_if_stopped();
      std::tie(time_, key) = *timer;
      count_timers(-1);
      call(0, {});
      drop_loaded_records();
    }
  }

  /// Each record that is read from disk is a batch of its own, until it is collected.
  void drop_loaded_records() {
    if (!state.is_on_disk() || bytes_of_logs() < collect_at_) return;
    flush();
    collect_logs(true);
    collect_at_ = bytes_of_logs() + context.exec.limits().batch_bytes;
  }

  void for_each_place(int side, const VisitPlace& visit) override {
    state.for_each_place(side, visit);
  }

  std::optional<std::int64_t> time() const override { return time_; }
  void forget() override { forgets_ = true; }
  void set_timer(std::int64_t time) override {
    if (set_while_ending_ ? set_while_ending_->emplace(time, key).second : timers_.set({time, key}))
      count_timers(1);
  }

  void collect(const co::Record& left, const co::Record& right,
               std::initializer_list<co::Value> added) override {
    require_call(added.size() == made_.size() && (left || right),
                 "collect takes at least one record, and a value for each added column");
    require_call((left || plan.sides[1].is_preserved) && (right || plan.sides[0].is_preserved),
                 "collect takes a left record and a right one. Either may be none only where "
                 "`how` pads it");
    matches_.push_back(match_of(0, state.place_of(left, 0), state.place_of(right, 1), step_));
    for (std::size_t i = 0; const co::Value& value : added) {
      check(append_made(*made_[i++], value));
      if (const auto* text = std::get_if<std::string_view>(&value))
        text_bytes_ += std::ssize(*text);
    }
    if (matches_.size() >= rows_in_a_batch() || text_bytes_ >= batch_size().bytes) flush();
  }

  void flush() {
    if (matches_.empty()) return;
    arrow::ArrayVector made;
    for (const auto& builder : made_)
      check(made.emplace_back(unwrap(builder->Finish()))->ValidateFull());
    deliver(assemble(result_layout, matches_, made), matches_);
    matches_.clear();
    text_bytes_ = 0;
  }

  // The rest of `KeyedState`. An item's entry is under its key's name, its slot and its own key.

  co::Stored find(int slot, const co::MapKey& item) override {
    return state.get(entry_of(slot, item));
  }
  void store(int slot, const co::MapKey& item, co::Stored value) override {
    value.index() == 0 ? state.erase(entry_of(slot, item))
                       : state.put(entry_of(slot, item), std::move(value));
  }
  void append(int slot, co::Stored value) override {
    store(slot, static_cast<std::int64_t>(tally.numbered++), std::move(value));
  }
  void clear(co::StateSlot own) override { state.erase_all(entries_of(own.slot)); }

  std::vector<std::pair<co::MapKey, co::Stored>> items(int slot) override {
    std::vector<std::pair<co::MapKey, co::Stored>> found;
    const std::string start = entries_of(slot);
    state.scan(start, end_of_prefix(start), [&](std::string_view entry, const co::Stored& value) {
      entry.remove_prefix(start.size());
      found.emplace_back(take_ordered<unsigned char>(entry) == 's'
                             ? co::MapKey(std::string(entry))
                             : co::MapKey(take_ordered<std::int64_t>(entry)),
                         value);
      return true;
    });
    return found;
  }

  std::string entries_of(int slot) const {
    require_call(plan.declared && slot >= 0 && slot < std::ssize(*plan.declared),
                 "a function uses only the state that `declare` gave it");
    return with_ordered(prefix + 'k' + key, static_cast<std::uint8_t>(slot));
  }
  std::string entry_of(int slot, const co::MapKey& item) const {
    const auto* text = std::get_if<std::string>(&item);
    return text ? entries_of(slot) + 's' + *text
                : with_ordered(entries_of(slot) + 'i', std::get<std::int64_t>(item));
  }

  Timers timers_{state, prefix + 't'};
  std::optional<std::set<Timers::Timer>> set_while_ending_;
  std::vector<Match> matches_;
  std::vector<std::shared_ptr<arrow::ArrayBuilder>> made_;
  std::int64_t text_bytes_ = 0;
  std::int64_t collect_at_ = 0;
  // Of the call under way.
  Row step_ = 0;
  std::optional<std::int64_t> time_;
  bool forgets_ = false;
};

namespace {

/// For `co::Process`. A key's name is its number in a table of the function's own objects.
class ObjectProcessor final : public CoProcessor {
 public:
  using CoProcessor::CoProcessor;

  Residence residence() const override { return Residence::only_memory; }
  std::int64_t bytes_in_memory() const override {
    return CoProcessor::bytes_in_memory() + keys_.bytes();
  }

 private:
  struct Own {
    std::shared_ptr<void> object = nullptr;
    Row timers = 0;
    bool can_match = false;
  };

  std::string name_key(const Staged& records, Row row) override {
    const bool can_match = records.keys->can_match(row);
    const Row own = can_match ? keys_.find_or_add(*records.keys, row) : keys_.add_nameless();
    keys_[own].can_match = can_match;
    return with_ordered({}, own);
  }
  Row number() const {
    std::string_view name = key;
    return take_ordered<Row>(name);
  }
  void count_timers(int more) override { keys_[number()].timers += more; }

  void call(int side, const co::Record& record) override {
    Own& own = keys_[number()];
    const bool forgets = invoke(side, record, own.object);
    if (forgets) own.object = nullptr;
    if (own.timers == 0 && (forgets || !own.can_match)) keys_.erase(number());
  }

  KeyTable<Own> keys_;
};

/// For `co::KeyedProcess`. A key's name is its bytes. One that can match nothing is a null and its
/// arrival's number, and lasts only as long as it has timers.
class DeclaredProcessor final : public CoProcessor {
 public:
  using CoProcessor::CoProcessor;

  Residence residence() const override {
    return state.is_on_disk() ? Residence::disk : Residence::memory;
  }

 private:
  std::string name_key(const Staged& records, Row row) override {
    std::string name;
    const bool can_match = records.keys->can_match(row);
    append_sized(name, can_match ? std::optional((*records.keys)[row]) : std::nullopt);
    return can_match ? name : with_ordered(name, tally.arrivals);
  }
  bool can_match() const {
    std::string_view name = key;
    return take_sized(name).has_value();
  }
  std::string timer_count() const { return prefix + 'c' + key; }

  void count_timers(int more) override {
    if (can_match()) return;
    const co::Stored before = state.get(timer_count());
    const std::int64_t count = more + (before.index() == 0 ? 0 : std::get<std::int64_t>(before));
    count == 0 ? state.erase(timer_count()) : state.put(timer_count(), count);
  }

  void call(int side, const co::Record& record) override {
    std::shared_ptr<void> none;
    if (invoke(side, record, none) || (!can_match() && state.get(timer_count()).index() == 0))
      state.erase_all(prefix + 'k' + key);
  }
};

}  // namespace

std::unique_ptr<Processor> co_processor(const StreamPlan& plan, Layout layout, OnJoined on_joined,
                                        StreamContext& context) {
  if (!plan.declared)
    return std::make_unique<ObjectProcessor>(plan, std::move(layout), std::move(on_joined),
                                             context);
  return std::make_unique<DeclaredProcessor>(plan, std::move(layout), std::move(on_joined),
                                             context);
}

}  // namespace tenon::detail
