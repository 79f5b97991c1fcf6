// A stream has no build side to learn an encoding from, so its keys stay bytes: those that the
// batch operators make their codes of.
#pragma once

#include "host/column/byte_strings.hpp"
#include "host/keys/key_encoder.hpp"
#include "host/stream/state/huge_page_vector.hpp"
#include "host/stream/state/row_log.hpp"

namespace tenon::detail {

/// One batch's keys, as bytes that are equal exactly when the keys are.
class RecordKeys {
 public:
  /// In the terms of `types`, which are the left side's for a join key.
  RecordKeys(const arrow::ArrayVector& columns, const arrow::DataTypeVector& types, KeyRules rules);

  bool can_match(Row row) const { return !array_->null_bitmap_data() || array_->IsValid(row); }
  std::string_view operator[](Row row) const { return bytes_[row]; }
  Row hash(Row row) const { return hashes_[row]; }
  void prefetch_row(Row row) const {
    prefetch(&hashes_[row]);
    prefetch(bytes_[row].data());
  }

 private:
  ArrayPtr array_;
  ByteStrings bytes_;
  Vector<Row> hashes_;
};

/// Numbers the keys in use, and holds a `Value` for each. Open addressing, at most half full.
template <class Value>
class KeyTable {
 public:
  Value& operator[](Row key) { return entries_[key].value; }
  const Value& operator[](Row key) const { return entries_[key].value; }

  Row find(const RecordKeys& keys, Row row) const { return slots_[place_of(keys, row)].key; }

  Row find_or_add(const RecordKeys& keys, Row row) {
    Slot& slot = slots_[place_of(keys, row)];
    if (slot.key != no_row) return slot.key;
    const Row key = add_nameless();
    slot = {keys.hash(row), key};
    entries_[key].bytes = keys[row];
    entries_[key].hash = slot.hash;
    text_bytes_ += keys[row].size();
    if (++filled_ * 2 > slots_.size()) grow();
    return key;
  }

  /// One that nothing finds.
  Row add_nameless() { return take_number(entries_, free_); }

  void erase(Row key) {
    std::size_t hole = entries_[key].hash & mask();
    while (slots_[hole].key != key && slots_[hole].key != no_row) hole = (hole + 1) & mask();
    text_bytes_ -= entries_[key].bytes.size();
    entries_[key].bytes.clear();
    entries_[key].value = {};
    free_.push_back(key);
    if (slots_[hole].key == no_row) return;
    --filled_;
    // Those that passed the hole on their way move back, so no marker is left behind.
    for (std::size_t next = (hole + 1) & mask(); slots_[next].key != no_row;
         next = (next + 1) & mask()) {
      if (((next - slots_[next].hash) & mask()) >= ((next - hole) & mask()))
        slots_[std::exchange(hole, next)] = slots_[next];
    }
    slots_[hole] = {};
  }

  void erase_if(const auto& is_unused) {
    std::vector<Row> unused;
    for (const Slot slot : slots_) {
      if (slot.key != no_row && is_unused(entries_[slot.key].value)) unused.push_back(slot.key);
    }
    for (const Row key : unused) erase(key);
  }

  std::size_t size() const { return filled_; }

  // A lookup misses the cache twice: at its slot, and then at its entry.
  void prefetch_slot(Row hash) const { prefetch(&slots_[hash & mask()]); }
  void prefetch_entry(Row key) const {
    if (key == no_row) return;
    prefetch(&entries_[key]);
    prefetch(&entries_[key].hash);
  }
  /// Most likely what `find` will give.
  Row guess(Row hash) const {
    const std::size_t place = hash & mask();
    return slots_[(place + (slots_[place].hash != hash)) & mask()].key;
  }

  std::string_view name_of(Row key) const { return entries_[key].bytes; }

  std::int64_t bytes() const {
    return slots_.size() * sizeof(Slot) + entries_.capacity() * sizeof(Entry) + text_bytes_;
  }

 private:
  struct Slot {
    Row hash = 0;
    Row key = no_row;
  };
  struct Entry {
    std::string bytes = {};
    Value value = {};
    Row hash = 0;
  };

  std::size_t mask() const { return slots_.size() - 1; }

  std::size_t place_of(const RecordKeys& keys, Row row) const {
    for (std::size_t place = keys.hash(row) & mask();; place = (place + 1) & mask()) {
      const auto [hash, key] = slots_[place];
      if (key == no_row || (hash == keys.hash(row) && same_text(entries_[key].bytes, keys[row])))
        return place;
    }
  }

  void grow() {
    for (const Slot slot : std::exchange(slots_, HugePageVector<Slot>(2 * slots_.size()))) {
      if (slot.key == no_row) continue;
      std::size_t place = slot.hash & mask();
      while (slots_[place].key != no_row) place = (place + 1) & mask();
      slots_[place] = slot;
    }
  }

  HugePageVector<Slot> slots_ = HugePageVector<Slot>(16);
  std::size_t filled_ = 0;
  HugePageVector<Entry> entries_;
  std::vector<Row> free_;
  std::size_t text_bytes_ = 0;
};

}  // namespace tenon::detail
