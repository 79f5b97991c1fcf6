#pragma once

#include <optional>

#include "tenon/cuda/join.cuh"
#include "tenon/time.hpp"

namespace tenon::cuda {

/// A time column in device memory. A timestamp is its ticks, and distances are plain numbers.
struct Times {
  std::variant<std::span<const std::int32_t>, std::span<const std::uint32_t>,
               std::span<const std::int64_t>, std::span<const std::uint64_t>,
               std::span<const float>, std::span<const double>>
      values;
  /// As for `Keys`. A null or NaN time matches nothing.
  const std::uint8_t* validity = nullptr;
};

/// One side. Both have times of one type, and keys of one type or none.
struct Timed {
  Times times;
  std::optional<Keys> keys = {};
};

struct AsofOptions {
  Direction direction = Direction::backward;
  std::optional<Distance> tolerance = {};
  bool strict = false;
  How how = How::left;  ///< or `inner`
};

struct BandOptions {
  Distance before = 0;
  Distance after = 0;
  How how = How::inner;
  bool keep_order = false;
};

/// `tenon::asof` and `tenon::band`, run as `tenon::cuda::join` is.
Matches asof(const Timed& left, const Timed& right, const AsofOptions& options,
             cudaStream_t stream);
Matches band(const Timed& left, const Timed& right, const BandOptions& options,
             cudaStream_t stream);

}  // namespace tenon::cuda
