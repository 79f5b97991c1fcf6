// Reads the pages of a flat column straight into Arrow's buffers. Parquet's own classes find the
// pages and decode their values; what is left out is the generality of Arrow's record reader.
#pragma once

#include <functional>

#include "host/base/limits.hpp"
#include "host/column/merged_dictionary.hpp"
#include "host/io/parquet/parquet_file.hpp"

namespace tenon::detail {

/// Gives a column chunk's next rows: as many as asked for, or at least one where text fills the
/// bytes. If only some rows are `needed`, the others may hold any value.
using NextValues = std::function<ArrayPtr(BlockSize most, const std::vector<Row>* needed)>;

/// Whether the column is flat, and its values are stored just as Arrow stores `type`.
bool is_stored_as(const arrow::DataType& type, const parquet::ColumnDescriptor& leaf);

/// Null unless the chunk is so stored, is a decimal of fixed length, or is text whose pages hold
/// the indices that `type` asks for.
NextValues read_flat_column(const ParquetFile& file, int group, int leaf, const TypePtr& type);

}  // namespace tenon::detail
