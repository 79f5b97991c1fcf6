#pragma once

#include <span>

#include "host/engine/common.hpp"

namespace tenon::detail {

/// Row numbers to copy out. `padded` must be set if any is `no_row`, which gives a null.
struct Picks {
  std::span<const Row> rows;
  bool padded = false;

  static Picks of(std::span<const Row> rows);
};

/// The picked rows of an array of any type, as that type.
ArrayPtr gather(const ArrayPtr& array, Picks picks);

/// The values themselves, out of any dictionary, run or extension type.
ArrayPtr plain_values(const ArrayPtr& array);
TypePtr plain_type(const TypePtr& type);

}  // namespace tenon::detail
