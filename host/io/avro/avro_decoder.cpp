#include "host/io/avro/avro_decoder.hpp"

#include <arrow/builder.h>
#include <arrow/util/decimal.h>
#include <avro.h>

namespace tenon::detail {
namespace {

void check_avro(int code) {
  if (code != 0)
    throw Error(ErrorKind::bad_data,
                std::string("its Avro data cannot be read: ") + avro_strerror());
}

/// Calls one of the value's getters.
template <class T>
T got(const avro_value_t& value,
      int (*avro_value_iface::*getter)(const avro_value_iface_t*, const void*, T*)) {
  T result{};
  check_avro((value.iface->*getter)(value.iface, value.self, &result));
  return result;
}

avro_value_t child_of(const avro_value_t& value, std::size_t index, const char** key = nullptr) {
  avro_value_t child{};
  check_avro(value.iface->get_by_index(value.iface, value.self, index, &child, key));
  return child;
}

template <class... Types, class Number>
arrow::Status append_number(arrow::ArrayBuilder& builder, arrow::Type::type id, Number number) {
  arrow::Status status;
  static_cast<void>(
      ((id == Types::type_id &&
        (status = static_cast<arrow::NumericBuilder<Types>&>(builder).Append(number), true)) ||
       ...));
  return status;
}

arrow::Status append_bytes(const AvroType& type, const avro_value_t& value,
                           arrow::ArrayBuilder& builder) {
  const void* start = nullptr;
  std::size_t size = 0;
  const bool fixed = type.kind == AvroType::Kind::fixed;
  check_avro((fixed ? value.iface->get_fixed : value.iface->get_bytes)(value.iface, value.self,
                                                                       &start, &size));
  const auto* bytes = static_cast<const std::uint8_t*>(start);
  const auto length = static_cast<std::int32_t>(size);
  switch (type.arrow->id()) {
    case arrow::Type::DECIMAL128:
      return static_cast<arrow::Decimal128Builder&>(builder).Append(
          unwrap(arrow::Decimal128::FromBigEndian(bytes, length)));
    case arrow::Type::DECIMAL256:
      return static_cast<arrow::Decimal256Builder&>(builder).Append(
          unwrap(arrow::Decimal256::FromBigEndian(bytes, length)));
    case arrow::Type::BINARY:
      return static_cast<arrow::BinaryBuilder&>(builder).Append(bytes, length);
    default: return static_cast<arrow::FixedSizeBinaryBuilder&>(builder).Append(bytes);
  }
}

arrow::Status append_value(const AvroType& type, const avro_value_t& value,
                           arrow::ArrayBuilder& builder);

arrow::Status append_choice(const AvroType& type, const avro_value_t& value,
                            arrow::ArrayBuilder& builder) {
  const auto& chosen = type.children[got(value, &avro_value_iface::get_discriminant)];
  if (chosen->kind == AvroType::Kind::null) return builder.AppendNull();
  const avro_value_t branch = got(value, &avro_value_iface::get_current_branch);
  if (type.is_optional) return append_value(*chosen, branch, builder);
  for (int member = 0; const auto& child : type.children) {
    if (child->kind == AvroType::Kind::null) continue;
    arrow::ArrayBuilder& own = *builder.child(member++);
    check(&child == &chosen ? append_value(*child, branch, own) : own.AppendNull());
  }
  return static_cast<arrow::StructBuilder&>(builder).Append();
}

arrow::Status append_children(const AvroType& type, const avro_value_t& value,
                              arrow::ArrayBuilder& builder) {
  const std::size_t count = got(value, &avro_value_iface::get_size);
  if (type.kind == AvroType::Kind::record) {
    for (std::size_t i = 0; i < count; ++i)
      check(append_value(*type.children[i], child_of(value, i), *builder.child(i)));
    return static_cast<arrow::StructBuilder&>(builder).Append();
  }
  if (type.kind == AvroType::Kind::array) {
    auto& list = static_cast<arrow::ListBuilder&>(builder);
    check(list.Append());
    for (std::size_t i = 0; i < count; ++i)
      check(append_value(*type.children[0], child_of(value, i), *list.value_builder()));
    return {};
  }
  auto& map = static_cast<arrow::MapBuilder&>(builder);
  check(map.Append());
  for (std::size_t i = 0; i < count; ++i) {
    const char* key = nullptr;
    check(append_value(*type.children[0], child_of(value, i, &key), *map.item_builder()));
    check(static_cast<arrow::StringBuilder*>(map.key_builder())->Append(key));
  }
  return {};
}

arrow::Status append_value(const AvroType& type, const avro_value_t& value,
                           arrow::ArrayBuilder& builder) {
  using enum AvroType::Kind;
  using Getter = avro_value_iface;
  const arrow::Type::type id = type.arrow->id();
  switch (type.kind) {
    case null: return builder.AppendNull();
    case boolean:
      return static_cast<arrow::BooleanBuilder&>(builder).Append(got(value, &Getter::get_boolean) !=
                                                                 0);
    case integer:
      return append_number<arrow::Int32Type, arrow::Date32Type, arrow::Time32Type>(
          builder, id, got(value, &Getter::get_int));
    case long_integer:
      return append_number<arrow::Int64Type, arrow::TimestampType, arrow::Time64Type>(
          builder, id, got(value, &Getter::get_long));
    case single:
      return append_number<arrow::FloatType>(builder, id, got(value, &Getter::get_float));
    case real:
      return append_number<arrow::DoubleType>(builder, id, got(value, &Getter::get_double));
    case bytes:
    case fixed: return append_bytes(type, value, builder);
    case string: {
      const char* text = nullptr;
      std::size_t size = 0;  // with its terminator
      check_avro(value.iface->get_string(value.iface, value.self, &text, &size));
      return static_cast<arrow::StringBuilder&>(builder).Append(std::string_view(text, size - 1));
    }
    case enumeration:
      return static_cast<arrow::StringBuilder&>(builder).Append(avro_schema_enum_get(
          value.iface->get_schema(value.iface, value.self), got(value, &Getter::get_enum)));
    case choice: return append_choice(type, value, builder);
    default: return append_children(type, value, builder);
  }
}

}  // namespace

struct AvroDecoder::Library {
  avro_schema_t schema = nullptr;
  avro_value_iface_t* value_class = nullptr;
  avro_value_t value{};
  avro_reader_t reader = avro_reader_memory(nullptr, 0);

