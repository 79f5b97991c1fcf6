#pragma once

#include "host/ops/side.hpp"

namespace tenon::detail {

/// Fails, showing the first key that comes again, if `rows` hold a non-null key twice.
void require_unique_keys(const Side& side, const Columns& rows, bool keys_as_text, Run& run);

}  // namespace tenon::detail
