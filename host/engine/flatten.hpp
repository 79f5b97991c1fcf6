#pragma once

#include "host/engine/common.hpp"
#include "host/engine/limits.hpp"
#include "host/engine/workers.hpp"

namespace tenon::detail {

/// The chunks of a column as one array that `gather` can read. It has their type, except that
/// views, and text too long for 32-bit offsets, become the large form.
ArrayPtr flatten(arrow::ArrayVector chunks, const TypePtr& type, const Workers& workers = {},
                 const Limits& limits = {});

/// The same values over one dictionary, which starts with the distinct values of the first chunk's.
arrow::ArrayVector share_dictionary(arrow::ArrayVector chunks);

}  // namespace tenon::detail
