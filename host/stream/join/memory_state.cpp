#include "host/stream/join/memory_state.hpp"

#include <numeric>

namespace tenon::detail {

// The way to a record is a chain of cache misses: the slot, the key, and a node of each level of
// its tree. So all the turns take each step together, and their misses overlap.
void MemoryState::prefetch_for(std::span<const Turn> turns, const Round& round) const {
  struct Descent {
    EventTime time;
    const HeldRecords* tree;
    Row node;
  };
  std::array<Descent, 2 * turns_at_once> descents;
  for (const Turn& turn : turns) {
    keys_.prefetch_slot(turn.hash);
    round.batches[turn.arrival.batch]->keys->prefetch_row(turn.arrival.row);
  }
  if (keys_.size() + records(0) + records(1) < cached_rows / 4) return;
  for (const Turn& turn : turns) keys_.prefetch_entry(keys_.guess(turn.hash));
  std::size_t count = 0;
  for (const Turn& turn : turns) {
    const Row key = keys_.guess(turn.hash);
    const std::optional<Times>& times = round.batches[turn.arrival.batch]->times;
    for (int side = 0; side < 2 && key != no_row; ++side) {
      descents[count] = {times ? (*times)[turn.arrival.row] : 0, &held_[side], keys_[key].of[side]};
      count += descents[count].node != no_row;
    }
  }
  while (count > 0) {
    const auto level = std::span(descents).first(std::exchange(count, 0));
    for (const Descent& one : level) one.tree->prefetch_record(one.node);
    if (!plan_.is_timed()) return;
    for (Descent one : level) {
      const Held& node = (*one.tree)[one.node];
      one.node = node.children[one.time >= node.time];
      descents[count] = one;
      count += one.node != no_row;
    }
  }
}

std::optional<MemoryState::Record> MemoryState::release_row(const Staged& records, Row row) {
  const int side = records.side;
  std::optional<Record> old;
  if (is_unique_[side] && records.keys->can_match(row)) {
    if (const Row key = key_of(records, row); key != no_row) old = found(side, keys_[key].of[side]);
  } else if (records.primary_keys) {
    KeyTable<Row>& table = primary_keys_[side];
    const Row known = table.find(*records.primary_keys, row);
    if (known == no_row) return {};
    old = found(side, table[known]);
    table.erase(known);
    if (old->is_stored) erased_.erase(entries_.by_primary_key(records, row));
  }
  if (old) release(side, *old);
  return old;
}

void MemoryState::erase_stored(int side, const Record& record) {
  const auto name = record.key == no_row ? std::nullopt : std::optional(keys_.name_of(record.key));
  entries_.erase(erased_, side, JoinEntries::key_from(name), record.rank());
}

void MemoryState::requeue() {
  for (const int side : {0, 1}) {
    if (!passed_over_[side].empty()) due_[side] = std::exchange(passed_over_[side], {});
  }
}

// A key that has lost its last record tends to come back. So such keys go only once they are many.
void MemoryState::settle() {
  constexpr std::size_t few_keys = 1 << 14;
  if (keys_.size() < 2 * (records(0) + records(1)) + few_keys) return;
  keys_.erase_if([](const Roots& roots) { return roots.of == Roots{}.of; });
}

std::int64_t MemoryState::bytes() const {
  std::int64_t bytes = keys_.bytes() + std::ssize(erased_.bytes());
  for (const int side : {0, 1})
    bytes += primary_keys_[side].bytes() + held_[side].bytes() + due_[side].size() * sizeof(Due);
  return bytes;
}

void MemoryState::for_each_place(int side, const VisitPlace& visit) {
  for (Row number = 0; number < held_[side].size(); ++number) {
    if (Place& place = held_[side][number].place) visit(place);
  }
}

void MemoryState::save_changes(const TakeChanges& take, const Limits& limits) {
  take(std::exchange(erased_, {}));
  for (const int side : {0, 1}) {
    for (const Row number : changed_[side]) {
      held_[side][number].is_listed = false;
      held_[side][number].is_stored = true;
    }
    save(side, std::exchange(changed_[side], {}), take, limits);
  }
}

void MemoryState::save_whole(const TakeChanges& take, const Limits& limits) const {
  for (const int side : {0, 1}) {
    std::vector<Row> numbers(held_[side].size());
    std::iota(numbers.begin(), numbers.end(), 0);
    save(side, std::move(numbers), take, limits);
  }
}

void MemoryState::save(int side, std::vector<Row> numbers, const TakeChanges& take,
                       const Limits& limits) const {
  const HeldRecords& held = held_[side];
  std::erase_if(numbers, [&](Row number) { return !held[number].place; });
  const std::size_t step = limits.batch_rows_for(logs_[side]->widest_row());
  for (std::size_t first = 0; first < numbers.size(); first += step) {
    const auto some = std::span(numbers).subspan(first, std::min(step, numbers.size() - first));
    std::vector<Place> places;
    for (const Row number : some) places.push_back(held[number].place);
    Staged records(plan_, side, logs_[side]->gather(places));
    records.find_keys();
    const RowEncoder encoder(records.columns.pick(plan_.sides[side].kept));
    Changes changes;
    for (Row row = 0; row < some.size(); ++row)
      entries_.put(changes, records, row, encoder, held[some[row]].rank(), held[some[row]].matched);
    take(std::move(changes));
  }
}

}  // namespace tenon::detail
