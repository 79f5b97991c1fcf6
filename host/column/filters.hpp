// What a consumer tells a scan, so that the scan decodes fewer rows.
#pragma once

#include <atomic>
#include <optional>

#include "host/base/memory.hpp"

namespace tenon::detail {

/// A join's build keys as bits: one for each value of a short range, and otherwise a Bloom filter
/// with one hash. Thread-safe.
class KeyFilter {
 public:
  /// `keys` are of a type that suits a `ValueRange`. Null where a filter would not pay.
  static std::shared_ptr<const KeyFilter> of(const arrow::Array& keys);

  /// The rows that may have a partner. `values` have the keys' type.
  std::vector<Row> passing(const arrow::Array& values) const;
  /// The share of its bits that are set.
  double density() const { return density_; }
  /// False once it has let most of many rows pass.
  bool pays() const { return tested_ < (1 << 16) || passed_ < tested_ / 4 * 3; }

 private:
  std::uint64_t bit_of(std::int64_t value) const {
    return std::min((static_cast<std::uint64_t>(value) - least_) * factor_ >> shift_, size_);
  }

  std::uint64_t least_ = 0;
  std::uint64_t factor_ = 1;
  int shift_ = 0;
  std::uint64_t size_ = 0;  // the bit after the last is clear, and answers every miss
  std::vector<std::uint64_t> bits_;
  double density_ = 0;
  mutable std::atomic<std::uint64_t> tested_ = 0;
  mutable std::atomic<std::uint64_t> passed_ = 0;
};

/// Bounds on the values of a column that is stored as signed integers.
struct ValueRange {
  int column;
  std::int64_t least;
  std::int64_t most;
  /// If set, values that fail it are outside too.
  std::shared_ptr<const KeyFilter> keys = nullptr;

  static bool suits(const arrow::DataType& type) {
    return arrow::is_signed_integer(type.id()) || arrow::is_temporal(type.id());
  }
  ValueRange for_column(int other) const { return {other, least, most, keys}; }
  /// The least range that holds both.
  ValueRange united(const std::optional<ValueRange>& other) const {
    if (!other) return *this;
    return {column, std::min(least, other->least), std::max(most, other->most)};
  }
};

/// A condition on at least one column.
struct RowFilter {
  std::vector<int> columns;
  /// Given those columns, lists the rows that pass. Text may come as indices into a dictionary.
  std::function<std::vector<Row>(const arrow::ArrayVector&)> passing;
};

}  // namespace tenon::detail
