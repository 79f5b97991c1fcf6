// Whole record batches: their columns by name or number, and their rows by number.
#pragma once

#include <array>
#include <span>

#include "host/column/filters.hpp"

namespace tenon::detail {

/// Indices of top-level columns, ascending.
using ColumnList = std::vector<int>;

ColumnList all_columns(const arrow::Schema& schema);
SchemaPtr schema_of_columns(const arrow::Schema& schema, const ColumnList& columns);

std::uint64_t rows_in(const Batches& batches);
/// The same rows, in two halves.
std::array<Batches, 2> halves_of(const Batches& batches);
/// A batch with a length and no columns.
BatchPtr counted_rows(std::uint64_t rows);
/// An `int64` column that counts up from `first`.
ArrayPtr row_numbers(std::int64_t rows, std::int64_t first = 0);

/// Appends a column.
BatchPtr with_column(const arrow::RecordBatch& batch, const std::string& name,
                     const ArrayPtr& values);
/// The batch's columns under the schema's names.
BatchPtr with_schema(const arrow::RecordBatch& batch, const SchemaPtr& schema);
/// The columns that `schema` names, in its types.
BatchPtr select_columns(const arrow::RecordBatch& batch, const SchemaPtr& schema);
/// Gathers rows. `no_row` gives nulls.
BatchPtr take_rows(const arrow::RecordBatch& batch, std::span<const Row> rows);
/// Concatenates one or more batches. Text columns may become large text, as in `flatten`.
BatchPtr concatenate(const Batches& batches);

}  // namespace tenon::detail
