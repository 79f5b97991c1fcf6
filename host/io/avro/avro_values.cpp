#include <map>

#include "host/io/avro/avro_decoder.hpp"
#include "host/io/avro/avro_resolution.hpp"
#include "host/io/json/message_values.hpp"

namespace tenon::detail {
namespace {

/// The types that a topic's schema ids name.
class WriterTypes {
 public:
  WriterTypes(const std::string& reader_json, SchemaOfId schema_of)
      : reader(AvroType::parse(reader_json)),
        reader_json_(reader_json),
        schema_of_(std::move(schema_of)) {}

  /// Takes the id, if values have one.
  const AvroType& of(AvroBytes& value) {
    if (!schema_of_) return *reader;
    if (!starts_with_schema_id(value.rest()))
      throw Error(ErrorKind::bad_data, "it does not start with a schema id");
    std::uint32_t id = 0;
    for (const char byte : value.take(5)) id = id << 8 | static_cast<std::uint8_t>(byte);
    std::shared_ptr<const AvroType>& known = known_[id];
    if (!known) {
      const std::string json = schema_of_(id);
      known = json == reader_json_ ? reader : AvroType::parse(json);
    }
    return *known;
  }

  const std::shared_ptr<const AvroType> reader;

 private:
  std::string reader_json_;
  SchemaOfId schema_of_;
  std::map<std::uint32_t, std::shared_ptr<const AvroType>> known_;
};

}  // namespace

ValueFormat avro_values(const std::string& schema_json, const SchemaOfId& schema_of) {
  const auto decoder = std::make_shared<AvroDecoder>(schema_json);
  const Message hint = schema_of
                           ? Message()
                           : advice("If it starts with a schema id, give ") +
                                 option("schema_registry") + " or " + option("has_schema_ids");
  const auto decode =
      [=, types = std::make_shared<WriterTypes>(schema_json, schema_of)](MessageValues values) {
        std::string block;
        for (const std::string_view value : values) {
          AvroBytes bytes(value);
          const AvroType& writer = types->of(bytes);
          AvroBytes whole = bytes;
          whole.skip(writer);
          if (!whole.rest().empty())
            throw Error(ErrorKind::bad_data, "it is longer than its Avro schema says" + hint);
          if (&writer == types->reader.get()) {
            block += bytes.rest();
          } else {
            resolve_avro(bytes, writer, *types->reader, block);
          }
        }
        return decoder->decode(block, std::ssize(values), all_columns(*decoder->schema()));
      };
  return {decoder->schema(), decode};
}

}  // namespace tenon::detail
