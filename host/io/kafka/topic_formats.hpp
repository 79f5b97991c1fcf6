// How a topic's Avro values and keys are read: with a given schema, or with a registry's.
#pragma once

#include <arrow/util/key_value_metadata.h>

#include "host/io/json/message_values.hpp"
#include "host/io/registry/schema_registry.hpp"

namespace tenon::detail {

class TopicFormats {
 public:
  TopicFormats(const Topic& topic, const TopicUse& use);

  /// None if the values are JSON.
  std::optional<ValueFormat> avro;
  /// For the topic's schema. A resumed run reads it, so that its columns stay as they were.
  std::shared_ptr<arrow::KeyValueMetadata> kept;

  TypePtr key_type() const;
  /// From their bytes. A record of one field is that field, and one of several is JSON.
  ArrayPtr keys(const ArrayPtr& bytes);

 private:
  std::string reader_schema(const std::string& part);
  ValueFormat format_for(const std::string& schema);

  Topic topic_;
  TopicUse use_;
  std::shared_ptr<SchemaRegistry> registry_;  // may be null
  std::optional<ValueFormat> avro_keys_;
  bool has_told_of_keys_ = false;
};

}  // namespace tenon::detail
