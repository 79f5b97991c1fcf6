// Fixed-width values, bits and text are copied here; Arrow's `Take` does the nested types.
#include "host/column/gather.hpp"

#include <arrow/array/builder_base.h>
#include <arrow/compute/api_vector.h>
#include <arrow/extension_type.h>
#include <arrow/util/bitmap_ops.h>

#include <algorithm>
#include <cstring>
#include <limits>

#include "host/base/memory.hpp"

namespace tenon::detail {
namespace {

using arrow::ArrayData;
using arrow::Type;

struct Gathering : GatherMap {
  Allocator allocator;
};

/// Padding reads some row, which its validity bit then hides. That keeps branches out of the loops.
Row readable(Row row) { return row == no_row ? 0 : row; }

template <class Bit>
BufferPtr gather_bits(std::span<const Row> rows, Bit bit) {
  const Vector<std::uint8_t> bits((rows.size() + 7) / 8);
  const auto pack = [=](std::size_t byte, std::size_t count) {
    unsigned eight = 0;
    for (std::size_t i = 0; i < count; ++i) eight |= unsigned{bit(rows[byte * 8 + i])} << i;
    return static_cast<std::uint8_t>(eight);
  };
  const std::span<std::uint8_t> whole = bits.first(rows.size() / 8);
  for (std::size_t byte = 0; byte < whole.size(); ++byte) whole[byte] = pack(byte, 8);
  if (rows.size() % 8 != 0) bits.back() = pack(whole.size(), rows.size() % 8);
  return bits.buffer();
}

BufferPtr gather_bitmap(const ArrayData& array, int buffer, std::span<const Row> rows) {
  return gather_bits(rows, [bits = array.buffers[buffer]->data(), first = array.offset](Row row) {
    return row != no_row && arrow::bit_util::GetBit(bits, first + row);
  });
}

BufferPtr gather_validity(const ArrayData& array, const Gathering& picks) {
  if (array.GetNullCount() > 0) return gather_bitmap(array, 0, picks.rows);
  return picks.present;
}

/// Calls `visit(i, row)` for each pick. Rows of an array too long for the cache are announced to
/// `expect` some picks ahead.
template <class Expect, class Visit>
void for_picks(const Gathering& picks, std::int64_t array_length, Expect expect, Visit visit) {
  const std::span<const Row> rows = picks.rows;
  const std::size_t count = rows.size();
  std::size_t i = 0;
  for (; array_length > cached_rows && i + prefetch_distance < count; ++i) {
    expect(readable(rows[i + prefetch_distance]));
    visit(i, readable(rows[i]));
  }
  if (picks.present) {
#pragma GCC unroll 4
    for (; i < count; ++i) visit(i, std::min<Row>(rows[i], array_length - 1));
  }
#pragma GCC unroll 8
  for (; i < count; ++i) visit(i, rows[i]);
}

/// `Width` is a compile-time constant for the common widths, so that the copy is one move.
template <class Width>
BufferPtr gather_fixed(const ArrayData& array, const Gathering& picks, Width width) {
  const auto* values = array.GetValues<std::uint8_t>(1, array.offset * width);
  const Vector<std::uint8_t> out(picks.rows.size() * width, picks.allocator);
  for_picks(
      picks, array.length, [=](Row row) { prefetch(values + row * width); },
      [=, to = out.data()](std::size_t i, Row row) {
        std::memcpy(to + i * width, values + row * width, width);
      });
  return out.buffer();
}

template <std::size_t Bytes>
constexpr std::integral_constant<std::size_t, Bytes> fixed_width;

BufferPtr gather_values(const ArrayData& array, const Gathering& picks) {
  if (array.type->id() == Type::BOOL) return gather_bitmap(array, 1, picks.rows);
  switch (const std::size_t width = array.type->byte_width()) {
    case 0: return allocate(0);
    case 1: return gather_fixed(array, picks, fixed_width<1>);
    case 2: return gather_fixed(array, picks, fixed_width<2>);
    case 4: return gather_fixed(array, picks, fixed_width<4>);
    case 8: return gather_fixed(array, picks, fixed_width<8>);
    case 16: return gather_fixed(array, picks, fixed_width<16>);
    default: return gather_fixed(array, picks, width);
  }
}

/// A short value is copied in one move of `Move` bytes, and the next overwrites the excess.
template <std::int64_t Move, class Offset>
void copy_picked_text(std::span<const std::uint8_t> text, std::span<const Offset> sources,
                      const Offset* starts, std::uint8_t* out) {
  const bool far = text.size() > 1 << 20;
  for (std::size_t i = 0; i < sources.size(); ++i) {
    if (far && i + prefetch_distance < sources.size()) {
      prefetch(text.data() + sources[i + prefetch_distance]);
      prefetch(text.data() + sources[i + prefetch_distance] + Move - 1);
    }
    const std::int64_t length = starts[i + 1] - starts[i];
    if (length <= Move && sources[i] + Move <= std::ssize(text)) {
      std::memcpy(out + starts[i], text.data() + sources[i], Move);
    } else {
      std::copy_n(text.data() + sources[i], length, out + starts[i]);
    }
  }
}

template <class Offset>
arrow::BufferVector gather_text(const ArrayData& array, const Gathering& picks) {
  const auto* offsets = array.GetValues<Offset>(1);
  auto text = array.buffers[2] ? array.buffers[2]->span_as<std::uint8_t>()
                               : std::span<const std::uint8_t>();
  // In a small dictionary most values are near the end, where a whole move would overrun.
  std::vector<std::uint8_t> padded;
  if (text.size() < std::min<std::size_t>(picks.rows.size(), 1 << 12)) {
    padded.resize(text.size() + 32);
    std::ranges::copy(text, padded.begin());
    text = padded;
  }

  const Vector<Offset> sources(picks.rows.size(), picks.allocator);
  const Vector<Offset> starts(picks.rows.size() + 1, picks.allocator);
  std::int64_t total = 0;
  Offset longest = 0;
  for_picks(
      picks, array.length, [=](Row row) { prefetch(offsets + row); },
      [&, rows = picks.rows, from = sources.data(), to = starts.data()](std::size_t i, Row row) {
        const Offset length = rows[i] == no_row ? 0 : offsets[row + 1] - offsets[row];
        from[i] = offsets[row];
        to[i] = static_cast<Offset>(total);
        total += length;
        longest = std::max(longest, length);
      });
  if (total > std::numeric_limits<Offset>::max()) {
    throw Error(ErrorKind::limit, "one batch of a text column is larger than 2 GiB");
  }
  starts.back() = static_cast<Offset>(total);

  const Vector<std::uint8_t> out(total + 32, picks.allocator);
  (longest <= 16 ? copy_picked_text<16, Offset>
                 : copy_picked_text<32, Offset>)(text, sources, starts.data(), out.data());
  return {gather_validity(array, picks), starts.buffer(),
          arrow::SliceBuffer(out.buffer(), 0, total)};
}

/// For the types that `Take` has no kernel for: views and runs, alone or nested.
ArrayPtr gather_by_builder(const arrow::Array& array, const Gathering& picks) {
  const auto builder = unwrap(arrow::MakeBuilderExactIndex(array.type()));
  const arrow::ArraySpan span(*array.data());
  for (const Row row : picks.rows) {
    check(row == no_row ? builder->AppendNull() : builder->AppendArraySlice(span, row, 1));
  }
  return unwrap(builder->Finish());
}

ArrayPtr gather_nested(const arrow::Array& array, const Gathering& picks) {
  const Vector<Row> rows(picks.rows.size(), picks.allocator);
  std::ranges::transform(picks.rows, rows.begin(), readable);
  const arrow::UInt32Array indices(std::ssize(rows), rows.buffer(), picks.present);
  auto taken = arrow::compute::Take(array, indices, arrow::compute::TakeOptions::NoBoundsCheck());
  if (taken.status().IsNotImplemented()) return gather_by_builder(array, picks);
  return unwrap(std::move(taken));
}

ArrayPtr decode_dictionary(const arrow::DictionaryArray& array, Allocator allocator) {
  ArrayPtr values = plain_values(array.dictionary(), allocator);
  // Decoded, the text may be far larger than the dictionary.
  if (values->type_id() == Type::STRING) values = cast(values, arrow::large_utf8(), allocator);
  if (values->type_id() == Type::BINARY) values = cast(values, arrow::large_binary(), allocator);
  if (array.null_count() == 0 && array.type()->byte_width() == sizeof(Row))
    return gather(values, {array.data()->GetSpan<Row>(1, array.length())}, allocator);
  const Vector<Row> rows(array.length(), allocator);
  for (std::int64_t i = 0; i < array.length(); ++i) {
    rows[i] = array.IsNull(i) ? no_row : static_cast<Row>(array.GetValueIndex(i));
  }
  return gather(values, GatherMap::of(rows), allocator);
}

ArrayPtr decode_runs(const arrow::RunEndEncodedArray& array, Allocator allocator) {
  const ArrayPtr ends =
      cast(unwrap(array.LogicalRunEnds(arrow::default_memory_pool())), arrow::int64());
  const Vector<Row> rows(array.length(), allocator);
  for (std::int64_t run = 0, start = 0; run < ends->length(); ++run) {
    const std::int64_t end = static_cast<const arrow::Int64Array&>(*ends).Value(run);
    std::fill(rows.begin() + std::exchange(start, end), rows.begin() + end, static_cast<Row>(run));
  }
  return gather(plain_values(array.LogicalValues()), {.rows = rows}, allocator);
}

}  // namespace

GatherMap GatherMap::of(std::span<const Row> rows) {
  Row padding = 0;
  for (const Row row : rows) padding |= row == no_row;
  return {rows, padding ? gather_bits(rows, [](Row row) { return row != no_row; }) : nullptr};
}

ArrayPtr gather(const ArrayPtr& array, const GatherMap& map, Allocator allocator) {
  const Gathering picks{map, allocator};
  const TypePtr& type = array->type();
  const Type::type id = type->id();
  const std::int64_t length = std::ssize(picks.rows);
  if (id == Type::NA || array->length() == 0) return unwrap(arrow::MakeArrayOfNull(type, length));
  if (id == Type::EXTENSION) {
    const ArrayPtr& storage = static_cast<const arrow::ExtensionArray&>(*array).storage();
    return arrow::ExtensionType::WrapArray(type, gather(storage, map, allocator));
  }
  const ArrayData& data = *array->data();
  arrow::BufferVector buffers;
  if (arrow::is_fixed_width(id)) {
    buffers = {gather_validity(data, picks), gather_values(data, picks)};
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

BufferPtr aligned_validity(const arrow::Array& array) {
  if (array.null_count() == 0) return nullptr;
  if (array.offset() == 0) return array.null_bitmap();
  return unwrap(arrow::internal::CopyBitmap(arrow::default_memory_pool(), array.null_bitmap_data(),
                                            array.offset(), array.length()));
}

ArrayPtr plain_values(const ArrayPtr& array, Allocator allocator) {
  switch (array->type_id()) {
    case Type::DICTIONARY:
      return decode_dictionary(static_cast<const arrow::DictionaryArray&>(*array), allocator);
    case Type::RUN_END_ENCODED:
      return decode_runs(static_cast<const arrow::RunEndEncodedArray&>(*array), allocator);
    case Type::EXTENSION:
      return plain_values(static_cast<const arrow::ExtensionArray&>(*array).storage(), allocator);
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
