// Writes the pages of a flat column straight from Arrow's buffers. Arrow's column writer spends
// more time on definition levels, statistics and copies than compression takes.
#pragma once

#include <arrow/chunked_array.h>

#include "host/io/parquet/parquet_chunk.hpp"

namespace tenon::detail {

/// For a type that `has_own_pages`, or text as indices. Pages that the codec would not shrink are
/// left uncompressed.
ColumnChunk write_pages(const arrow::ChunkedArray& column, const parquet::ColumnDescriptor& leaf,
                        ColumnEncoding choice, arrow::Compression::type codec_type);

}  // namespace tenon::detail
