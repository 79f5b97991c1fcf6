#pragma once

#include <cstdint>
#include <limits>

namespace tenon::detail {

/// An amount of rows, which is enough once it reaches either number.
struct BlockSize {
  std::int64_t rows;
  std::int64_t bytes;

  bool reaches(BlockSize wanted) const { return rows >= wanted.rows || bytes >= wanted.bytes; }
};

/// Every size at which work is cut or refused. Tests shrink them, so that small inputs cross them.
struct Limits {
  /// A batch that one worker takes from decoding to gathering while it is in cache.
  std::int64_t batch_rows = 1 << 15;
  std::int64_t batch_bytes = 16 << 20;
  /// Smaller batches are worth putting together.
  BlockSize least_batch() const { return {batch_rows / 8 + 1, batch_bytes / 8 + 1}; }

  /// A block that one worker encodes: a Parquet row group.
  std::int64_t block_rows = 1 << 18;
  std::int64_t block_bytes = 64 << 20;

  /// A GPU probe merges with the whole index, so it is about as long, within these bounds.
  std::int64_t gpu_probe_rows_least = 1 << 20;
  std::int64_t gpu_probe_rows_most = 1 << 23;
  std::int64_t gpu_probe_bytes = 256 << 20;
  /// Pairs that the GPU expands at once.
  std::int64_t gpu_window_rows = 1 << 20;
  /// One of a stream's two pinned buffers.
  std::int64_t gpu_staging_bytes = 2 << 20;

  /// Rows of the CPU index that are built together, in cache.
  std::int64_t partition_rows = 1 << 14;
  /// One worker's share of a parallel loop. A multiple of 8, so that no two share a bitmap byte.
  std::int64_t loop_rows = 1 << 16;

  std::int64_t build_rows = std::numeric_limits<std::int32_t>::max();
  /// Text past this size gets 64-bit offsets.
  std::int64_t string_bytes = std::numeric_limits<std::int32_t>::max();
};

}  // namespace tenon::detail
