// Makes the points of a join on time (see kernels/portable/timeline.hpp) from Arrow columns.
#pragma once

#include <atomic>
#include <optional>

#include "host/keys/key_encoder.hpp"
#include "kernels/portable/spans.hpp"
#include "kernels/portable/time_options.hpp"

namespace tenon::detail {

using kernels::Timeline;

struct TimeCondition {
  kernels::TimeUnit unit;
  kernels::TimeMatch match;
};

/// For an integer time that no double holds, where the unit is floating.
Error inexact_time();

/// Whether values of the type can be put in order as times.
bool is_time(const TypePtr& type);
/// For such types that are comparable.
kernels::TimeUnit unit_of(const arrow::DataTypeVector& types);

/// A column's times as exact integers in one unit, or as the ordered words of doubles.
class Times {
 public:
  Times(const ArrayPtr& column, kernels::TimeUnit unit, Allocator allocator = {});

  std::size_t size() const { return words_.size(); }
  /// Null and NaN are not.
  bool valid(std::size_t row) const {
    return !validity_ || arrow::bit_util::GetBit(validity_, array_->offset() + row);
  }
  kernels::Int128 operator[](std::size_t row) const {
    const std::int64_t word = words_[row];
    return is_unsigned_ ? kernels::Int128{static_cast<std::uint64_t>(word)}
                        : kernels::Int128{word} * scale_;
  }
  kernels::Time at(std::size_t row) const {
    if (valid(row)) return {(*this)[row]};
    const bool is_null = column_->IsNull(static_cast<std::int64_t>(row));
    return {(*this)[row], is_null, !is_null};
  }
  /// Of the valid times.
  kernels::TimeExtremes extremes(const Workers& workers) const;

 private:
  ArrayPtr column_;
  ArrayPtr array_;
  std::span<const std::int64_t> words_;
  const std::uint8_t* validity_;
  bool is_unsigned_;
  std::int64_t scale_ = 1;
};

/// A point or a span a row. A point is one word, or two if the timeline is wide.
using Points = Vector<std::uint64_t>;

template <class Point>
std::span<const Point> points_in(std::span<const std::uint64_t> words) {
  return {reinterpret_cast<const Point*>(words.data()), words.size_bytes() / sizeof(Point)};
}

/// Makes `rows` points, where `point(row, Point{})` gives each.
template <class Make>
Points make_points(const Timeline& line, std::size_t rows, const Workers& workers, Make point) {
  return kernels::with_point_type(line, [&]<class Point>(Point type) {
    Points words(rows * sizeof(Point) / sizeof(std::uint64_t), workers.allocator());
    workers.for_ranges(rows, [&](std::size_t begin, std::size_t end) {
      auto* points = reinterpret_cast<Point*>(words.data());
      const Make local = point;  // NOLINT(performance-*): stores cannot alias a copy
      for (std::size_t row = begin; row < end; ++row) points[row] = local(row, type);
    });
    return words;
  });
}

/// The points of a join. `keys` are dense codes, or empty where there is no key. A row's time is
/// the sum of its `times`, which are none, one, or one and an offset.
Points join_points(const Timeline& line, std::span<const std::uint64_t> keys,
                   std::span<const Times> times, const Workers& workers);
/// Likewise, from one time or two. Adds the spans that end before they start to `reversed`.
Points join_spans(const Timeline& line, std::span<const std::uint64_t> keys,
                  std::span<const Times> times, kernels::SpanKind kind, const Workers& workers,
                  std::atomic<std::uint64_t>& reversed);

}  // namespace tenon::detail
