#include "host/backend/tables/views.hpp"

#include "host/backend/tables/memory.hpp"
#include "host/column/gather.hpp"
#include "host/column/sizes.hpp"
#include "host/column/type_family.hpp"
#include "host/keys/key_values.hpp"

namespace tenon::detail {
namespace {

using arrow::Type;
using kernels::KeyType;
using kernels::Storage;

KeyType key_type(const TypePtr& type) {
  switch (family_of(type)) {
    case Family::bytes:
    case Family::interval: return KeyType::bytes;
    case Family::floating: return KeyType::floating;
    case Family::decimal: return KeyType::decimal;
    default:
      return arrow::is_unsigned_integer(type->id()) ? KeyType::unsigned_integer
                                                    : KeyType::signed_integer;
  }
}

}  // namespace

kernels::Column column_of(const arrow::ArrayData& array) {
  if (array.length >= no_row)
    throw Error(ErrorKind::limit, "an array on the GPU must have fewer than 2^32 - 1 rows");
  const arrow::DataType& type = storage_of(*array.type);
  kernels::Column column{.size = static_cast<Row>(array.length)};
  if (type.id() == Type::NA) return column;
  const auto first = static_cast<std::uint64_t>(array.offset);
  const std::uint8_t* const values = address_of(array.buffers[1]);
  if (array.null_count != 0) column.validity = {address_of(array.buffers[0]), first};
  if (type.id() == Type::BOOL) {
    column.storage = Storage::bits;
    column.bits = {values, first};
  } else if (arrow::is_base_binary_like(type.id())) {
    const Row width = arrow::offset_bit_width(type.id()) / 8;
    column.storage = Storage::text;
    column.offsets = {values + first * width, width, false};
    column.bytes = address_of(array.buffers[2]);
  } else {
    column.storage = Storage::fixed;
    column.width = type.byte_width();
    column.bytes = values + first * column.width;
  }
  return column;
}

kernels::FlatValues flat_values_of(const arrow::ArrayData& array) {
  const kernels::Column own = column_of(array);
  if (!array.dictionary) return {own, own.size};
  return {column_of(*array.dictionary), own.size, reinterpret_cast<const Row*>(own.bytes)};
}

std::span<const Row> rows_of(const ArrayPtr& map) {
  return {address_of<const Row>(map->data()->buffers[1]) + map->offset(),
          static_cast<std::size_t>(map->length())};
}

kernels::KeyColumn key_of(const ArrayPtr& array, const TypePtr& build) {
  const arrow::ArrayData& data = *array->data();
  const TypePtr own = plain_type(data.type);
  const std::int64_t from = nanoseconds_per_tick(*own);
  const std::int64_t to = nanoseconds_per_tick(*build);
  return {.values = column_of(data.dictionary ? *data.dictionary : data),
          .type = key_type(own),
          .build_type = is_short_decimal(*build) ? KeyType::signed_integer : key_type(build),
          .times = std::max<std::uint64_t>(1, from / to),
          .per = std::max<std::uint64_t>(1, to / from),
          .more_digits = scale_of(*build) - scale_of(*own),
          .has_indices = data.dictionary != nullptr,
          .indices = column_of(data)};
}

std::vector<kernels::KeyColumn> keys_of(const arrow::ArrayVector& keys,
                                        const arrow::ArrayVector& build) {
  std::vector<kernels::KeyColumn> columns;
  columns.reserve(keys.size());
  for (std::size_t i = 0; i < keys.size(); ++i)
    columns.push_back(key_of(keys[i], plain_type(build[i]->type())));
  return columns;
}

ColumnPoints::ColumnPoints(const MatchColumns& build, bool nulls_equal, const TimeCondition& time,
                           kernels::Queue queue)
    : keys_(build.keys),
      unit_(time.unit),
      encoder_(keys_of(keys_, keys_), nulls_equal, times_of(build, queue), time.match, queue) {
  require_valid_keys(encoder_.keys(), keys_);
}

kernels::TimeColumns ColumnPoints::times_of(const MatchColumns& rows, kernels::Queue queue) const {
  kernels::TimeColumns all{
      static_cast<Row>((rows.keys.empty() ? rows.times : rows.keys)[0]->length())};
  for (const ArrayPtr& array : rows.times) {
    const TypePtr own = plain_type(array->type());
    const kernels::KeyColumn words = key_of(array, unit_.floating ? arrow::float64() : own);
    if (words.type != words.build_type && find_extremes(words, queue).has_miss)
      throw inexact_time();
    (all.count++ == 0 ? all.first : all.second) = {
        words, unit_.nanoseconds == 0 ? 1 : nanoseconds_per_tick(*own) / unit_.nanoseconds};
  }
  return all;
}

void require_valid_keys(const kernels::KeyEncoder& encoder, const arrow::ArrayVector& build) {
  if (const int column = encoder.invalid_column(); column >= 0)
    throw too_many_digits(*plain_type(build[column]->type()));
}

}  // namespace tenon::detail
