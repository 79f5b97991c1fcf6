#pragma once

#include <arrow/array.h>
#include <arrow/table.h>

namespace tenon::bench {

/// The columns k and t.
inline std::shared_ptr<arrow::Table> table_of(std::vector<std::int64_t> keys,
                                              std::vector<std::int64_t> times) {
  const auto column = [](std::vector<std::int64_t>& values) -> std::shared_ptr<arrow::Array> {
    const std::size_t size = values.size();
    return std::make_shared<arrow::Int64Array>(size, arrow::Buffer::FromVector(std::move(values)));
  };
  return arrow::Table::Make(arrow::schema({{"k", arrow::int64()}, {"t", arrow::int64()}}),
                            {column(keys), column(times)});
}

}  // namespace tenon::bench
