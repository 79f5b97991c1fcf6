#include "host/stream/store/row_codec.hpp"

#include <arrow/builder.h>
#include <arrow/compute/api_vector.h>
#include <arrow/datum.h>
#include <arrow/extension_type.h>

#include "host/column/flatten.hpp"
#include "host/column/gather.hpp"
#include "host/column/serialize.hpp"
#include "host/column/sizes.hpp"
#include "host/stream/rocksdb/entries.hpp"

namespace tenon::detail {
namespace {

/// Text in a dictionary with no order goes as the text.
const arrow::DataType& written_type(const arrow::DataType& type) {
  const auto* indexed = dynamic_cast<const arrow::DictionaryType*>(&type);
  return indexed && !indexed->ordered() && arrow::is_base_binary_like(indexed->value_type()->id())
             ? *indexed->value_type()
             : storage_of(type);
}

ValueForm form_of(const arrow::DataType& type) {
  const arrow::Type::type id = written_type(type).id();
  if (id == arrow::Type::BOOL || id == arrow::Type::NA) return ValueForm::bit;
  if (arrow::is_base_binary_like(id)) return ValueForm::bytes;
  return arrow::is_fixed_width(id) && id != arrow::Type::DICTIONARY ? ValueForm::fixed
                                                                    : ValueForm::ipc;
}

/// From booleans or binary, which hold the values of `type` but do not say what they are.
ArrayPtr typed(const ArrayPtr& untyped, const TypePtr& type) {
  const arrow::DataType& written = written_type(*type);
  if (written.id() == arrow::Type::NA)
    return unwrap(arrow::MakeArrayOfNull(type, untyped->length()));
  const auto data = (arrow::is_binary_like(written.id()) ? cast(untyped, arrow::binary()) : untyped)
                        ->data()
                        ->Copy();
  data->type = written.GetSharedPtr();
  ArrayPtr values = arrow::MakeArray(data);
  if (type->id() == arrow::Type::EXTENSION) return arrow::ExtensionType::WrapArray(type, values);
  if (type->id() != arrow::Type::DICTIONARY) return values;
  return cast(unwrap(arrow::compute::DictionaryEncode(values)).make_array(), type);
}

}  // namespace

RowEncoder::RowEncoder(const arrow::ArrayVector& columns) {
  for (const ArrayPtr& array : columns) {
    const ValueForm form = form_of(*array->type());
    Column& column = columns_.emplace_back(
        Column{form, form == ValueForm::ipc ? array : plain_values(array), {}});
    if (form == ValueForm::fixed || form == ValueForm::bytes) column.bytes.emplace(*column.values);
  }
}

void RowEncoder::append(std::int64_t row, std::string& bytes) const {
  for (const auto& [form, values, view] : columns_) {
    if (form == ValueForm::ipc) {
      const std::array pick = {static_cast<Row>(row)};
      const auto one = arrow::RecordBatch::Make(arrow::schema({{"", values->type()}}), 1,
                                                {gather(values, {pick})});
      append_sized(bytes, std::string_view(*serialized(*one)));
    } else if (form == ValueForm::bytes) {
      append_sized(bytes, values->IsNull(row) ? std::nullopt : std::optional((*view)[row]));
    } else if (values->IsNull(row)) {
      bytes += '\0';
    } else if (form == ValueForm::fixed) {
      (bytes += '\1').append((*view)[row]);
    } else {
      bytes += static_cast<const arrow::BooleanArray&>(*values).Value(row) ? '\2' : '\1';
    }
  }
}

RowDecoder::RowDecoder(const arrow::DataTypeVector& types) {
  for (const TypePtr& given : types) {
    const TypePtr type = arrow::is_binary_view_like(given->id()) ? large_form(*given) : given;
    Column& column = columns_.emplace_back(Column{type, form_of(*type)});
    if (column.form == ValueForm::ipc) continue;
    column.builder = unwrap(arrow::MakeBuilder(column.form == ValueForm::bit ? arrow::boolean()
                                               : column.form == ValueForm::bytes
                                                   ? arrow::large_binary()
                                                   : arrow::fixed_size_binary(type->byte_width())));
  }
}

Row RowDecoder::add(std::string_view bytes) {
  bytes_ += std::ssize(bytes);
  for (auto& [type, form, builder, rows] : columns_) {
    if (form == ValueForm::ipc) {
      const auto one = arrow::Buffer::FromString(std::string(take_sized(bytes).value()));
      rows.push_back(as_before(deserialized(one)->column(0), type));
    } else if (form == ValueForm::bytes) {
      check(static_cast<arrow::LargeBinaryBuilder&>(*builder).AppendOrNull(take_sized(bytes)));
    } else if (const auto mark = take_ordered<std::uint8_t>(bytes); mark == 0) {
      check(builder->AppendNull());
    } else if (form == ValueForm::fixed) {
      auto& fixed = static_cast<arrow::FixedSizeBinaryBuilder&>(*builder);
      check(fixed.Append(bytes.substr(0, fixed.byte_width())));
      bytes = bytes.substr(fixed.byte_width());
    } else {
      check(static_cast<arrow::BooleanBuilder&>(*builder).Append(mark == 2));
    }
  }
  return rows_++;
}

arrow::ArrayVector RowDecoder::finish() {
  arrow::ArrayVector arrays;
  for (Column& column : columns_) {
    arrays.push_back(column.builder ? typed(unwrap(column.builder->Finish()), column.type)
                                    : flatten(std::exchange(column.rows, {}), column.type));
  }
  rows_ = 0;
  bytes_ = 0;
  return arrays;
}

}  // namespace tenon::detail
