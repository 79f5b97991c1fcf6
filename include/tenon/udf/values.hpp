// Typed views of a key group's values. They are valid during one call of `join`.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <stdexcept>
#include <string_view>
#include <type_traits>

#include "tenon/plugin.h"

namespace tenon::udf {

using Text = std::string_view;
/// A date, time, timestamp or duration in nanoseconds, or an integer as it is. Columns of different
/// units compare rightly, and no difference overflows.
__extension__ using Time = __int128;

namespace detail {

template <class T>
constexpr tenon_kind kind_of() {
  static_assert(std::is_same_v<T, std::int64_t> || std::is_same_v<T, double> ||
                    std::is_same_v<T, bool> || std::is_same_v<T, Text> || std::is_same_v<T, Time>,
                "a column holds std::int64_t, double, bool, udf::Text or udf::Time");
  if (std::is_same_v<T, double>) return TENON_REAL;
  if (std::is_same_v<T, bool>) return TENON_BOOLEAN;
  if (std::is_same_v<T, Text>) return TENON_TEXT;
  return std::is_same_v<T, Time> ? TENON_TIME : TENON_INTEGER;
}

inline std::int32_t granted(const tenon_host& host, std::int32_t answer) {
  if (answer < 0) throw std::runtime_error(host.reason(host.self));
  return answer;
}

}  // namespace detail

/// An input column, bound in `setup`.
template <class T>
struct Column {
  std::int32_t side = -1;
  std::int32_t binding = -1;
};

/// One column of one group. A null row reads as an unspecified value.
template <class T>
class Values {
 public:
  Values(const tenon_column& column, std::size_t first, std::size_t size)
      : column_(column), first_(first), size_(size) {}

  std::size_t size() const { return size_; }
  bool is_null(std::size_t row) const {
    return column_.validity && !(column_.validity[(first_ + row) / 8] >> (first_ + row) % 8 & 1);
  }
  T operator[](std::size_t row) const {
    if constexpr (std::is_same_v<T, Text>) {
      const std::int64_t* bounds = column_.offsets + first_ + row;
      return {static_cast<const char*>(column_.values) + bounds[0],
              static_cast<std::size_t>(bounds[1] - bounds[0])};
    } else if constexpr (std::is_same_v<T, Time>) {
      return Time{static_cast<const std::int64_t*>(column_.values)[first_ + row]} * column_.tick;
    } else {
      return span()[row];
    }
  }
  std::optional<T> get(std::size_t row) const {
    return is_null(row) ? std::nullopt : std::optional<T>((*this)[row]);
  }
  std::span<const T> span() const
    requires(!std::is_same_v<T, Text> && !std::is_same_v<T, Time>)
  {
    return {static_cast<const T*>(column_.values) + first_, size_};
  }

 private:
  tenon_column column_;
  std::size_t first_;
  std::size_t size_;
};

/// One side's rows with one key, numbered from 0.
class Group {
 public:
  Group() = default;
  Group(const tenon_column* columns, tenon_side side, std::uint32_t first, std::uint32_t end)
      : columns_(columns), side_(side), first_(first), size_(end - first) {}

  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  template <class T>
  Values<T> operator[](Column<T> column) const {
    if (column.side != side_)
      throw std::logic_error("a column is read from a side that it was not bound to");
    return {columns_[column.binding], first_, size_};
  }

 private:
  friend class Out;
  friend class Pair;
  const tenon_column* columns_ = nullptr;
  std::int32_t side_ = 0;
  std::uint32_t first_ = 0;
  std::uint32_t size_ = 0;
};

class Key {
 public:
  Key(const tenon_column* columns, std::uint32_t group)
      : row_(columns, TENON_KEY, group, group + 1) {}

  /// Of a column bound from `Setup::key`.
  template <class T>
  std::optional<T> operator[](Column<T> column) const {
    return row_[column].get(0);
  }

 private:
  Group row_;
};

/// A candidate pair of a join or band, or a pair of a crossGroup.
class Pair {
 public:
  Pair(const tenon_column* columns, std::uint32_t row) : columns_(columns), row_(row) {}
  /// The pair whose first member is the one row of `a`.
  explicit Pair(const Group& a) : Pair(a.columns_, a.first_) {}

  /// Of any bound column.
  template <class T>
  std::optional<T> operator[](Column<T> column) const {
    return Group(columns_, column.side < 0 ? TENON_LEFT : static_cast<tenon_side>(column.side),
                 row_, row_ + 1)[column]
        .get(0);
  }

 private:
  const tenon_column* columns_;
  std::uint32_t row_;
};

}  // namespace tenon::udf
