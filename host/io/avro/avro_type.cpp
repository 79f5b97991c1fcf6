#include "host/io/avro/avro_type.hpp"

#include <map>

#include "host/io/common/file_limits.hpp"
#include "host/io/json/json.hpp"

namespace tenon::detail {
namespace {

using Kind = AvroType::Kind;
using AvroPtr = std::shared_ptr<const AvroType>;

/// As the specification says, one that is unknown or does not fit its type is passed over.
TypePtr logical_type(const Json& schema, const AvroType& plain) {
  using arrow::TimeUnit;
  const std::string name = schema["logicalType"].text;
  if (name == "decimal" && (plain.kind == Kind::bytes || plain.kind == Kind::fixed)) {
    const std::int64_t digits = schema["precision"].integer().value_or(0);
    const std::int64_t scale = schema["scale"].integer().value_or(0);
    if (digits < 1 || digits > 76 || scale < 0 || scale > digits) return plain.arrow;
    return (digits <= 38 ? arrow::decimal128 : arrow::decimal256)(digits, scale);
  }
  const std::map<std::pair<Kind, std::string>, TypePtr> times = {
      {{Kind::integer, "date"}, arrow::date32()},
      {{Kind::integer, "time-millis"}, arrow::time32(TimeUnit::MILLI)},
      {{Kind::long_integer, "time-micros"}, arrow::time64(TimeUnit::MICRO)},
      {{Kind::long_integer, "timestamp-millis"}, arrow::timestamp(TimeUnit::MILLI, "UTC")},
      {{Kind::long_integer, "timestamp-micros"}, arrow::timestamp(TimeUnit::MICRO, "UTC")},
      {{Kind::long_integer, "timestamp-nanos"}, arrow::timestamp(TimeUnit::NANO, "UTC")},
      {{Kind::long_integer, "local-timestamp-millis"}, arrow::timestamp(TimeUnit::MILLI)},
      {{Kind::long_integer, "local-timestamp-micros"}, arrow::timestamp(TimeUnit::MICRO)},
      {{Kind::long_integer, "local-timestamp-nanos"}, arrow::timestamp(TimeUnit::NANO)}};
  const auto found = times.find({plain.kind, name});
  return found == times.end() ? plain.arrow : found->second;
}

class AvroSchemaParser {
 public:
  AvroPtr parse(const Json& schema, const std::string& space, int depth) {
    require_depth(depth / 2);  // a nullable value takes two levels
    if (schema.kind == Json::Kind::string) return named(schema.text, space);
    if (schema.kind == Json::Kind::array) return choice(schema, space, depth);
    const std::string kind = schema["type"].text;
    if (kind == "array" || kind == "map") {
      const AvroPtr items = parse(schema[kind == "map" ? "values" : "items"], space, depth + 1);
      return made(kind == "map"
                      ? AvroType{Kind::map, arrow::map(arrow::utf8(), items->arrow), {items}}
                      : AvroType{Kind::array, arrow::list(items->arrow), {items}});
    }
    if (kind == "record" || kind == "enum" || kind == "fixed")
      return define(schema, kind, space, depth);
    AvroType type = *named(kind, space);
    type.arrow = logical_type(schema, type);
    return std::make_shared<AvroType>(std::move(type));
  }

 private:
  /// A name stands for all its nodes wherever it is used, so a short schema can be vast.
  static AvroPtr made(AvroType type) {
    for (const AvroPtr& child : type.children) require_columns((type.nodes += child->nodes) / 4);
    return std::make_shared<AvroType>(std::move(type));
  }

  AvroPtr named(const std::string& name, const std::string& space) const {
    const std::array spellings = {name, space + '.' + name, '.' + name};
    for (const std::string& full : spellings) {
      const auto found = known_.find(full);
      if (found == known_.end()) continue;
      if (!found->second)
        throw Error(ErrorKind::bad_data,
                    "its type " + quote(name) + " holds itself, which no column can");
      return found->second;
    }
    throw Error(ErrorKind::bad_data, "its schema has an unknown type " + quote(name));
  }

  AvroPtr choice(const Json& schema, const std::string& space, int depth) {
    AvroType type{Kind::choice, nullptr};
    arrow::FieldVector members;
    for (const Json& listed : schema.items) {
      const AvroPtr branch = type.children.emplace_back(parse(listed, space, depth + 1));
      if (branch->kind != Kind::null)
        members.push_back(arrow::field("member" + std::to_string(members.size()), branch->arrow));
    }
    type.is_optional = members.size() <= 1;
    type.arrow = members.empty()    ? arrow::null()
                 : type.is_optional ? members[0]->type()
                                    : arrow::struct_(members);
    return made(std::move(type));
  }

