#pragma once

#include "tenon/stream.hpp"

namespace tenon::detail {

/// `tenon::stream` with a delivery. If that has an output, the rows go there, and the result is
/// only to be counted.
std::shared_ptr<Rows> stream_rows(const StreamInput& left, const StreamInput& right,
                                  const StreamOptions& options, const Delivery& delivery,
                                  const Context& context, bool explains_as_dot = false);

}  // namespace tenon::detail
