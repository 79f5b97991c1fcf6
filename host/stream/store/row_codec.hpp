// One row of any columns as bytes, for the value of an entry.
#pragma once

#include <arrow/array/builder_base.h>

#include "host/column/byte_strings.hpp"

namespace tenon::detail {

/// How a column's values are written.
enum class ValueForm : std::uint8_t {
  bit,
  fixed,
  bytes,
  ipc,  ///< each as an Arrow stream of one row: slow and large, but it holds any type
};

class RowEncoder {
 public:
  explicit RowEncoder(const arrow::ArrayVector& columns);

  void append(std::int64_t row, std::string& bytes) const;

 private:
  struct Column {
    ValueForm form;
    ArrayPtr values;
    std::optional<ByteStrings> bytes;
  };
  std::vector<Column> columns_;
};

class RowDecoder {
 public:
  explicit RowDecoder(const arrow::DataTypeVector& types);

  /// Returns the row's number.
  Row add(std::string_view bytes);
  Row rows() const { return rows_; }
  std::int64_t bytes() const { return bytes_; }
  /// The rows since the last call. Views come in the form that `flatten` gives them.
  arrow::ArrayVector finish();

 private:
  struct Column {
    TypePtr type;
    ValueForm form;
    std::unique_ptr<arrow::ArrayBuilder> builder = nullptr;
    arrow::ArrayVector rows = {};  // in place of a builder
  };
  std::vector<Column> columns_;
  Row rows_ = 0;
  std::int64_t bytes_ = 0;
};

}  // namespace tenon::detail
