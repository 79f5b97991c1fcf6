#include "host/engine/flatten.hpp"

#include <arrow/array/concatenate.h>
#include <arrow/compute/api_vector.h>
#include <arrow/compute/cast.h>
#include <arrow/util/bitmap_ops.h>

#include <algorithm>
#include <cstring>

#include "host/engine/memory.hpp"

namespace tenon::detail {
namespace {

using arrow::ArrayVector;
using arrow::Type;

/// Where each chunk starts, and then the total.
template <class Size>
std::vector<std::int64_t> starts_of(const ArrayVector& chunks, Size size) {
  std::vector<std::int64_t> starts{0};
  for (const ArrayPtr& chunk : chunks) starts.push_back(starts.back() + size(*chunk));
  return starts;
}

BufferPtr joined_validity(const ArrayVector& chunks, const std::vector<std::int64_t>& rows) {
  if (std::ranges::all_of(chunks, [](auto& chunk) { return chunk->null_count() == 0; })) return {};
  const Vector<std::uint8_t> bits(arrow::bit_util::BytesForBits(rows.back()));
  std::ranges::fill(bits, 0xFF);
  for (std::size_t i = 0; i < chunks.size(); ++i) {
    if (chunks[i]->null_count() == 0) continue;
    arrow::internal::CopyBitmap(chunks[i]->null_bitmap_data(), chunks[i]->offset(),
                                chunks[i]->length(), bits.data(), rows[i]);
  }
  return bits.buffer();
}

ArrayPtr join_fixed(const ArrayVector& chunks, const TypePtr& type, const Workers& workers) {
  const auto rows = starts_of(chunks, std::mem_fn(&arrow::Array::length));
  const std::int64_t width = type->byte_width();
  const Vector<std::uint8_t> values(rows.back() * width);
  workers.for_each(chunks.size(), [&](std::size_t i) {
    const arrow::ArrayData& chunk = *chunks[i]->data();
    std::memcpy(&values[rows[i] * width], chunk.GetValues<std::uint8_t>(1, chunk.offset * width),
                chunk.length * width);
  });
  return arrow::MakeArray(
      arrow::ArrayData::Make(type, rows.back(), {joined_validity(chunks, rows), values.buffer()}));
}

template <class Offset>
std::int64_t text_bytes(const arrow::Array& chunk) {
  const auto* offsets = chunk.data()->GetValues<Offset>(1);
  return offsets[chunk.length()] - offsets[0];
}

template <class In, class Out>
ArrayPtr join_text(const ArrayVector& chunks, const TypePtr& type, const Workers& workers) {
  const auto rows = starts_of(chunks, std::mem_fn(&arrow::Array::length));
  const auto bytes = starts_of(chunks, text_bytes<In>);
  const Vector<Out> offsets(rows.back() + 1);
  const Vector<std::uint8_t> text(bytes.back());
  workers.for_each(chunks.size(), [&](std::size_t i) {
    const arrow::ArrayData& chunk = *chunks[i]->data();
    const In* from = chunk.GetValues<In>(1);
    const std::int64_t shift = bytes[i] - from[0];
    std::transform(from, from + chunk.length, &offsets[rows[i]],
                   [shift](In offset) { return static_cast<Out>(offset + shift); });
    std::copy_n(chunk.GetValues<std::uint8_t>(2, from[0]), bytes[i + 1] - bytes[i],
                text.data() + bytes[i]);
  });
  offsets.back() = static_cast<Out>(bytes.back());
  return arrow::MakeArray(arrow::ArrayData::Make(
      type, rows.back(), {joined_validity(chunks, rows), offsets.buffer(), text.buffer()}));
}

TypePtr large_form(const arrow::DataType& type) {
  const bool is_text = type.id() == Type::STRING || type.id() == Type::STRING_VIEW;
  return is_text ? arrow::large_utf8() : arrow::large_binary();
}

const arrow::DictionaryArray& as_dictionary(const ArrayPtr& array) {
  return static_cast<const arrow::DictionaryArray&>(*array);
}

}  // namespace

ArrayPtr flatten(ArrayVector chunks, const TypePtr& type, const Workers& workers,
                 const Limits& limits) {
  if (arrow::is_binary_view_like(type->id())) {
    const TypePtr large = large_form(*type);
    workers.for_each(chunks.size(), [&](std::size_t i) { chunks[i] = cast(chunks[i], large); });
    return flatten(std::move(chunks), large, workers, limits);
  }
  std::erase_if(chunks, [](const ArrayPtr& chunk) { return chunk->length() == 0; });
  if (chunks.empty()) return unwrap(arrow::MakeEmptyArray(type));
  if (chunks.size() == 1) return chunks.front();

  if (type->id() == Type::DICTIONARY) {
    return unwrap(arrow::Concatenate(share_dictionary(std::move(chunks))));
  }
  if (arrow::is_fixed_width(type->id()) && type->byte_width() > 0) {
    return join_fixed(chunks, type, workers);
  }
  if (arrow::is_large_binary_like(type->id())) {
    return join_text<std::int64_t, std::int64_t>(chunks, type, workers);
  }
  if (arrow::is_binary_like(type->id())) {
    return starts_of(chunks, text_bytes<std::int32_t>).back() <= limits.string_bytes
               ? join_text<std::int32_t, std::int32_t>(chunks, type, workers)
               : join_text<std::int32_t, std::int64_t>(chunks, large_form(*type), workers);
  }
  return unwrap(arrow::Concatenate(chunks));
}

// Arrow's own unifier refuses dictionaries that hold a null.
ArrayVector share_dictionary(ArrayVector chunks) {
  ArrayVector dictionaries;
  std::vector<std::size_t> dictionary_of;
  for (const ArrayPtr& chunk : chunks) {
    const ArrayPtr& dictionary = as_dictionary(chunk).dictionary();
    if (dictionaries.empty() || !dictionaries.back()->Equals(dictionary)) {
      dictionaries.push_back(dictionary);
    }
    dictionary_of.push_back(dictionaries.size() - 1);
  }
  if (dictionaries.size() < 2) return chunks;

  const TypePtr type = chunks.front()->type();
  const TypePtr& index_type = static_cast<const arrow::DictionaryType&>(*type).index_type();
  const auto starts = starts_of(dictionaries, std::mem_fn(&arrow::Array::length));
  const ArrayPtr encoded =
      unwrap(arrow::compute::DictionaryEncode(unwrap(arrow::Concatenate(dictionaries))))
          .make_array();
  const ArrayPtr& values = as_dictionary(encoded).dictionary();
  const auto renumbered = arrow::compute::Cast(*as_dictionary(encoded).indices(), index_type);
  if (!renumbered.ok()) {
    throw Error(ErrorKind::limit, "its dictionaries hold " + std::to_string(values->length()) +
                                      " values in all, too many for indices of type " +
                                      index_type->ToString() + ". Store it with wider indices");
  }
  for (std::size_t i = 0; i < chunks.size(); ++i) {
    const ArrayPtr numbers = (*renumbered)->Slice(starts[dictionary_of[i]]);
    const ArrayPtr indices =
        unwrap(arrow::compute::Take(*numbers, *as_dictionary(chunks[i]).indices()));
    chunks[i] = std::make_shared<arrow::DictionaryArray>(type, indices, values);
  }
  return chunks;
}

}  // namespace tenon::detail
