// The Arrow PyCapsule interface. Only C structs cross, so the other side may be any Arrow.
#pragma once

#include <arrow/c/abi.h>
#include <nanobind/nanobind.h>

#include "host/base/common.hpp"
#include "tenon/input.hpp"

namespace tenon::python {

struct Table {
  std::shared_ptr<arrow::Table> rows;
};

template <class Struct>
constexpr const char* capsule_name =
    std::is_same_v<Struct, ArrowSchema>        ? "arrow_schema"
    : std::is_same_v<Struct, ArrowArray>       ? "arrow_array"
    : std::is_same_v<Struct, ArrowArrayStream> ? "arrow_array_stream"
    : std::is_same_v<Struct, ArrowDeviceArray> ? "arrow_device_array"
                                               : "arrow_device_array_stream";

template <class Struct>
Struct* inside(nanobind::handle capsule) {
  void* const pointer = PyCapsule_GetPointer(capsule.ptr(), capsule_name<Struct>);
  if (!pointer) throw nanobind::python_error();
  return static_cast<Struct*>(pointer);
}

/// A consumer moves the struct out, and leaves it marked as released.
template <class Struct>
nanobind::capsule empty_capsule() {
  return {new Struct{}, capsule_name<Struct>, [](void* pointer) noexcept {
            const std::unique_ptr<Struct> own(static_cast<Struct*>(pointer));
            if constexpr (std::is_same_v<Struct, ArrowDeviceArray>) {
              if (own->array.release) own->array.release(&own->array);
            } else if (own->release) {
              own->release(own.get());
            }
          }};
}

template <class Value>
Value imported(arrow::Result<Value> result) {
  detail::require_call(!result.status().IsInvalid(),
                       "an input is no table of Arrow's types: " + result.status().message());
  return detail::unwrap(std::move(result));
}

/// Takes over a stream's capsule. With `whole`, its batches are taken now, and serve many calls.
Input import_stream(nanobind::handle capsule, bool whole);
Input import_batch(nanobind::handle schema_capsule, nanobind::handle array_capsule);
detail::SchemaPtr import_schema(nanobind::handle capsule);

nanobind::capsule export_table(std::shared_ptr<arrow::Table> table);
nanobind::capsule export_schema(const arrow::Schema& schema);

}  // namespace tenon::python
