#include "host/io/parquet_writing/parquet_gpu_writer.hpp"

#include "host/io/parquet/parquet_bits.hpp"
#include "host/io/parquet_writing/parquet_statistics.hpp"
#include "kernels/portable/device_full.hpp"

namespace tenon::detail {
namespace {

void fetch_pages(const PageEncoder& encoder, std::span<const PageShape> shapes,
                 parquet::Encoding::type encoding, arrow::util::Codec* codec, ColumnChunk& chunk) {
  if (!codec) {
    chunk.pages = encoder.download(false, [&](std::size_t page, std::int64_t bytes) {
      return chunk.add_page(shapes[page], encoding, bytes);
    });
  } else if (chunk.codec == arrow::Compression::SNAPPY) {
    chunk.pages = encoder.download(true, [&](std::size_t page, std::int64_t bytes) {
      std::array<std::uint8_t, 10> digits{};
      const std::string length(digits.data(), put_varint(digits.data(), shapes[page].bytes));
      return chunk.add_page(shapes[page], encoding, std::ssize(length) + bytes) + length;
    });
  } else {
    const BufferPtr plain = encoder.download(false, [](std::size_t, std::int64_t) { return ""; });
    arrow::BufferVector stored;
    for (std::int64_t first = 0; const PageShape& page : shapes) {
      stored.push_back(compressed(*codec, *arrow::SliceBuffer(plain, first, page.bytes)));
      first += page.bytes;
    }
    chunk.set_pages(shapes, encoding, stored);
  }
}

std::optional<ColumnChunk> encoded_chunk(const arrow::Array& column, PageEncoder& encoder,
                                         const parquet::ColumnDescriptor& leaf,
                                         arrow::Compression::type codec_type, bool avoids_deltas) {
  ColumnChunk chunk = ColumnChunk::of(leaf, column.length(), encoder.nulls());
  const ColumnEncoding choice =
      encoder.nulls() == column.length()
          ? ColumnEncoding::plain
          : choose_encoding(*column.type(), column.length(), [&] { return encoder.sample(); });
  const bool has_dictionary = choice == ColumnEncoding::dictionary;
  const auto dictionary = has_dictionary ? encoder.make_dictionary() : PageEncoder::Dictionary{};
  set_extremes(chunk.statistics, {encoder.extremes()});

  const parquet::Encoding::type encoding =
      encoding_for(avoids_deltas ? without_deltas(choice) : choice, leaf, chunk.statistics);
  const bool has_prefix = encoding == parquet::Encoding::DELTA_BYTE_ARRAY;
  auto codec = unwrap(arrow::util::Codec::Create(codec_type));
  const bool whole_bytes = codec && dictionary.retraces;
  const std::vector<PageShape> shapes =
      encoder.encode({.encoding = static_cast<kernels::PageEncoding>(encoding),
                      .has_levels = leaf.max_definition_level() > 0,
                      .prefix = static_cast<Row>(has_prefix ? shared_prefix(chunk.statistics) : 0),
                      .index_bits = index_bits(dictionary.size, whole_bytes),
                      .has_runs = !whole_bytes});
  if (std::ranges::max(shapes, {}, &PageShape::bytes).bytes >> 30) return {};

  const auto end_of = [&](std::size_t page) {
    return PageEnd{shapes[page].bytes,
                   [&, page](std::int64_t bytes) { return encoder.tail(page, bytes); }};
  };
  if (codec && !whole_bytes &&
      !is_worth_compressing(*codec, end_of(has_dictionary), has_dictionary ? end_of(0) : PageEnd{}))
    codec = nullptr;
  if (codec) chunk.codec = codec_type;
  fetch_pages(encoder, shapes, encoding, codec.get(), chunk);
  return chunk;
}

}  // namespace

std::optional<ColumnChunk> write_pages_on_gpu(const arrow::ArrayVector& chunks,
                                              const parquet::ColumnDescriptor& leaf,
                                              arrow::Compression::type codec_type,
                                              bool avoids_deltas, const TableBackend& tables) try {
  const ArrayPtr column = tables.flatten(chunks, chunks.front()->type());
  if (column->length() >> 30) return {};
  return encoded_chunk(*column, *tables.page_encoder(column), leaf, codec_type, avoids_deltas);
} catch (const kernels::DeviceFull&) {
  return {};
}

}  // namespace tenon::detail
