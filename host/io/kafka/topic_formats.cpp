#include "host/io/kafka/topic_formats.hpp"

#include "host/column/gather.hpp"
#include "host/column/text.hpp"

namespace tenon::detail {

TopicFormats::TopicFormats(const Topic& topic, const TopicUse& use)
    : kept(std::make_shared<arrow::KeyValueMetadata>()), topic_(topic), use_(use) {
  if (!topic.schema_registry.empty())
    registry_ = std::make_shared<SchemaRegistry>(topic, use.notify, use.stop);
  const std::string values =
      !topic.avro_schema.empty() || topic.columns ? topic.avro_schema : reader_schema("value");
  if (!values.empty()) avro = format_for(values);
  if (const std::string keys = reader_schema("key"); !keys.empty()) avro_keys_ = format_for(keys);
}

std::string TopicFormats::reader_schema(const std::string& part) {
  if (!registry_) return "";
  const std::string name = "tenon.avro." + part;
  const auto saved = use_.known_schema ? use_.known_schema->metadata() : nullptr;
  std::string schema = saved && saved->Contains(name)
                           ? unwrap(saved->Get(name))
                           : registry_->latest(parts_of(topic_).second + '-' + part);
  kept->Append(name, schema);
  return schema;
}

ValueFormat TopicFormats::format_for(const std::string& schema) {
  SchemaOfId schema_of;
  if (registry_) {
    schema_of = std::bind_front(&SchemaRegistry::schema_of, registry_);
  } else if (topic_.has_schema_ids) {
    schema_of = [schema, address = topic_.address, notify = use_.notify,
                 ids = 0](std::uint32_t id) mutable {
      if (++ids == 2) {
        notify(address + " has a second schema id, " + std::to_string(id) +
               ", which is read with the given schema too. If the two differ, values come out "
               "wrong: give --schema-registry");
      }
      return schema;
    };
  }
  return with_error_context("cannot use the Avro schema of " + topic_.address,
                            [&] { return avro_values(schema, schema_of); });
}

TypePtr TopicFormats::key_type() const {
  if (topic_.types.contains("_key")) return topic_.types.at("_key");
  return avro_keys_ && avro_keys_->schema->num_fields() == 1 ? avro_keys_->schema->field(0)->type()
                                                             : arrow::utf8();
}

ArrayPtr TopicFormats::keys(const ArrayPtr& bytes) {
  const TypePtr type = key_type();
  if (!avro_keys_ && type->id() == arrow::Type::BINARY) return bytes;
  std::vector<std::string_view> present;
  std::vector<Row> places;
  for (const std::optional<std::string_view> key : static_cast<const arrow::BinaryArray&>(*bytes)) {
    places.push_back(key ? present.size() : no_row);
    if (key) present.push_back(*key);
  }
  if (avro_keys_) {
    const BatchPtr rows = avro_keys_->decode(present);
    const ArrayPtr values =
        rows->num_columns() == 1 ? rows->column(0) : to_json(unwrap(rows->ToStructArray()));
    return cast(gather(values, GatherMap::of(places)), type);
  }
  if (std::ranges::any_of(present, starts_with_schema_id) &&
      !std::exchange(has_told_of_keys_, true)) {
    use_.notify(topic_.address +
                " has keys that start with a schema id, and they are read as text. "
                "--schema-registry decodes them, if it has the subject " +
                quote(parts_of(topic_).second + "-key"));
  }
  return cast(cast(bytes, arrow::utf8()), type);
}

}  // namespace tenon::detail
