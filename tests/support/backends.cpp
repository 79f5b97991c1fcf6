#include "tests/support/backends.hpp"

#include <cstdlib>

#include "host/api/joins.hpp"
#include "host/exec/plan/device_rows.hpp"

namespace tenon::test {

void require_gpu() {
  const Devices found = devices();
  if (!found.gpus.empty()) return;
  const char* launcher = std::getenv("TENON_GPU_LAUNCHER");
  if (launcher && *launcher)
    GTEST_FAIL() << "it runs under " << launcher << ", but " << found.why_no_gpu;
  GTEST_SKIP() << "no GPU (" << found.why_no_gpu << "). ctest runs it under gpusim";
}

detail::Limits tiny_limits() {
  return {.batch_rows = 64,
          .batch_bytes = 4096,
          .block_rows = 100,
          .block_bytes = 8192,
          .gpu_probe_rows_least = 200,
          .gpu_probe_rows_most = 300,
          .gpu_probe_bytes = 1 << 16,
          .gpu_window_rows = 500,
          .gpu_staging_bytes = 256,
          .gpu_table_rows = 400,
          .gpu_text_bytes = 3000,
          .gpu_read_rows = 150,
          .gpu_block_rows = 170,
          .cache_partition_rows = 16,
          .loop_rows = 40,
          .string_bytes = 200};
}

DeviceTable on_gpu(const std::shared_ptr<arrow::Table>& table, int gpu) {
  const auto tables = detail::table_backend({}, gpu);
  detail::DeviceRows rows{gpu, table->schema(),
                          detail::unwrap(arrow::TableBatchReader(table).ToRecordBatches())};
  for (detail::BatchPtr& batch : rows.batches) {
    arrow::ArrayVector columns = batch->columns();
    for (detail::ArrayPtr& column : columns) {
      if (!detail::fits_device(column->type())) continue;
      const auto whole = column->data()->Copy();
      whole->length += std::exchange(whole->offset, 0);
      whole->null_count = arrow::kUnknownNullCount;
      column = tables->upload()(arrow::MakeArray(whole))->Slice(column->offset());
    }
    batch = arrow::RecordBatch::Make(table->schema(), batch->num_rows(), std::move(columns));
  }
  return std::move(rows).table();
}

Input OnEachBackend::placed(const Input& input) {
  if (!GetParam().device_tables || detail::Source::of(input)->name() != "a table") return input;
  return on_gpu(scan(input)->to_table());
}

std::shared_ptr<arrow::Table> OnEachBackend::collected(const std::shared_ptr<Rows>& rows) {
  const bool keeps_its_types = detail::device_schema(*rows->schema())->Equals(*rows->schema());
  return (GetParam().device_tables && keeps_its_types ? scan(rows->to_device()) : rows)->to_table();
}

void OnEachBackend::SetUp() {
  if (GetParam() == Device::gpu) require_gpu();
}

std::shared_ptr<Rows> OnEachBackend::rows(const Input& left, const Input& right,
                                          const JoinOptions& options,
                                          const detail::Limits& limits) {
  return detail::join_within(limits, placed(left), placed(right), options, context());
}

}  // namespace tenon::test
