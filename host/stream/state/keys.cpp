#include "host/stream/state/keys.hpp"

#include <arrow/array/builder_binary.h>

#include "host/column/gather.hpp"
#include "host/keys/key_values.hpp"

namespace tenon::detail {
namespace {

/// Null where the key matches nothing. Several parts each follow their length, and a null is a
/// length that none has.
ArrayPtr key_bytes(const arrow::ArrayVector& columns, const arrow::DataTypeVector& types,
                   KeyRules rules) {
  arrow::ArrayVector plain;
  arrow::ArrayVector values;
  std::vector<ByteStrings> parts;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    plain.push_back(compared_values(columns[i], rules));
    values.push_back(
        key_values(plain[i], rules.as_text ? plain[i]->type() : plain_type(types[i]), {}));
    parts.emplace_back(*values[i]);
  }
  if (columns.size() == 1 && !rules.nulls_equal) return values[0];

  arrow::LargeBinaryBuilder joined;
  std::string key;
  for (std::int64_t row = 0; row < columns[0]->length(); ++row) {
    key.clear();
    bool can_match = true;
    for (std::size_t i = 0; i < columns.size(); ++i) {
      const bool valid = values[i]->IsValid(row);
      can_match &= valid || (rules.nulls_equal && plain[i]->IsNull(row));
      const Row size = valid ? parts[i][row].size() : no_row;
      key.append(reinterpret_cast<const char*>(&size), sizeof size);
      if (valid) key.append(parts[i][row]);
    }
    check(can_match ? joined.Append(key) : joined.AppendNull());
  }
  return unwrap(joined.Finish());
}

}  // namespace

RecordKeys::RecordKeys(const arrow::ArrayVector& columns, const arrow::DataTypeVector& types,
                       KeyRules rules)
    : array_(key_bytes(columns, types, rules)), bytes_(*array_), hashes_(array_->length()) {
  // A null may lie over any bytes, and a table's null keys must meet in one shard.
  for (Row row = 0; row < hashes_.size(); ++row)
    hashes_[row] = can_match(row) ? XXH3_64bits(bytes_[row].data(), bytes_[row].size()) : 0;
}

}  // namespace tenon::detail
