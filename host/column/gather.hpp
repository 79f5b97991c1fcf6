#pragma once

#include <span>

#include "host/base/common.hpp"

namespace tenon::detail {

/// Row numbers to copy out. `no_row` gives a null, and a map that has one must be made by `of`.
struct GatherMap {
  std::span<const Row> rows;
  BufferPtr present = nullptr;  ///< a bit for each, if there is padding

  static GatherMap of(std::span<const Row> rows);
};

/// The picked rows of an array of any type, as that type.
ArrayPtr gather(const ArrayPtr& array, const GatherMap& map, Allocator allocator = {});

/// An array's validity bits from its first row on. Null if it has no null.
BufferPtr aligned_validity(const arrow::Array& array);

/// The values themselves, out of any dictionary, run or extension type.
ArrayPtr plain_values(const ArrayPtr& array, Allocator allocator = {});
TypePtr plain_type(const TypePtr& type);

}  // namespace tenon::detail
