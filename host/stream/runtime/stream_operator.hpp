#pragma once

#include "host/stream/runtime/stream_run.hpp"

namespace tenon::detail {

StreamQuery one_join(const StreamInput& left, const StreamInput& right,
                     const StreamOptions& options, const Context& context);

/// If the delivery has an output, the rows go there, and the result is only to be counted.
std::shared_ptr<Rows> stream_rows(const StreamQuery& query, const Delivery& delivery,
                                  const Context& context, bool explains_as_dot = false);

/// See `TopicUse`.
std::shared_ptr<Partitions> open_partitions(const StreamInput& input, const SchemaPtr& known,
                                            bool follows_tombstones, const Context& context);

}  // namespace tenon::detail
