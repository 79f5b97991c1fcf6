#include "host/io/common/streaming.hpp"

#include <arrow/builder.h>

#include "host/column/gather.hpp"
#include "host/column/type_family.hpp"

namespace tenon::detail {
namespace {

/// `time_at` gives an optional number for each row.
ArrayPtr message_times_from(std::int64_t rows, const auto& time_at) {
  arrow::Int64Builder times;
  for (std::int64_t row = 0; row < rows; ++row) check(times.AppendOrNull(time_at(row)));
  return unwrap(times.Finish());
}

}  // namespace

ArrayPtr as_message_times(const ArrayPtr& column) {
  if (plain_type(column->type())->id() != arrow::Type::TIMESTAMP) return nullptr;
  const arrow::TimestampArray ticks(plain_values(column)->data());
  const std::int64_t tick = nanoseconds_per_tick(*ticks.type());
  return message_times_from(ticks.length(), [&](std::int64_t row) {
    const auto time = kernels::Int128{ticks.Value(row)} * tick / 1'000'000;
    const auto word = static_cast<std::int64_t>(time);
    return ticks.IsValid(row) && word == time ? std::optional(word) : std::nullopt;
  });
}

ArrayPtr latest_message_times(const arrow::RecordBatch& rows, int first) {
  std::vector<const arrow::Int64Array*> columns;
  for (int i = first; i < rows.num_columns(); ++i) {
    if (rows.column_name(i) == message_time_name)
      columns.push_back(static_cast<const arrow::Int64Array*>(rows.columns()[i].get()));
  }
  return message_times_from(rows.num_rows(), [&](std::int64_t row) {
    std::optional<std::int64_t> latest;
    for (const arrow::Int64Array* times : columns) latest = std::max(latest, (*times)[row]);
    return latest;
  });
}

}  // namespace tenon::detail
