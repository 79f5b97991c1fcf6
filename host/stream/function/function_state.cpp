#include "host/stream/function/function_state.hpp"

namespace tenon::detail {
namespace {

constexpr std::int64_t node_bytes = 128;

std::int64_t bytes_of_entry(std::string_view key, const co::Stored& value) {
  const auto* text = std::get_if<std::string>(&value);
  return node_bytes + std::ssize(key) + (text ? std::ssize(*text) : 0);
}

/// Hands changes on in pieces.
void pass_on_if_large(Changes& changes, const TakeChanges& take) {
  if (changes.bytes().size() < 1 << 20) return;
  take(changes);
  changes.clear();
}

}  // namespace

FunctionState::FunctionState(const StreamPlan& plan,
                             const std::array<std::shared_ptr<RowLog>, 2>& logs, StateStore& store)
    : plan_(plan),
      store_(store),
      records_{std::make_shared<RecordPlaces>(logs[0]), std::make_shared<RecordPlaces>(logs[1])},
      decoders_{RowDecoder(plan.sides[0].kept_types), RowDecoder(plan.sides[1].kept_types)} {}

co::Record FunctionState::record_at(int side, Place place) const {
  co::Record record;
  record.held_ = std::make_shared<HeldRecord>(records_[side], side, place);
  return record;
}

Place FunctionState::place_of(const co::Record& record, int side) const {
  require_call(!record || record.held_->owner == records_[side],
               "a function was given a record of the other side, or of another run");
  return record ? record.held_->place() : Place{};
}

void FunctionState::for_each_place(int side, const VisitPlace& visit) const {
  for (Place& place : records_[side]->places) {
    if (place) visit(place);
  }
}

std::string FunctionState::encoded(const co::Stored& value) const {
  if (const auto* whole = std::get_if<std::int64_t>(&value)) return with_ordered("i", *whole);
  if (const auto* real = std::get_if<double>(&value))
    return with_ordered("d", std::bit_cast<std::uint64_t>(*real));
  if (const auto* text = std::get_if<std::string>(&value)) return 's' + *text;
  const auto& record = std::get<co::Record>(value);
  if (!record) return "n";
  const int side = record.held_->side;
  const Place place = place_of(record, side);
  std::string bytes(1, "lr"[side]);
  RowEncoder(
      records_[side]->log->columns_at(place).slice(place.row, 1).pick(plan_.sides[side].kept))
      .append(0, bytes);
  return bytes;
}

co::Stored FunctionState::decoded(std::string_view bytes) {
  const auto tag = take_ordered<unsigned char>(bytes);
  switch (tag) {
    case 'i': return take_ordered<std::int64_t>(bytes);
    case 'd': return std::bit_cast<double>(take_ordered<std::uint64_t>(bytes));
    case 's': return std::string(bytes);
    case 'n': return co::Record();
    default: break;
  }
  const int side = tag == 'r';
  decoders_[side].add(bytes);
  const Columns row = plan_.sides[side].as_columns(decoders_[side].finish());
  return record_at(side, {*records_[side]->log->add(row), 0});
}

co::Stored FunctionState::get(const std::string& key) {
  if (is_on_disk_) {
    const std::optional<std::string> value = store_.database().get(key);
    return value ? decoded(*value) : co::Stored();
  }
  const auto found = entries_.find(key);
  return found == entries_.end() ? co::Stored() : found->second;
}

void FunctionState::put(const std::string& key, co::Stored value) {
  if (is_on_disk_) return write(key, &value);
  note_change(key);
  const auto [entry, is_new] = entries_.try_emplace(key);
  bytes_ += bytes_of_entry(key, value) - (is_new ? 0 : bytes_of_entry(key, entry->second));
  entry->second = std::move(value);
}

void FunctionState::erase(const std::string& key) {
  if (is_on_disk_) return write(key, nullptr);
  const auto entry = entries_.extract(key);
  if (!entry) return;
  note_change(key);
  bytes_ -= bytes_of_entry(key, entry.mapped());
}

void FunctionState::write(const std::string& key, const co::Stored* value) {
  Changes change;
  value ? change.put(key, encoded(*value)) : change.erase(key);
  store_.database().apply(change);
}

void FunctionState::note_change(const std::string& key) {
  if (changed_) changed_->insert(key);
}

void FunctionState::scan(const std::string& from, const std::string& to, const Visit& visit) {
  if (is_on_disk_) {
    return store_.database().scan(from, to,
                                  [&](auto key, auto value) { return visit(key, decoded(value)); });
  }
  for (auto entry = entries_.lower_bound(from); entry != entries_.end() && entry->first < to;
       ++entry) {
    if (!visit(entry->first, entry->second)) return;
  }
}

void FunctionState::erase_all(const std::string& prefix) {
  if (is_on_disk_) {
    return store_.database().scan(prefix, end_of_prefix(prefix), [&](auto key, auto /*value*/) {
      erase(std::string(key));
      return true;
    });
  }
  auto entry = entries_.lower_bound(prefix);
  while (entry != entries_.end() && entry->first.starts_with(prefix))
    erase(std::string(entry++->first));
}

std::int64_t FunctionState::bytes() const {
  constexpr std::int64_t record_bytes = 64;
  return bytes_ + (changed_ ? std::ssize(*changed_) * node_bytes : 0) +
         record_bytes * (std::ssize(records_[0]->places) - std::ssize(records_[0]->free) +
                         std::ssize(records_[1]->places) - std::ssize(records_[1]->free));
}

void FunctionState::leave_memory() {
  entries_.clear();
  bytes_ = 0;
  is_on_disk_ = true;
}

void FunctionState::save_changes(const TakeChanges& take) {
  if (!changed_) save_whole(take);
  Changes changes;
  for (const std::string& key : changed_ ? *changed_ : changed_.emplace()) {
    const auto entry = entries_.find(key);
    entry == entries_.end() ? changes.erase(key) : changes.put(key, encoded(entry->second));
    pass_on_if_large(changes, take);
  }
  take(std::move(changes));
  changed_.emplace();
}

void FunctionState::save_whole(const TakeChanges& take) const {
  Changes changes;
  for (const auto& [key, value] : entries_) {
    changes.put(key, encoded(value));
    pass_on_if_large(changes, take);
  }
  take(std::move(changes));
}

void FunctionState::restore(std::string_view key, std::string_view value, bool is_stored) {
  put(std::string(key), decoded(value));
  if (is_stored) changed_.emplace();
}

}  // namespace tenon::detail

tenon::co::Value tenon::co::Record::value(int side, int place) const {
  if (!held_) return {};
  if (side != held_->side)
    throw Error(ErrorKind::wrong_call,
                "a record is read by a column that `open` bound on its own side");
  const detail::Row row = held_->place().row;
  const arrow::Array& array = *held_->owner->log->columns_at(held_->place()).arrays.at(place);
  if (array.IsNull(row)) return {};
  if (array.type_id() == arrow::Type::INT64)
    return static_cast<const arrow::Int64Array&>(array).Value(row);
  if (array.type_id() == arrow::Type::DOUBLE)
    return static_cast<const arrow::DoubleArray&>(array).Value(row);
  return static_cast<const arrow::LargeBinaryArray&>(array).GetView(row);
}