  AvroPtr define(const Json& schema, const std::string& kind, std::string space, int depth) {
    std::string name = schema["name"].text;
    if (schema["namespace"]) space = schema["namespace"].text;
    if (name.find('.') == std::string::npos) name = space + '.' + name;
    space = name.substr(0, name.rfind('.'));
    if (!known_.emplace(name, nullptr).second)
      throw Error(ErrorKind::bad_data, "its schema defines " + quote(name) + " twice");

    AvroType type{Kind::enumeration, arrow::utf8()};
    for (const Json& symbol : schema["symbols"].items) type.symbols.push_back(symbol.text);
    type.size = std::ssize(type.symbols);
    if (kind == "fixed") {
      const std::int64_t size = schema["size"].integer().value_or(0);
      if (size < 1 || size > 1 << 20)
        throw Error(ErrorKind::limit, "a fixed type has from 1 byte to 1 MiB");
      type = {Kind::fixed, arrow::fixed_size_binary(size), {}, size};
      type.arrow = logical_type(schema, type);
    } else if (kind == "record") {
      type.kind = Kind::record;
      arrow::FieldVector fields;
      for (const Json& field : schema.at("fields").items) {
        type.children.push_back(parse(field["type"], space, depth + 1));
        fields.push_back(arrow::field(field["name"].text, type.children.back()->arrow));
        AvroType::Field& own =
            type.fields.emplace_back(std::vector{field["name"].text}, std::nullopt);
        for (const Json& alias : field["aliases"].items) own.names.push_back(alias.text);
        if (std::ranges::count(field.keys, "default") > 0) own.usual = field["default"];
      }
      type.arrow = arrow::struct_(fields);
    }
    type.name = name.substr(name.rfind('.') + 1);
    type.usual_symbol = schema["default"].text;
    return known_[name] = made(std::move(type));
  }

  std::map<std::string, AvroPtr> known_ = {{"null", made({Kind::null, arrow::null()})},
                                           {"boolean", made({Kind::boolean, arrow::boolean()})},
                                           {"int", made({Kind::integer, arrow::int32()})},
                                           {"long", made({Kind::long_integer, arrow::int64()})},
                                           {"float", made({Kind::single, arrow::float32()})},
                                           {"double", made({Kind::real, arrow::float64()})},
                                           {"bytes", made({Kind::bytes, arrow::binary()})},
                                           {"string", made({Kind::string, arrow::utf8()})}};
};

}  // namespace

AvroPtr AvroType::parse(std::string_view json) {
  const Json schema = with_error_context("its schema", [&] { return Json::parse(json); });
  return AvroSchemaParser().parse(schema, "", 0);
}

void AvroBytes::fail() {
  throw Error(ErrorKind::bad_data, "its Avro data is damaged or cut short");
}

std::string_view AvroBytes::take(std::int64_t bytes) {
  if (bytes < 0 || bytes > std::ssize(rest_)) fail();
  return std::exchange(rest_, rest_.substr(bytes)).substr(0, bytes);
}

std::int64_t AvroBytes::number() {
  std::uint64_t zigzag = 0;
  for (int shift = 0; shift < 64; shift += 7) {
    const auto byte = static_cast<std::uint8_t>(take(1)[0]);
    zigzag |= std::uint64_t{byte & 0x7FU} << shift;
    if (byte < 0x80) return static_cast<std::int64_t>(zigzag >> 1 ^ -(zigzag & 1));
  }
  fail();
}

std::int64_t AvroBytes::number_within(std::int64_t least, std::int64_t end) {
  const std::int64_t value = number();
  if (value < least || value >= end) fail();
  return value;
}

std::int32_t AvroBytes::integer() {
  return static_cast<std::int32_t>(number_within(-(std::int64_t{1} << 31), std::int64_t{1} << 31));
}

bool AvroBytes::boolean() {
  const auto byte = static_cast<std::uint8_t>(take(1)[0]);
  if (byte > 1) fail();
  return byte == 1;
}

void AvroBytes::skip(const AvroType& type) {
  switch (type.kind) {
    case Kind::null: break;
    case Kind::boolean: boolean(); break;
    case Kind::integer: integer(); break;
    case Kind::long_integer: number(); break;
    case Kind::single: take(4); break;
    case Kind::real: take(8); break;
    case Kind::bytes:
    case Kind::string: take(number()); break;
    case Kind::fixed: take(type.size); break;
    case Kind::enumeration: number_within(0, type.size); break;
    case Kind::choice: skip(*type.children[number_within(0, std::ssize(type.children))]); break;
    case Kind::record:
      for (const AvroPtr& field : type.children) skip(*field);
      break;
    default:
      for_items([&] {
        if (type.kind == Kind::map) take(number());
        skip(*type.children[0]);
      });
  }
}

}  // namespace tenon::detail
