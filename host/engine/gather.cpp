// Fixed-width values, bits and text are copied here; Arrow's `Take` does the nested types.
#include "host/engine/gather.hpp"

#include <arrow/array/builder_base.h>
#include <arrow/compute/api_vector.h>
#include <arrow/extension_type.h>

#include <algorithm>
#include <cstring>
#include <limits>

#include "host/engine/memory.hpp"

namespace tenon::detail {
namespace {

using arrow::ArrayData;
using arrow::Type;

/// Padding reads row 0, which its validity bit then hides. That keeps branches out of the loops.
Row readable(Row row) { return row == no_row ? 0 : row; }

template <class Bit>
BufferPtr gather_bits(std::span<const Row> rows, Bit bit) {
  const Vector<std::uint8_t> bits((rows.size() + 7) / 8);
  for (std::size_t byte = 0; byte < bits.size(); ++byte) {
    unsigned eight = 0;
    const std::size_t count = std::min<std::size_t>(8, rows.size() - byte * 8);
    for (std::size_t i = 0; i < count; ++i) eight |= unsigned{bit(rows[byte * 8 + i])} << i;
    bits[byte] = static_cast<std::uint8_t>(eight);
  }
  return bits.buffer();
}

BufferPtr gather_bitmap(const ArrayData& array, int buffer, std::span<const Row> rows) {
  return gather_bits(rows, [bits = array.buffers[buffer]->data(), first = array.offset](Row row) {
    return row != no_row && arrow::bit_util::GetBit(bits, first + row);
  });
}

BufferPtr gather_validity(const ArrayData& array, Picks picks) {
  if (array.GetNullCount() > 0) return gather_bitmap(array, 0, picks.rows);
  if (!picks.padded) return nullptr;
  return gather_bits(picks.rows, [](Row row) { return row != no_row; });
}

/// `Width` is a compile-time constant for the common widths, so that the copy is one move.
template <class Width>
BufferPtr gather_fixed(const ArrayData& array, std::span<const Row> rows, Width width) {
  const auto* values = array.GetValues<std::uint8_t>(1, array.offset * width);
  const Vector<std::uint8_t> out(rows.size() * width);
  std::uint8_t* to = out.data();
  for (std::size_t i = 0; i < rows.size(); ++i, to += width) {
    if (i + prefetch_distance < rows.size()) {
      prefetch(values + readable(rows[i + prefetch_distance]) * width);
    }
    std::memcpy(to, values + readable(rows[i]) * width, width);
  }
  return out.buffer();
}

template <std::size_t Bytes>
constexpr std::integral_constant<std::size_t, Bytes> fixed_width;

BufferPtr gather_values(const ArrayData& array, std::span<const Row> rows) {
  if (array.type->id() == Type::BOOL) return gather_bitmap(array, 1, rows);
  switch (const std::size_t width = array.type->byte_width()) {
    case 0: return allocate(0);
    case 1: return gather_fixed(array, rows, fixed_width<1>);
    case 2: return gather_fixed(array, rows, fixed_width<2>);
    case 4: return gather_fixed(array, rows, fixed_width<4>);
    case 8: return gather_fixed(array, rows, fixed_width<8>);
    case 16: return gather_fixed(array, rows, fixed_width<16>);
    default: return gather_fixed(array, rows, width);
  }
}

template <class Offset>
arrow::BufferVector gather_text(const ArrayData& array, Picks picks) {
  const std::span<const Row> rows = picks.rows;
  const auto* offsets = array.GetValues<Offset>(1);
  const auto* text = array.GetValues<std::uint8_t>(2, 0);
  const std::int64_t text_size = text ? array.buffers[2]->size() : 0;

  const Vector<Offset> sources(rows.size());
  const Vector<Offset> starts(rows.size() + 1);
  std::int64_t total = 0;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (i + prefetch_distance < rows.size()) {
      prefetch(offsets + readable(rows[i + prefetch_distance]));
    }
    const Offset* bounds = offsets + readable(rows[i]);
    sources[i] = bounds[0];
    starts[i] = static_cast<Offset>(total);
    total += rows[i] == no_row ? 0 : bounds[1] - bounds[0];
  }
  if (total > std::numeric_limits<Offset>::max()) {
    throw Error(ErrorKind::limit, "one batch of a text column is larger than 2 GiB");
  }
  starts.back() = static_cast<Offset>(total);

  // A short value is copied in one move of fixed size, and the next overwrites the excess.
  constexpr std::int64_t move = 32;
  const Vector<std::uint8_t> out(total + move);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (i + prefetch_distance < rows.size()) {
      prefetch(text + sources[i + prefetch_distance]);
    }
    const std::int64_t length = starts[i + 1] - starts[i];
    if (length <= move && sources[i] + move <= text_size) {
      std::memcpy(out.data() + starts[i], text + sources[i], move);
    } else {
      std::copy_n(text + sources[i], length, out.data() + starts[i]);
    }
  }
  return {gather_validity(array, picks), starts.buffer(),
          arrow::SliceBuffer(out.buffer(), 0, total)};
}