  Library() = default;
  Library(const Library&) = delete;
  Library& operator=(const Library&) = delete;
  ~Library() {
    avro_reader_free(reader);
    if (value.self) avro_value_decref(&value);
    if (value_class) avro_value_iface_decref(value_class);
    if (schema) avro_schema_decref(schema);
  }
};

AvroDecoder::AvroDecoder(std::string_view schema_json)
    : type_(AvroType::parse(schema_json)), library_(std::make_unique<Library>()) {
  schema_ = arrow::schema(type_->kind == AvroType::Kind::record
                              ? type_->arrow->fields()
                              : arrow::FieldVector{arrow::field("value", type_->arrow)});
  check_avro(
      avro_schema_from_json_length(schema_json.data(), schema_json.size(), &library_->schema));
  library_->value_class = avro_generic_class_from_schema(library_->schema);
  check_avro(library_->value_class ? avro_generic_value_new(library_->value_class, &library_->value)
                                   : EINVAL);
}

AvroDecoder::~AvroDecoder() = default;

BatchPtr AvroDecoder::decode(std::string_view bytes, std::int64_t count,
                             const ColumnList& columns) {
  AvroBytes guard(bytes);
  for (std::int64_t row = 0; row < count; ++row) {
    guard.spend();
    guard.skip(*type_);
  }
  if (!guard.rest().empty()) AvroBytes::fail();

  arrow::FieldVector fields;
  std::vector<std::unique_ptr<arrow::ArrayBuilder>> builders;
  for (const int column : columns)
    builders.push_back(
        unwrap(arrow::MakeBuilder(fields.emplace_back(schema_->field(column))->type())));
  avro_reader_memory_set_source(library_->reader, bytes.begin(), std::ssize(bytes));
  const avro_value_t& value = library_->value;
  for (std::int64_t row = 0; row < count; ++row) {
    check_avro(avro_value_read(library_->reader, &library_->value));
    for (std::size_t i = 0; i < columns.size(); ++i) {
      check(type_->kind == AvroType::Kind::record
                ? append_value(*type_->children[columns[i]], child_of(value, columns[i]),
                               *builders[i])
                : append_value(*type_, value, *builders[i]));
    }
  }
  arrow::ArrayVector arrays;
  for (const auto& builder : builders)
    check(arrays.emplace_back(unwrap(builder->Finish()))->ValidateFull());
  return arrow::RecordBatch::Make(arrow::schema(std::move(fields)), count, std::move(arrays));
}

}  // namespace tenon::detail
