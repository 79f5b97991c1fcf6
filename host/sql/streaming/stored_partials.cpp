#include "host/sql/streaming/stored_partials.hpp"

#include "host/column/batch.hpp"
#include "host/column/convert.hpp"
#include "host/column/gather.hpp"
#include "host/column/text.hpp"
#include "host/column/type_family.hpp"
#include "host/keys/points.hpp"

namespace tenon::detail::sql {
namespace {

/// Appends to each key its row's value, as bytes that sort as ORDER BY does: NaN after the numbers,
/// and then null. None is the start of another.
void append_sortable(const ArrayPtr& column, std::span<std::string> keys) {
  ArrayPtr values = plain_values(column);
  const Family family = family_of(values->type());
  const auto for_values = [&](const auto& append) {
    for (std::size_t row = 0; row < keys.size(); ++row) {
      const bool is_null = values->IsNull(static_cast<std::int64_t>(row));
      keys[row] += is_null ? '\1' : '\0';
      if (!is_null) append(row, keys[row]);
    }
  };
  if (is_time(values->type())) {
    const Times times(values, unit_of({values->type()}));
    return for_values([&](std::size_t row, std::string& key) {
      append_ordered(key, times.valid(row) ? times[row] : kernels::Int128{1} << 64);
    });
  }
  if (family != Family::decimal)
    values = family == Family::bytes ? cast(values, arrow::large_binary()) : to_text(values);
  const ByteStrings bytes(*values);
  for_values([&](std::size_t row, std::string& key) {
    if (family == Family::decimal) {
      key.append(bytes[row].rbegin(), bytes[row].rend());
      key[key.size() - bytes[row].size()] ^= '\x80';
      return;
    }
    for (const char byte : bytes[row]) byte == '\0' ? key.append("\0\1", 2) : key += byte;
    key.append(2, '\0');
  });
}

arrow::DataTypeVector types_in(const arrow::Schema& schema) {
  arrow::DataTypeVector types;
  for (const auto& field : schema.fields()) types.push_back(field->type());
  return types;
}

}  // namespace

StoredPartials::StoredPartials(SchemaPtr schema, int group_keys, bool slides, StateStore& store,
                               std::string prefix, const Limits& limits)
    : schema_(std::move(schema)),
      group_keys_(group_keys),
      slides_(slides),
      store_(store),
      prefix_(std::move(prefix)),
      limits_(limits),
      decoder_(types_in(*schema_)) {}

void StoredPartials::add(const BatchPtr& partials) {
  for (std::int64_t first = 0; first < partials->num_rows(); first += limits_.batch_rows) {
    const BatchPtr rows = select_columns(*partials->Slice(first, limits_.batch_rows), schema_);
    std::vector<std::string> groups(rows->num_rows());
    for (int i = 0; i < group_keys_; ++i) append_sortable(rows->column(i), groups);
    const arrow::Int64Array ticks(rows->column_data(group_keys_));
    const RowEncoder encoder(rows->columns());
    Changes changes;
    for (std::int64_t row = 0; row < rows->num_rows(); ++row, ++counts.added) {
      std::string value;
      encoder.append(row, value);
      changes.put(with_ordered(by_time(ticks.Value(row)) + groups[row], counts.added), value);
      if (slides_)
        changes.put(with_ordered(by_group(groups[row], ticks.Value(row)), counts.added), value);
      erased_until_ = std::min(erased_until_, ticks.Value(row));
    }
    store_.database().apply(changes);
  }
}

StoredPartials::Entry StoredPartials::parts_of(std::string_view by_time) const {
  by_time.remove_prefix(prefix_.size() + 1);
  const auto tick = take_ordered<std::int64_t>(by_time);
  const std::size_t group_bytes = by_time.size() - sizeof counts.added;
  return {tick, by_time.substr(0, group_bytes), by_time.substr(group_bytes)};
}

bool StoredPartials::has_decoded_enough() const {
  return BlockSize{decoder_.rows(), decoder_.bytes()}.reaches(
      {limits_.batch_rows, limits_.batch_bytes});
}

BatchPtr StoredPartials::decoded() {
  const Row rows = decoder_.rows();
  arrow::ArrayVector columns = decoder_.finish();
  for (int i = 0; ArrayPtr & column : columns)
    column = as_type(column, schema_->field(i++)->type());
  return arrow::RecordBatch::Make(schema_, rows, std::move(columns));
}

// A piece that starts in the middle of a tick ends with it. Each group's windows from the piece's
// first tick on are then the piece's own.
void StoredPartials::read(std::int64_t from, std::int64_t to,
                          const std::function<void(const Piece&)>& visit) {
  Piece piece{};
  std::optional<std::int64_t> last_tick;
  std::string last_group;
  bool is_rest_of_tick = false;
  const auto hand_on = [&] {
    piece.rows = decoded();
    visit(std::exchange(piece, {}));
  };
  store_.database().scan(by_time(from), by_time(to), [&](auto key, auto value) {
    const auto [tick, group, number] = parts_of(key);
    const bool is_new_tick = tick != last_tick;
    if ((is_new_tick && is_rest_of_tick) ||
        ((is_new_tick || group != last_group) && has_decoded_enough())) {
      hand_on();
      is_rest_of_tick = !is_new_tick;
    }
    last_tick = tick;
    last_group = group;
    if (decoder_.add(value) == 0) piece.first_tick = tick;
    if (slides_)
      piece.ticks.try_emplace(last_group, std::array{tick, tick}).first->second[1] = tick;
    return true;
  });
  if (decoder_.rows() > 0) hand_on();
}

void StoredPartials::read_groups(const Piece& piece, std::int64_t length,
                                 const std::function<void(const BatchPtr&)>& visit) {
  for (const auto& [group, ticks] : piece.ticks) {
    store_.database().scan(by_group(group, ticks[0] - length), by_group(group, ticks[1] + 1),
                           [&](auto /*key*/, auto value) {
                             decoder_.add(value);
                             return true;
                           });
    if (has_decoded_enough()) visit(decoded());
  }
  if (decoder_.rows() > 0) visit(decoded());
}

void StoredPartials::erase_before(std::int64_t tick) {
  Database& database = store_.database();
  Changes changes;
  database.scan(by_time(std::exchange(erased_until_, tick)), by_time(tick), [&](auto key, auto) {
    const Entry entry = parts_of(key);
    changes.erase(key);
    if (slides_) changes.erase(by_group(entry.group, entry.tick).append(entry.number));
    ++counts.erased;
    if (std::ssize(changes.bytes()) > limits_.batch_bytes)
      database.apply(std::exchange(changes, {}));
    return true;
  });
  database.apply(changes);
}

std::optional<std::int64_t> StoredPartials::first_from(std::int64_t tick) {
  std::optional<std::int64_t> first;
  store_.database().scan(by_time(tick), end_of_prefix(prefix_ + 'w'), [&](auto key, auto) {
    first = parts_of(key).tick;
    return false;
  });
  return first;
}

}  // namespace tenon::detail::sql
