#pragma once

#include "host/backend/common/tables.hpp"
#include "host/io/parquet/parquet_chunk.hpp"

namespace tenon::detail {

/// As `write_pages`, of chunks that are on a GPU. The host adds the pages' headers, and any codec
/// but Snappy. None if the device has no room, or a page would be too large.
std::optional<ColumnChunk> write_pages_on_gpu(const arrow::ArrayVector& chunks,
                                              const parquet::ColumnDescriptor& leaf,
                                              arrow::Compression::type codec_type,
                                              bool avoids_deltas, const TableBackend& tables);

}  // namespace tenon::detail
