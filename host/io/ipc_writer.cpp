#include <arrow/ipc/writer.h>

#include "host/engine/flatten.hpp"
#include "host/io/writers.hpp"

namespace tenon::detail {
namespace {

class IpcWriter final : public Writer {
 public:
  IpcWriter(Output& out, const SchemaPtr& schema, bool as_stream)
      : as_stream_(as_stream), last_dictionaries_(schema->num_fields()) {
    auto options = arrow::ipc::IpcWriteOptions::Defaults();
    options.use_threads = false;
    options.emit_dictionary_deltas = !as_stream;
    writer_ = unwrap(as_stream ? arrow::ipc::MakeStreamWriter(&out, schema, options)
                               : arrow::ipc::MakeFileWriter(&out, schema, options));
  }

  Commit encode(Batches block) override {
    return [this, block = std::move(block)] {
      for (const BatchPtr& batch : block) {
        check(writer_->WriteRecordBatch(as_stream_ ? *batch : *extend_dictionaries(batch)));
      }
    };
  }

  void finish() override { check(writer_->Close()); }

 private:
  /// A file may add to a column's dictionary but not replace it, as each Parquet row group does.
  BatchPtr extend_dictionaries(BatchPtr batch) {
    for (int i = 0; i < batch->num_columns(); ++i) {
      ArrayPtr column = batch->column(i);
      if (column->type_id() != arrow::Type::DICTIONARY) continue;
      ArrayPtr& last = last_dictionaries_[i];
      if (!last) last = unwrap(arrow::MakeEmptyArray(column->type()));
      column = about("column " + quote(batch->column_name(i)),
                     [&] { return share_dictionary({last, column}).back(); });
      last = column->Slice(0, 0);
      batch = unwrap(batch->SetColumn(i, batch->schema()->field(i), column));
    }
    return batch;
  }

  bool as_stream_;
  arrow::ArrayVector last_dictionaries_;
  std::shared_ptr<arrow::ipc::RecordBatchWriter> writer_;
};

}  // namespace

std::unique_ptr<Writer> ipc_writer(Output& out, const SchemaPtr& schema, bool as_stream) {
  return std::make_unique<IpcWriter>(out, schema, as_stream);
}

}  // namespace tenon::detail
