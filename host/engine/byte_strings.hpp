#pragma once

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "host/engine/memory.hpp"

namespace tenon::detail {

/// Reads any binary or fixed-width array as byte strings.
class ByteStrings {
 public:
  explicit ByteStrings(const arrow::Array& array) {
    const arrow::ArrayData& data = *array.data();
    if (arrow::is_fixed_width(array.type_id())) {
      width_ = array.type()->byte_width();
      bytes_ = data.GetValues<char>(1, data.offset * array.type()->byte_width());
      return;
    }
    bytes_ = data.GetValues<char>(2, 0);
    if (arrow::is_binary_like(array.type_id())) {
      offsets_ = data.GetValues<std::int32_t>(1);
    } else {
      large_offsets_ = data.GetValues<std::int64_t>(1);
    }
  }

  std::string_view operator[](std::size_t row) const {
    if (offsets_) return {bytes_ + offsets_[row], bytes_ + offsets_[row + 1]};
    if (large_offsets_) return {bytes_ + large_offsets_[row], bytes_ + large_offsets_[row + 1]};
    return {bytes_ + row * width_, width_};
  }

  void prefetch_bounds(std::size_t row) const {
    if (offsets_) prefetch(offsets_ + row);
    if (large_offsets_) prefetch(large_offsets_ + row);
  }

 private:
  const char* bytes_ = nullptr;
  const std::int32_t* offsets_ = nullptr;
  const std::int64_t* large_offsets_ = nullptr;
  std::size_t width_ = 0;
};

}  // namespace tenon::detail
