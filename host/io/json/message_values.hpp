// The values of messages, as rows.
#pragma once

#include <span>

#include "host/base/common.hpp"
#include "tenon/files.hpp"

namespace tenon::detail {

using MessageValues = std::span<const std::string_view>;

struct ValueFormat {
  SchemaPtr schema;
  /// A row for each value. Throws if any is wrong.
  std::function<BatchPtr(MessageValues)> decode;
};

/// A registry's frame is a zero byte, and then four bytes of an id.
inline bool starts_with_schema_id(std::string_view bytes) {
  return bytes.size() >= 5 && bytes[0] == 0;
}
/// Gives the schema that values of an id were written with.
using SchemaOfId = std::function<std::string(std::uint32_t id)>;

/// Without `schema_of`, values have no ids.
ValueFormat avro_values(const std::string& schema_json, const SchemaOfId& schema_of);
/// A field that `schema` lacks is left out if the schema `is_given`, and otherwise wrong.
ValueFormat json_values(const SchemaPtr& schema, bool is_given);
/// From those of the values that are JSON objects. Null if none is.
SchemaPtr guess_json_schema(MessageValues sample, const std::map<std::string, TypePtr>& types);

}  // namespace tenon::detail
