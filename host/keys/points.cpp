#include "host/keys/points.hpp"

#include <cmath>
#include <mutex>

#include "host/column/gather.hpp"
#include "host/column/type_family.hpp"
#include "host/keys/key_values.hpp"

namespace tenon::detail {
namespace {

ArrayPtr ordered_words(const ArrayPtr& column, Allocator allocator) {
  // A float's key is its canonical bits, and is null for an integer that no double holds.
  const ArrayPtr doubles = key_values(column, arrow::float64(), Workers(allocator));
  if (doubles->null_count() != column->null_count()) throw inexact_time();
  const auto* values = doubles->data()->GetValues<std::uint64_t>(1);
  const Vector<std::uint64_t> words(column->length(), allocator);
  const BufferPtr valid = allocate(arrow::bit_util::BytesForBits(column->length()));
  std::fill_n(valid->mutable_data(), valid->size(), 0);
  for (std::int64_t row = 0; row < column->length(); ++row) {
    const auto value = std::bit_cast<double>(values[row]);
    words[row] = kernels::ordered_word(value);
    arrow::bit_util::SetBitTo(valid->mutable_data(), row,
                              doubles->IsValid(row) && !std::isnan(value));
  }
  return std::make_shared<arrow::UInt64Array>(column->length(), words.buffer(), valid);
}

}  // namespace

Error inexact_time() {
  return {ErrorKind::bad_data,
          "an integer time is too large to be compared exactly with floats. Convert one of the two "
          "columns"};
}

bool is_time(const TypePtr& type) {
  const Family family = family_of(type);
  return family != Family::boolean && family != Family::decimal && family != Family::interval &&
         family != Family::bytes && family != Family::nested;
}

kernels::TimeUnit unit_of(const arrow::DataTypeVector& types) {
  kernels::TimeUnit unit;
  for (const TypePtr& given : types) {
    const TypePtr type = plain_type(given);
    unit.floating |= arrow::is_floating(type->id());
    if (type->id() == arrow::Type::NA || arrow::is_numeric(type->id())) continue;
    const std::int64_t tick = nanoseconds_per_tick(*type);
    unit.nanoseconds = unit.nanoseconds == 0 ? tick : std::min(unit.nanoseconds, tick);
  }
  return unit;
}

Times::Times(const ArrayPtr& column, kernels::TimeUnit unit, Allocator allocator)
    : column_(plain_values(column, allocator)) {
  const ArrayPtr& plain = column_;
  array_ = unit.floating ? ordered_words(plain, allocator)
                         : key_values(plain, plain->type(), Workers(allocator));
  words_ = {array_->data()->GetValues<std::int64_t>(1), static_cast<std::size_t>(array_->length())};
  validity_ = array_->null_count() > 0 ? array_->null_bitmap_data() : nullptr;
  is_unsigned_ = unit.floating || plain->type_id() == arrow::Type::UINT64;
  if (unit.nanoseconds != 0) scale_ = nanoseconds_per_tick(*plain->type()) / unit.nanoseconds;
}

kernels::TimeExtremes Times::extremes(const Workers& workers) const {
  kernels::TimeExtremes all;
  std::mutex mutex;
  workers.for_ranges(size(), [&](std::size_t begin, std::size_t end) {
    kernels::TimeExtremes part;
    for (std::size_t row = begin; row < end; ++row) {
      if (valid(row)) part.add({(*this)[row], (*this)[row]});
    }
    const std::scoped_lock lock(mutex);
    all.add(part);
  });
  return all;
}

Points join_points(const Timeline& line, std::span<const std::uint64_t> keys,
                   std::span<const Times> times, const Workers& workers) {
  const auto points = [&](std::size_t rows, const auto& time_of) {
    return make_points(line, rows, workers, [=]<class Point>(std::size_t row, Point) {
      const std::uint64_t key = keys.empty() ? 0 : keys[row];
      const kernels::Time time = time_of(row);
      return key != no_code && time.is_known() ? line.point<Point>(key, time.ticks)
                                               : line.nowhere<Point>();
    });
  };
  if (times.empty()) return points(keys.size(), [](std::size_t) { return kernels::Time{}; });
  if (times.size() == 1) {
    return points(times[0].size(), [own = times[0]](std::size_t row) {
      return kernels::Time{own[row], !own.valid(row)};
    });
  }
  return points(times[0].size(), [&](std::size_t row) {
    return times[0].at(row).plus(times[1].at(row), line.match.floating);
  });
}

Points join_spans(const Timeline& line, std::span<const std::uint64_t> keys,
                  std::span<const Times> times, kernels::SpanKind kind, const Workers& workers,
                  std::atomic<std::uint64_t>& reversed) {
  return kernels::with_point_type(line, [&]<class Point>(Point) {
    using Span = kernels::Span<Point>;
    Points words(times[0].size() * sizeof(Span) / sizeof(std::uint64_t), workers.allocator());
    workers.for_ranges(times[0].size(), [&](std::size_t begin, std::size_t end) {
      auto* const spans = reinterpret_cast<Span*>(words.data());
      // NOLINTBEGIN(performance-unnecessary-copy-initialization): stores cannot alias a copy
      const Times starts = times.front();
      const Times ends = times.back();
      const Timeline own = line;
      // NOLINTEND(performance-unnecessary-copy-initialization)
      std::uint64_t count = 0;
      for (std::size_t row = begin; row < end; ++row) {
        const std::uint64_t key = keys.empty() ? 0 : keys[row];
        count += ends_before_start(kind, starts.at(row), ends.at(row));
        spans[row] = key == no_code
                         ? Span{own.nowhere<Point>(), own.nowhere<Point>()}
                         : kernels::span_of<Point>(own, key, kind, starts.at(row), ends.at(row));
      }
      reversed += count;
    });
    return words;
  });
}

}  // namespace tenon::detail
