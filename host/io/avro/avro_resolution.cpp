#include "host/io/avro/avro_resolution.hpp"

#include <bit>
#include <charconv>

namespace tenon::detail {
namespace {

using AvroKind = AvroType::Kind;

[[noreturn]] void refuse_value(const std::string& why) { throw Error(ErrorKind::bad_data, why); }

void put_number(std::int64_t value, std::string& out) {
  std::uint64_t zigzag =
      static_cast<std::uint64_t>(value) << 1 ^ static_cast<std::uint64_t>(value >> 63);
  for (; zigzag >= 0x80; zigzag >>= 7) out += static_cast<char>(zigzag | 0x80);
  out += static_cast<char>(zigzag);
}

void put_bytes(std::string_view bytes, std::string& out) {
  put_number(std::ssize(bytes), out);
  out += bytes;
}

template <class Number>
void put_real(Number value, AvroKind kind, std::string& out) {
  const auto put = [&](auto real) {
    out.append(reinterpret_cast<const char*>(&real), sizeof real);
  };
  kind == AvroKind::single ? put(static_cast<float>(value)) : put(static_cast<double>(value));
}

/// False if it is none of the enum's.
bool put_symbol(const std::string& symbol, const AvroType& type, std::string& out) {
  const auto found = std::ranges::find(type.symbols, symbol);
  if (found != type.symbols.end()) put_number(found - type.symbols.begin(), out);
  return found != type.symbols.end();
}

/// A default spells each byte as the code point of that number.
std::optional<std::string> bytes_in(std::string_view text) {
  std::string bytes;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const auto lead = static_cast<std::uint8_t>(text[i]);
    if (lead > 0xC3) return {};
    bytes += static_cast<char>(lead < 0x80 ? lead : lead << 6 | (text[++i] & 0x3F));
  }
  return bytes;
}

bool put_default(const Json& value, const AvroType& type, std::string& out);

bool put_scalar_default(const Json& value, AvroKind kind, std::string& out) {
  if (value.kind != Json::Kind::scalar) return false;
  if (kind == AvroKind::boolean) {
    out += static_cast<char>(value.text == "true");
    return value.text == "true" || value.text == "false";
  }
  if (kind <= AvroKind::long_integer) {
    put_number(value.integer().value_or(0), out);
    return value.integer().has_value();
  }
  double real = 0;
  const bool is_number =
      std::from_chars(value.text.data(), value.text.data() + value.text.size(), real).ec ==
      std::errc{};
  put_real(real, kind, out);
  return is_number;
}

bool put_text_default(const Json& value, const AvroType& type, std::string& out) {
  if (value.kind != Json::Kind::string) return false;
  if (type.kind == AvroKind::enumeration) return put_symbol(value.text, type, out);
  const auto bytes = type.kind == AvroKind::string ? value.text : bytes_in(value.text);
  if (!bytes) return false;
  type.kind == AvroKind::fixed ? void(out += *bytes) : put_bytes(*bytes, out);
  return type.kind != AvroKind::fixed || std::ssize(*bytes) == type.size;
}

bool put_items_default(const Json& value, const AvroType& type, std::string& out) {
  if (value.kind != (type.kind == AvroKind::map ? Json::Kind::object : Json::Kind::array))
    return false;
  for (std::size_t i = 0; i < value.items.size(); ++i) {
    put_number(1, out);
    if (type.kind == AvroKind::map) put_bytes(value.keys[i], out);
    if (!put_default(value.items[i], *type.children[0], out)) return false;
  }
  put_number(0, out);
  return true;
}

bool put_record_default(const Json& value, const AvroType& type, std::string& out) {
  for (std::size_t i = 0; i < type.children.size(); ++i) {
    const auto& [names, usual] = type.fields[i];
    const bool is_given = std::ranges::count(value.keys, names[0]) > 0;
    if (!(is_given || usual) ||
        !put_default(is_given ? value[names[0]] : *usual, *type.children[i], out))
      return false;
  }
  return value.kind == Json::Kind::object;
}

/// False if the value is not of that type.
bool put_default(const Json& value, const AvroType& type, std::string& out) {
  if (type.kind == AvroKind::null) return !value;
  if (type.kind <= AvroKind::real) return put_scalar_default(value, type.kind, out);
  if (type.kind <= AvroKind::enumeration) return put_text_default(value, type, out);
  if (type.kind <= AvroKind::map) return put_items_default(value, type, out);
  if (type.kind == AvroKind::record) return put_record_default(value, type, out);
  for (std::size_t i = 0, size = out.size(); i < type.children.size(); ++i, out.resize(size)) {
    put_number(static_cast<std::int64_t>(i), out);
    if (put_default(value, *type.children[i], out)) return true;
  }
  return false;
}

/// Logical types of different units, or scales, would give the same bytes other values.
bool mean_the_same(const arrow::DataType& written, const arrow::DataType& read) {
  if (arrow::is_decimal(written.id()) && arrow::is_decimal(read.id())) {
    return static_cast<const arrow::DecimalType&>(written).scale() ==
           static_cast<const arrow::DecimalType&>(read).scale();
  }
  return !arrow::is_temporal(written.id()) || !arrow::is_temporal(read.id()) ||
         written.Equals(read);
}

bool can_read(const AvroType& writer, const AvroType& reader) {
  const auto is_bytes = [](AvroKind kind) {
    return kind == AvroKind::bytes || kind == AvroKind::string;
  };
  const bool is_promoted = writer.kind >= AvroKind::integer && writer.kind < reader.kind &&
                           reader.kind <= AvroKind::real;
  return (writer.kind == reader.kind || is_promoted ||
          (is_bytes(writer.kind) && is_bytes(reader.kind))) &&
         (writer.kind != AvroKind::fixed || writer.size == reader.size) &&
         mean_the_same(*writer.arrow, *reader.arrow);
}

/// The first of the writer's kind and name, or else the first that can read it.
std::size_t branch_for(const AvroType& writer, const AvroType& choice) {
  const auto& all = choice.children;
  const auto is_same = [&](const auto& one) {
    return one->kind == writer.kind && one->name == writer.name;
  };
  auto found = std::ranges::find_if(all, is_same);
  if (found == all.end())
    found = std::ranges::find_if(all, [&](const auto& one) { return can_read(writer, *one); });
  if (found == all.end())
    refuse_value("a value of " + writer.arrow->ToString() + " fits no branch of its union");
  return found - all.begin();
}

void resolve_record(AvroBytes& bytes, const AvroType& writer, const AvroType& reader,
                    std::string& out) {
  std::vector<std::string_view> written;
  for (const auto& field : writer.children) {
    written.push_back(bytes.rest());
    bytes.skip(*field);
  }
  const auto& places = static_cast<const arrow::StructType&>(*writer.arrow);
  for (std::size_t i = 0; i < reader.children.size(); ++i) {
    const auto& [names, usual] = reader.fields[i];
    const auto name = std::ranges::find_if(
        names, [&](const std::string& one) { return places.GetFieldIndex(one) >= 0; });
    if (name != names.end()) {
      const int place = places.GetFieldIndex(*name);
      AvroBytes own(written[place]);
      resolve_avro(own, *writer.children[place], *reader.children[i], out);
    } else if (!usual || !put_default(*usual, *reader.children[i], out)) {
      refuse_value("it has no field " + quote(names[0]) + ", and that has no default of its type");
    }
  }
}

void resolve_leaf(AvroBytes& bytes, const AvroType& writer, const AvroType& reader,
                  std::string& out) {
  const bool to_real = reader.kind == AvroKind::single || reader.kind == AvroKind::real;
  if (to_real && writer.kind <= AvroKind::long_integer)
    return put_real(bytes.number(), reader.kind, out);
  if (writer.kind == AvroKind::single) {
    float value = 0;
    bytes.take(sizeof value).copy(reinterpret_cast<char*>(&value), sizeof value);
    return put_real(value, reader.kind, out);
  }
  if (writer.kind == AvroKind::enumeration) {
    const std::string& symbol = writer.symbols[bytes.number_within(0, writer.size)];
    if (put_symbol(symbol, reader, out) || put_symbol(reader.usual_symbol, reader, out)) return;
    refuse_value("its symbol " + quote(symbol) + " is unknown, and the enum has no default");
  }
  const std::string_view rest = bytes.rest();
  bytes.skip(writer);
  out += rest.substr(0, rest.size() - bytes.rest().size());
}

}  // namespace

void resolve_avro(AvroBytes& bytes, const AvroType& writer, const AvroType& reader,
                  std::string& out) {
  if (writer.kind == AvroKind::choice)
    return resolve_avro(
        bytes, *writer.children[bytes.number_within(0, std::ssize(writer.children))], reader, out);
  if (reader.kind == AvroKind::choice) {
    const std::size_t branch = branch_for(writer, reader);
    put_number(static_cast<std::int64_t>(branch), out);
    return resolve_avro(bytes, writer, *reader.children[branch], out);
  }
  if (!can_read(writer, reader))
    refuse_value("a value of " + writer.arrow->ToString() + " cannot be read as " +
                 reader.arrow->ToString());
  if (writer.kind == AvroKind::record) return resolve_record(bytes, writer, reader, out);
  if (writer.kind < AvroKind::array) return resolve_leaf(bytes, writer, reader, out);
  bytes.for_items([&] {
    put_number(1, out);
    if (writer.kind == AvroKind::map) put_bytes(bytes.take(bytes.number()), out);
    resolve_avro(bytes, *writer.children[0], *reader.children[0], out);
  });
  put_number(0, out);
}

}  // namespace tenon::detail
