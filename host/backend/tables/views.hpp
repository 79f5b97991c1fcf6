// Arrow arrays on the device, as the columns that kernels read. The arrays must outlive them.
#pragma once

#include "host/backend/common/tables.hpp"
#include "kernels/column/flat_values.hpp"
#include "kernels/column/points.hpp"

namespace tenon::detail {

/// Of a dictionary array, its indices.
kernels::Column column_of(const arrow::ArrayData& array);
/// Of numbers of 4 or 8 bytes, text, or text as indices.
kernels::FlatValues flat_values_of(const arrow::ArrayData& array);
/// Of a `RowMap`.
std::span<const Row> rows_of(const ArrayPtr& map);

/// To be compared with values of the plain type `build`.
kernels::KeyColumn key_of(const ArrayPtr& array, const TypePtr& build);
std::vector<kernels::KeyColumn> keys_of(const arrow::ArrayVector& keys,
                                        const arrow::ArrayVector& build);

/// Refuses a build key that its own type does not allow.
void require_valid_keys(const kernels::KeyEncoder& encoder, const arrow::ArrayVector& build);

/// Makes points, or spans, in the terms of a build side. It refuses a time that the unit cannot
/// hold, and may wait for the queue to tell.
class ColumnPoints {
 public:
  ColumnPoints(const MatchColumns& build, bool nulls_equal, const TimeCondition& time,
               kernels::Queue queue);

  const Timeline& line() const { return encoder_.line(); }
  template <class Point>
  kernels::DeviceArray<Point> encode(const MatchColumns& rows, kernels::Queue queue) const {
    return encoder_.encode<Point>(keys_of(rows.keys, keys_), times_of(rows, queue), queue);
  }
  kernels::PointEncoder::Words encode_words(const MatchColumns& rows, kernels::SpanKind kind,
                                            kernels::Queue queue) const {
    return encoder_.encode_words(keys_of(rows.keys, keys_), times_of(rows, queue), kind, queue);
  }

 private:
  kernels::TimeColumns times_of(const MatchColumns& rows, kernels::Queue queue) const;

  arrow::ArrayVector keys_;  // the encoder reads them
  kernels::TimeUnit unit_;
  kernels::PointEncoder encoder_;
};

}  // namespace tenon::detail
