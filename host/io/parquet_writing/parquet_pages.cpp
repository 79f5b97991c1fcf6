#include "host/io/parquet_writing/parquet_pages.hpp"

#include <arrow/util/bitmap_ops.h>

#include "host/base/memory.hpp"
#include "host/column/byte_strings.hpp"
#include "host/column/flatten.hpp"
#include "host/column/gather.hpp"
#include "host/column/merged_dictionary.hpp"
#include "host/column/sizes.hpp"
#include "host/io/parquet_writing/parquet_delta.hpp"
#include "host/io/parquet_writing/parquet_dictionary.hpp"
#include "host/io/parquet_writing/parquet_statistics.hpp"

namespace tenon::detail {
namespace {

using parquet::Encoding;

constexpr BlockSize least_page{4096, 256 << 10};
constexpr std::int64_t most_page_bytes = 1 << 20;

/// Chunks as pages: small ones put together, and large ones halved.
arrow::ArrayVector cut_pages(const arrow::ChunkedArray& column) {
  arrow::ArrayVector pages;
  const auto add = [&](const auto& self, const ArrayPtr& rows) -> void {
    if (rows->length() < 2 || byte_size(*rows->data(), 0, rows->length()) <= most_page_bytes) {
      return pages.push_back(rows);
    }
    self(self, rows->Slice(0, rows->length() / 2));
    self(self, rows->Slice(rows->length() / 2));
  };
  arrow::ArrayVector small;
  BlockSize size{0, 0};
  const arrow::ArrayVector chunks =
      is_text_as_indices(*column.type()) ? share_dictionary(column.chunks()) : column.chunks();
  for (const ArrayPtr& chunk : chunks) {
    small.push_back(chunk);
    size = {size.rows + chunk->length(),
            size.bytes + byte_size(*chunk->data(), 0, chunk->length())};
    if (!size.reaches(least_page) && &chunk != &chunks.back()) continue;
    add(add, flatten(std::exchange(small, {}), column.type()));
    size = {0, 0};
  }
  return pages;
}

ArrayPtr without_nulls(const ArrayPtr& page) {
  if (page->null_count() == 0) return page;
  const Vector<Row> rows(page->length());
  std::size_t count = 0;
  for (Row row = 0; row < rows.size(); ++row) {
    rows[count] = row;
    count += arrow::bit_util::GetBit(page->null_bitmap_data(), page->offset() + row);
  }
  const auto values = page->data()->Copy();
  values->buffers[0] = nullptr;
  values->null_count = 0;
  return gather(arrow::MakeArray(values), {.rows = rows.first(count)});
}

/// A flat column's definition levels are one run of ones, or its validity bitmap as it is.
std::uint8_t* put_levels(std::uint8_t* out, const arrow::Array& page) {
  std::uint8_t* const start = out + sizeof(std::uint32_t);
  std::uint8_t* end = nullptr;
  if (page.null_count() == 0) {
    end = put_varint(start, page.length() << 1);
    *end++ = 1;
  } else {
    const std::int64_t bytes = arrow::bit_util::BytesForBits(page.length());
    std::uint8_t* const bits = put_varint(start, bytes << 1 | 1);
    end = std::fill_n(bits, bytes, 0);
    arrow::internal::CopyBitmap(page.null_bitmap_data(), page.offset(), page.length(), bits, 0);
  }
  const auto size = static_cast<std::uint32_t>(end - start);
  std::memcpy(out, &size, sizeof size);
  return end;
}

/// DELTA_LENGTH_BYTE_ARRAY is all the lengths, and then the text as Arrow already has it. With a
/// `prefix` that all share it is DELTA_BYTE_ARRAY: how much each takes from the one before, and
/// then the rests in that form.
template <class Offset>
std::uint8_t* put_text(std::uint8_t* out, const arrow::ArrayData& values, std::int32_t prefix) {
  const auto* offsets = values.GetValues<Offset>(1);
  const auto* text = values.GetValues<std::uint8_t>(2, 0);
  const Vector<std::int32_t> lengths(values.length);
  if (prefix > 0) {
    std::ranges::fill(lengths, prefix);
    if (!lengths.empty()) lengths[0] = 0;
    out = delta::encode<std::int32_t>(out, lengths);
  }
  for (std::size_t row = 0; row < lengths.size(); ++row)
    lengths[row] = static_cast<std::int32_t>(offsets[row + 1] - offsets[row]) - prefix;
  if (!lengths.empty()) lengths[0] += prefix;
  out = delta::encode<std::int32_t>(out, lengths);
  if (prefix == 0) return std::copy(text + offsets[0], text + offsets[values.length], out);

  // A short rest is copied in one move of fixed size, and the next overwrites the excess.
  constexpr std::int32_t move = 16;
  const std::uint8_t* const end = text + offsets[values.length];
  for (const Offset* row_end = offsets + 1; const std::int32_t length : lengths) {
    const std::uint8_t* from = text + *row_end++ - length;
    length <= move&& end - from >= move ? std::memcpy(out, from, move)
                                        : std::memcpy(out, from, length);
    out += length;
  }
  return out;
}

std::uint8_t* put_plain_text(std::uint8_t* out, const arrow::ArrayData& values) {
  const ArrayPtr array = arrow::MakeArray(values.Copy());
  const ByteStrings texts(*array);
  for (std::int64_t row = 0; row < values.length; ++row) {
    const auto size = static_cast<std::uint32_t>(texts[row].size());
    std::memcpy(out, &size, sizeof size);
    out = std::ranges::copy(texts[row], out + sizeof size).out;
  }
  return out;
}

std::uint8_t* put_values(std::uint8_t* out, const arrow::ArrayData& values, Encoding::type encoding,
                         std::int32_t prefix) {
  if (encoding == Encoding::PLAIN && arrow::is_base_binary_like(values.type->id()))
    return put_plain_text(out, values);
  if (arrow::is_binary_like(values.type->id())) return put_text<std::int32_t>(out, values, prefix);
  if (arrow::is_large_binary_like(values.type->id()))
    return put_text<std::int64_t>(out, values, prefix);
  const std::int64_t width = values.type->byte_width();
  if (encoding == Encoding::PLAIN) {
    return std::copy_n(values.GetValues<std::uint8_t>(1, values.offset * width),
                       values.length * width, out);
  }
  return width == 4
             ? delta::encode(out, std::span(values.GetValues<std::int32_t>(1), values.length))
             : delta::encode(out, std::span(values.GetValues<std::int64_t>(1), values.length));
}

/// `put` writes the page's `values`, in any encoding.
template <class Put>
BufferPtr encode_page(const arrow::Array& page, const arrow::Array& values, bool optional,
                      Put put) {
  const std::size_t bound = page.length() / 8 + 128 + delta::bound(values.length()) +
                            byte_size(*values.data(), 0, values.length());
  require_page_size(bound);
  const Vector<std::uint8_t> bytes(bound);
  std::uint8_t* const end = put(optional ? put_levels(bytes.data(), page) : bytes.data());
  return arrow::SliceBuffer(bytes.buffer(), 0, end - bytes.data());
}

PageEnd end_of_page(const BufferPtr& page) {
  return {page->size(),
          [=](std::int64_t bytes) { return arrow::SliceBuffer(page, page->size() - bytes); }};
}

}  // namespace

ColumnChunk write_pages(const arrow::ChunkedArray& column, const parquet::ColumnDescriptor& leaf,
                        ColumnEncoding choice, arrow::Compression::type codec_type) {
  ColumnChunk chunk = ColumnChunk::of(leaf, column.length(), column.null_count());
  const arrow::ArrayVector pages = cut_pages(column);
  arrow::ArrayVector values(pages.size());
  std::ranges::transform(pages, values.begin(), without_nulls);
  std::optional<ColumnDictionary> dictionary;
  if (choice == ColumnEncoding::dictionary) dictionary.emplace(values);

  set_extremes(chunk.statistics, dictionary ? arrow::ArrayVector{dictionary->values} : values);
  const Encoding::type encoding = encoding_for(choice, leaf, chunk.statistics);
  auto codec = unwrap(arrow::util::Codec::Create(codec_type));
  const bool whole_bytes =
      codec && dictionary && std::cmp_greater(dictionary->retraced, column.length() / 2);
  const auto body_of = [&](std::size_t i) {
    return encode_page(
        *pages[i], *values[i], leaf.max_definition_level() > 0, [&](std::uint8_t* out) {
          return dictionary ? dictionary->put_indices(
                                  out, i, index_bits(dictionary->values->length(), whole_bytes))
                            : put_values(out, *values[i]->data(), encoding,
                                         shared_prefix(chunk.statistics));
        });
  };
  const BufferPtr first = body_of(0);
  if (codec && !whole_bytes &&
      !is_worth_compressing(*codec, end_of_page(first),
                            dictionary ? end_of_page(dictionary->page) : PageEnd{}))
    codec = nullptr;
  if (codec) chunk.codec = codec_type;

  std::vector<PageShape> shapes;
  arrow::BufferVector stored;
  const auto add = [&](std::int64_t count, const BufferPtr& body, bool is_dictionary) {
    shapes.push_back({count, body->size(), is_dictionary});
    stored.push_back(codec ? compressed(*codec, *body) : body);
  };
  if (dictionary) add(dictionary->values->length(), dictionary->page, true);
  for (std::size_t i = 0; i < pages.size(); ++i)
    add(pages[i]->length(), i == 0 ? first : body_of(i), false);
  chunk.set_pages(shapes, encoding, stored);
  return chunk;
}

}  // namespace tenon::detail
