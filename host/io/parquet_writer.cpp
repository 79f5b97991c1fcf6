// Arrow's writer encodes one row group at a time. So each worker has it write a block as a small
// file in memory, and the files' pages are laid end to end under one footer, with offsets moved.
#include <arrow/io/memory.h>
#include <arrow/table.h>
#include <arrow/util/compression.h>
#include <parquet/arrow/writer.h>
#include <parquet/file_writer.h>
#include <parquet/statistics.h>

#include <map>

#include "host/engine/sizes.hpp"
#include "host/io/parquet_encoding.hpp"
#include "host/io/writers.hpp"

namespace tenon::detail {
namespace {

using Properties = std::shared_ptr<parquet::WriterProperties>;
constexpr std::int64_t magic_bytes = sizeof parquet::kParquetMagic;

arrow::Compression::type codec_named(const std::string& name) {
  using Codec = arrow::Compression;
  const std::map<std::string, Codec::type> codecs = {{"snappy", Codec::SNAPPY},
                                                     {"zstd", Codec::ZSTD},
                                                     {"gzip", Codec::GZIP},
                                                     {"brotli", Codec::BROTLI},
                                                     {"lz4", Codec::LZ4},
                                                     {"none", Codec::UNCOMPRESSED},
                                                     {"uncompressed", Codec::UNCOMPRESSED}};
  const auto codec = codecs.find(name);
  if (codec == codecs.end() || !arrow::util::Codec::IsAvailable(codec->second)) {
    throw Error(ErrorKind::wrong_call,
                "--compression " + quote(name) +
                    " is not available. Try snappy, zstd, gzip, brotli, lz4 or none");
  }
  return codec->second;
}

struct SmallFile {
  BufferPtr bytes;
  std::shared_ptr<parquet::FileMetaData> footer;
  Properties properties;
};

/// Copies a chunk's description, `shift` bytes further on. Returns where it ended before.
std::int64_t copy_chunk(const parquet::ColumnChunkMetaData& from,
                        parquet::ColumnChunkMetaDataBuilder& to, std::int64_t shift) {
  if (const auto stored = from.encoded_statistics()) {
    parquet::EncodedStatistics statistics = *stored;
    statistics.set_is_signed(to.descr()->sort_order() == parquet::SortOrder::SIGNED);
    to.SetStatistics(statistics);
  }
  std::map<parquet::Encoding::type, std::int32_t> dictionary_pages;
  std::map<parquet::Encoding::type, std::int32_t> data_pages;
  for (const auto& [kind, encoding, count] : from.encoding_stats()) {
    (kind == parquet::PageType::DICTIONARY_PAGE ? dictionary_pages : data_pages)[encoding] = count;
  }
  const bool has_dictionary = from.has_dictionary_page();
  const std::int64_t start =
      has_dictionary ? from.dictionary_page_offset() : from.data_page_offset();
  to.Finish(from.num_values(), has_dictionary ? start + shift : 0, -1,
            from.data_page_offset() + shift, from.total_compressed_size(),
            from.total_uncompressed_size(), has_dictionary, has_dictionary && data_pages.size() > 1,
            dictionary_pages, data_pages);
  return start + from.total_compressed_size();
}

class ParquetWriter final : public Writer {
 public:
  ParquetWriter(Output& out, SchemaPtr schema, arrow::Compression::type codec)
      : out_(out), schema_(std::move(schema)), codec_(codec), footer_(write_small({}).footer) {
    check(out_.Write(parquet::kParquetMagic, magic_bytes));
  }

  Commit encode(Batches block) override {
    return [this, file = write_small(block)] { append(file); };
  }

  void finish() override { parquet::WriteFileMetaData(*footer_, &out_); }

 private:
  Properties properties_for(const arrow::Table& table) const {
    parquet::WriterProperties::Builder builder;
    builder.compression(codec_)->max_row_group_length(table.num_rows() + 1);
    // A page index holds offsets too, and is of little use on rows in no order.
    builder.disable_write_page_index()->set_size_statistics_level(
        parquet::SizeStatisticsLevel::None);
    for (int i = 0; i < table.num_columns(); ++i) {
      const std::string& name = schema_->field(i)->name();
      const ColumnEncoding encoding = choose_encoding(*table.column(i));
      if (encoding != ColumnEncoding::dictionary) builder.disable_dictionary(name);
      // Properties go by dotted path, so "a.b" could also be a field of some other type within "a".
      if (encoding == ColumnEncoding::delta && name.find('.') == std::string::npos) {
        builder.encoding(name, parquet::Encoding::DELTA_BINARY_PACKED);
      }
    }
    return builder.build();
  }

  SmallFile write_small(const Batches& block) const {
    std::int64_t bytes = 1 << 16;
    for (const BatchPtr& batch : block) bytes += byte_size(*batch);
    const auto table = unwrap(arrow::Table::FromRecordBatches(schema_, block));
    const auto memory = unwrap(arrow::io::BufferOutputStream::Create(bytes));
    Properties properties = properties_for(*table);
    const auto writer = unwrap(parquet::arrow::FileWriter::Open(
        *schema_, arrow::default_memory_pool(), memory, properties,
        parquet::ArrowWriterProperties::Builder().store_schema()->build()));
    if (!block.empty()) check(writer->WriteTable(*table, table->num_rows()));
    check(writer->Close());
    return {unwrap(memory->Finish()), writer->metadata(), std::move(properties)};
  }

  void append(const SmallFile& file) {
    const std::int64_t shift = unwrap(out_.Tell()) - magic_bytes;
    const auto from = file.footer->RowGroup(0);
    const auto moved = parquet::FileMetaDataBuilder::Make(file.footer->schema(), file.properties);
    parquet::RowGroupMetaDataBuilder& to = *moved->AppendRowGroup();
    to.set_num_rows(from->num_rows());
    std::int64_t end = magic_bytes;
    for (int leaf = 0; leaf < from->num_columns(); ++leaf) {
      end = copy_chunk(*from->ColumnChunk(leaf), *to.NextColumnChunk(), shift);
    }
    to.Finish(from->total_byte_size());
    footer_->AppendRowGroups(*moved->Finish());
    check(out_.Write(file.bytes->data() + magic_bytes, end - magic_bytes));
  }

  Output& out_;
  SchemaPtr schema_;
  arrow::Compression::type codec_;
  std::shared_ptr<parquet::FileMetaData> footer_;
};

}  // namespace

std::unique_ptr<Writer> parquet_writer(Output& out, SchemaPtr schema,
                                       const std::string& compression) {
  return std::make_unique<ParquetWriter>(out, std::move(schema), codec_named(compression));
}

}  // namespace tenon::detail
