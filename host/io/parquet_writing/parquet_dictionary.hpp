// Parquet's RLE_DICTIONARY encoding. A join's result repeats one side's values in runs, and goes
// over the other's again and again in one order. Either costs one lookup here.
#pragma once

#include "host/base/memory.hpp"

namespace tenon::detail {

struct ColumnDictionary {
  ArrayPtr values;
  BufferPtr page;  ///< the values, in the plain encoding
  std::vector<Vector<Row>> indices;
  std::size_t retraced = 0;  ///< rows that follow the same value as they first did

  /// Of arrays that have no nulls, of a type that `has_own_pages`, or of indices into one
  /// dictionary of text. There is at least one.
  explicit ColumnDictionary(const arrow::ArrayVector& arrays);

  /// Writes one array's indices, touching at most 5 bytes for each and 64 more. Returns the end.
  std::uint8_t* put_indices(std::uint8_t* out, std::size_t array, unsigned bits) const;
};

}  // namespace tenon::detail
