// Points in time, and the order of rows within groups, from columns on the device.
#pragma once

#include "kernels/column/keys.hpp"
#include "kernels/sort/sort.hpp"

namespace tenon::kernels {

/// A column whose words are times: floats, or integers of `scale` ticks each.
struct TimeColumn {
  KeyColumn words;
  std::int64_t scale = 1;

  TENON_HOST_DEVICE Int128 time_of(std::uint64_t word) const {
    if (words.build_type != KeyType::signed_integer) return word;
    return Int128{static_cast<std::int64_t>(word ^ std::uint64_t{1} << 63)} * scale;
  }
};

/// A side's times. With none, every row has the same time.
struct TimeColumns {
  Row rows;
  int count = 0;
  TimeColumn first = {};
  /// The end of a span, or else an offset to add.
  TimeColumn second = {};
};

/// Makes the points of a join on time. The build side alone sets the encoding, and its key columns
/// must outlive the encoder.
class PointEncoder {
 public:
  /// `keys` may be empty. Waits for the queue.
  PointEncoder(std::span<const KeyColumn> keys, bool nulls_equal, const TimeColumns& times,
               const TimeMatch& match, Queue queue);

  const KeyEncoder& keys() const { return keys_; }
  const Timeline& line() const { return line_; }
  /// Only queues work.
  template <class Point>
  DeviceArray<Point> encode(std::span<const KeyColumn> keys, const TimeColumns& times,
                            Queue queue) const;

  /// For a `PartnerIndex`: a point for each row, or a span.
  struct Words {
    DeviceArray<std::uint64_t> words;
    Row reversed = 0;  ///< spans that end before they start
  };
  /// Waits for the queue.
  Words encode_words(std::span<const KeyColumn> keys, const TimeColumns& times, SpanKind kind,
                     Queue queue) const;

 private:
  KeyEncoder keys_;
  Timeline line_;
};

/// The stable order of rows by their codes, and then by columns that are words: NaN after the
/// numbers, and nulls last. Waits for the queue, if there are such columns.
template <class Code>
Sorted<Code> sort_groups(DeviceArray<Code> codes, Code domain, std::span<const KeyColumn> sort_by,
                         Queue queue);

}  // namespace tenon::kernels
