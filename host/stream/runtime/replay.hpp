#pragma once

#include "host/io/common/streaming.hpp"

namespace tenon::detail {

/// An input that is replayed: one partition, whose offsets are row numbers.
std::unique_ptr<Partitions> replayed(const Input& input);

}  // namespace tenon::detail
