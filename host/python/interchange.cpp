#include "host/python/interchange.hpp"

#include <arrow/c/bridge.h>

#include "host/python/waiting.hpp"

namespace tenon::python {
namespace {

using detail::check;
using detail::unwrap;

template <class Struct>
constexpr const char* capsule_name = std::is_same_v<Struct, ArrowSchema>  ? "arrow_schema"
                                     : std::is_same_v<Struct, ArrowArray> ? "arrow_array"
                                                                          : "arrow_array_stream";

template <class Struct>
Struct* inside(nanobind::handle capsule) {
  void* const pointer = PyCapsule_GetPointer(capsule.ptr(), capsule_name<Struct>);
  if (!pointer) throw nanobind::python_error();
  return static_cast<Struct*>(pointer);
}

template <class Value>
Value imported(arrow::Result<Value> result) {
  detail::require_call(!result.status().IsInvalid(),
                       "an input is no table of Arrow's types: " + result.status().message());
  return unwrap(std::move(result));
}

/// A consumer moves the struct out, and leaves it marked as released.
template <class Struct>
nanobind::capsule empty_capsule() {
  return {new Struct{}, capsule_name<Struct>, [](void* pointer) noexcept {
            const std::unique_ptr<Struct> own(static_cast<Struct*>(pointer));
            if (own->release) own->release(own.get());
          }};
}

}  // namespace

Input import_stream(nanobind::handle capsule, bool whole) {
  auto* const stream = inside<ArrowArrayStream>(capsule);
  const std::stop_source stop;
  return interruptibly(stop, [&]() -> Input {
    const auto reader = imported(arrow::ImportRecordBatchReader(stream));
    if (!whole) return reader;
    detail::Batches batches;
    while (detail::BatchPtr batch = stop.stop_requested() ? nullptr : unwrap(reader->Next()))
      batches.push_back(std::move(batch));
    return unwrap(arrow::Table::FromRecordBatches(reader->schema(), batches));
  });
}

Input import_batch(nanobind::handle schema_capsule, nanobind::handle array_capsule) {
  const auto batch = imported(arrow::ImportRecordBatch(inside<ArrowArray>(array_capsule),
                                                       inside<ArrowSchema>(schema_capsule)));
  return unwrap(arrow::Table::FromRecordBatches({batch}));
}

detail::SchemaPtr import_schema(nanobind::handle capsule) {
  return unwrap(arrow::ImportSchema(inside<ArrowSchema>(capsule)));
}

nanobind::capsule export_table(std::shared_ptr<arrow::Table> table) {
  nanobind::capsule capsule = empty_capsule<ArrowArrayStream>();
  check(arrow::ExportRecordBatchReader(std::make_shared<arrow::TableBatchReader>(std::move(table)),
                                       inside<ArrowArrayStream>(capsule)));
  return capsule;
}

nanobind::capsule export_schema(const arrow::Schema& schema) {
  nanobind::capsule capsule = empty_capsule<ArrowSchema>();
  check(arrow::ExportSchema(schema, inside<ArrowSchema>(capsule)));
  return capsule;
}

}  // namespace tenon::python
