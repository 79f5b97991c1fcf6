// A co-process function's timers and declared state: one ordered map, in memory or in the database.
#pragma once

#include <map>
#include <unordered_set>

#include "host/stream/state/processor.hpp"
#include "host/stream/store/row_codec.hpp"

namespace tenon::detail {

/// Where the records are that a function has copies of. Those may outlive the run.
struct RecordPlaces {
  std::shared_ptr<RowLog> log;
  std::vector<Place> places = {};
  std::vector<Row> free = {};
};

struct HeldRecord {
  HeldRecord(std::shared_ptr<RecordPlaces> its_owner, int its_side, Place its_place)
      : owner(std::move(its_owner)), side(its_side) {
    place() = its_place;
  }
  HeldRecord(const HeldRecord&) = delete;
  HeldRecord& operator=(const HeldRecord&) = delete;
  ~HeldRecord() {
    place() = {};
    owner->free.push_back(number);
  }

  Place& place() const { return owner->places[number]; }

  std::shared_ptr<RecordPlaces> owner;
  int side;
  Row number = take_number(owner->places, owner->free);
};

class FunctionState {
 public:
  using Visit = std::function<bool(std::string_view key, const co::Stored& value)>;

  /// The plan and the store must outlive it.
  FunctionState(const StreamPlan& plan, const std::array<std::shared_ptr<RowLog>, 2>& logs,
                StateStore& store);

  co::Record record_at(int side, Place place) const;
  /// Nowhere for no record. Refuses one that is not of that side of this run.
  Place place_of(const co::Record& record, int side) const;
  void for_each_place(int side, const VisitPlace& visit) const;

  /// No value, where there is no entry.
  co::Stored get(const std::string& key);
  void put(const std::string& key, co::Stored value);
  void erase(const std::string& key);
  /// `visit` must change nothing.
  void scan(const std::string& from, const std::string& to, const Visit& visit);
  void erase_all(const std::string& prefix);

  bool is_on_disk() const { return is_on_disk_; }
  std::int64_t bytes() const;
  /// Once the database has it all.
  void leave_memory();
  /// As for `Stateful`.
  void save_changes(const TakeChanges& take);
  void save_whole(const TakeChanges& take) const;
  void restore(std::string_view key, std::string_view value, bool is_stored);

 private:
  std::string encoded(const co::Stored& value) const;
  co::Stored decoded(std::string_view bytes);
  void write(const std::string& key, const co::Stored* value);
  void note_change(const std::string& key);

  const StreamPlan& plan_;
  StateStore& store_;
  std::array<std::shared_ptr<RecordPlaces>, 2> records_;
  std::array<RowDecoder, 2> decoders_;
  std::map<std::string, co::Stored, std::less<>> entries_;
  /// Set once the database mirrors the entries.
  std::optional<std::unordered_set<std::string>> changed_;
  std::int64_t bytes_ = 0;
  bool is_on_disk_ = false;
};

}  // namespace tenon::detail