/// For the types that `Take` has no kernel for: views and runs, alone or nested.
ArrayPtr gather_by_builder(const arrow::Array& array, Picks picks) {
  const auto builder = unwrap(arrow::MakeBuilderExactIndex(array.type()));
  const arrow::ArraySpan span(*array.data());
  for (const Row row : picks.rows) {
    check(row == no_row ? builder->AppendNull() : builder->AppendArraySlice(span, row, 1));
  }
  return unwrap(builder->Finish());
}

ArrayPtr gather_nested(const arrow::Array& array, Picks picks) {
  const Vector<Row> rows(picks.rows.size());
  std::ranges::transform(picks.rows, rows.begin(), readable);
  const arrow::UInt32Array indices(std::ssize(rows), rows.buffer(),
                                   gather_bits(picks.rows, [](Row row) { return row != no_row; }));
  auto taken = arrow::compute::Take(array, indices, arrow::compute::TakeOptions::NoBoundsCheck());
  if (taken.status().IsNotImplemented()) return gather_by_builder(array, picks);
  return unwrap(std::move(taken));
}

ArrayPtr decode_dictionary(const arrow::DictionaryArray& array) {
  const Vector<Row> rows(array.length());
  for (std::int64_t i = 0; i < array.length(); ++i) {
    rows[i] = array.IsNull(i) ? no_row : static_cast<Row>(array.GetValueIndex(i));
  }
  ArrayPtr values = plain_values(array.dictionary());
  // Decoded, the text may be far larger than the dictionary.
  if (values->type_id() == Type::STRING) values = cast(values, arrow::large_utf8());
  if (values->type_id() == Type::BINARY) values = cast(values, arrow::large_binary());
  return gather(values, Picks::of(rows));
}

ArrayPtr decode_runs(const arrow::RunEndEncodedArray& array) {
  const ArrayPtr ends =
      cast(unwrap(array.LogicalRunEnds(arrow::default_memory_pool())), arrow::int64());
  const Vector<Row> rows(array.length());
  for (std::int64_t run = 0, start = 0; run < ends->length(); ++run) {
    const std::int64_t end = static_cast<const arrow::Int64Array&>(*ends).Value(run);
    std::fill(rows.begin() + std::exchange(start, end), rows.begin() + end, static_cast<Row>(run));
  }
  return gather(plain_values(array.LogicalValues()), {.rows = rows});
}

}  // namespace

Picks Picks::of(std::span<const Row> rows) {
  Row highest = 0;
  for (const Row row : rows) highest = std::max(highest, row);
  return {rows, highest == no_row};
}

ArrayPtr gather(const ArrayPtr& array, Picks picks) {
  const TypePtr& type = array->type();
  const Type::type id = type->id();
  const std::int64_t length = std::ssize(picks.rows);
  if (id == Type::NA || array->length() == 0) return unwrap(arrow::MakeArrayOfNull(type, length));
  if (id == Type::EXTENSION) {
    const ArrayPtr& storage = static_cast<const arrow::ExtensionArray&>(*array).storage();
    return arrow::ExtensionType::WrapArray(type, gather(storage, picks));
  }
  const ArrayData& data = *array->data();
  arrow::BufferVector buffers;
  if (arrow::is_fixed_width(id)) {
    buffers = {gather_validity(data, picks), gather_values(data, picks.rows)};
  } else if (arrow::is_binary_like(id)) {
    buffers = gather_text<std::int32_t>(data, picks);
  } else if (arrow::is_large_binary_like(id)) {
    buffers = gather_text<std::int64_t>(data, picks);
  } else {
    return gather_nested(*array, picks);
  }
  const auto result = ArrayData::Make(type, length, std::move(buffers));
  result->dictionary = data.dictionary;
  return arrow::MakeArray(result);
}

ArrayPtr plain_values(const ArrayPtr& array) {
  switch (array->type_id()) {
    case Type::DICTIONARY:
      return decode_dictionary(static_cast<const arrow::DictionaryArray&>(*array));
    case Type::RUN_END_ENCODED:
      return decode_runs(static_cast<const arrow::RunEndEncodedArray&>(*array));
    case Type::EXTENSION:
      return plain_values(static_cast<const arrow::ExtensionArray&>(*array).storage());
    default: return array;
  }
}

TypePtr plain_type(const TypePtr& type) {
  switch (type->id()) {
    case Type::DICTIONARY:
      return plain_type(static_cast<const arrow::DictionaryType&>(*type).value_type());
    case Type::RUN_END_ENCODED:
      return plain_type(static_cast<const arrow::RunEndEncodedType&>(*type).value_type());
    case Type::EXTENSION:
      return plain_type(static_cast<const arrow::ExtensionType&>(*type).storage_type());
    default: return type;
  }
}

}  // namespace tenon::detail
