// Arrow's writer encodes one row group at a time. Here each worker encodes a whole row group in
// memory, and the groups are laid end to end under one footer.
#include <arrow/io/memory.h>
#include <arrow/table.h>
#include <arrow/util/compression.h>
#include <parquet/arrow/schema.h>
#include <parquet/arrow/writer.h>
#include <parquet/file_writer.h>

#include "host/column/batch.hpp"
#include "host/column/gather.hpp"
#include "host/column/merged_dictionary.hpp"
#include "host/io/common/writers.hpp"
#include "host/io/parquet/parquet_metadata.hpp"
#include "host/io/parquet_writing/parquet_gpu_writer.hpp"
#include "host/io/parquet_writing/parquet_pages.hpp"

namespace tenon::detail {
namespace {

using arrow::Compression;

Compression::type codec_named(const std::string& name) {
  const std::map<std::string, Compression::type> codecs = {
      {"snappy", Compression::SNAPPY},
      {"zstd", Compression::ZSTD},
      {"gzip", Compression::GZIP},
      {"brotli", Compression::BROTLI},
      {"lz4", Compression::LZ4},
      {"none", Compression::UNCOMPRESSED},
      {"uncompressed", Compression::UNCOMPRESSED}};
  const auto codec = codecs.find(name);
  if (codec == codecs.end() || !arrow::util::Codec::IsAvailable(codec->second)) {
    throw Error(ErrorKind::wrong_call,
                option("compression") + " " + quote(name) +
                    " is not available. Try snappy, zstd, gzip, brotli, lz4 or none");
  }
  return codec->second;
}

/// A table as Arrow writes it: a file in memory with at most one row group.
struct SmallFile {
  BufferPtr bytes;
  std::shared_ptr<parquet::FileMetaData> footer;

  SmallFile(const arrow::Table& table, Compression::type codec, bool dictionaries) {
    parquet::WriterProperties::Builder builder;
    builder.compression(codec)->max_row_group_length(table.num_rows() + 1);
    builder.disable_write_page_index()->set_size_statistics_level(
        parquet::SizeStatisticsLevel::None);
    if (!dictionaries) builder.disable_dictionary();
    const auto memory = unwrap(arrow::io::BufferOutputStream::Create());
    const auto writer = unwrap(parquet::arrow::FileWriter::Open(
        *table.schema(), arrow::default_memory_pool(), memory, builder.build(),
        parquet::ArrowWriterProperties::Builder().store_schema()->build()));
    if (table.num_rows() > 0) check(writer->WriteTable(table, table.num_rows()));
    check(writer->Close());
    bytes = unwrap(memory->Finish());
    footer = writer->metadata();
  }

  ColumnChunk chunk(int leaf) const {
    const auto group = footer->RowGroup(0);
    const auto from = group->ColumnChunk(leaf);
    const std::int64_t start =
        from->has_dictionary_page() ? from->dictionary_page_offset() : from->data_page_offset();
    ColumnChunk chunk{.pages = arrow::SliceBuffer(bytes, start, from->total_compressed_size()),
                      .dictionary_bytes = from->data_page_offset() - start,
                      .uncompressed_bytes = from->total_uncompressed_size(),
                      .values = from->num_values(),
                      .codec = from->compression()};
    for (const auto& [kind, encoding, count] : from->encoding_stats()) {
      (kind == parquet::PageType::DICTIONARY_PAGE ? chunk.dictionary_pages
                                                  : chunk.data_pages)[encoding] = count;
    }
    if (const auto statistics = from->encoded_statistics()) chunk.statistics = *statistics;
    return chunk;
  }
};

void describe(ColumnChunk chunk, std::int64_t offset, parquet::ColumnChunkMetaDataBuilder& to) {
  if (chunk.statistics.is_set()) {
    chunk.statistics.set_is_signed(to.descr()->sort_order() == parquet::SortOrder::SIGNED);
    to.SetStatistics(chunk.statistics);
  }
  const bool has_dictionary = chunk.dictionary_bytes > 0;
  to.Finish(chunk.values, has_dictionary ? offset : 0, -1, offset + chunk.dictionary_bytes,
            chunk.pages->size(), chunk.uncompressed_bytes, has_dictionary,
            has_dictionary && chunk.data_pages.size() > 1, chunk.dictionary_pages,
            chunk.data_pages);
}

/// One column, as a table that Arrow can write and then read again.
std::shared_ptr<arrow::Table> alone(const std::shared_ptr<arrow::Field>& field,
                                    arrow::ArrayVector chunks) {
  if (field->type()->id() == arrow::Type::DICTIONARY) {
    // A row group is read as one dictionary, which must fit the index type.
    if (field->type()->byte_width() < 4) {
      chunks = with_error_context("column " + column_name(field->name()),
                                  [&] { return share_dictionary(chunks); });
    }
    // Parquet's dictionaries cannot hold a null.
    if (std::ranges::any_of(chunks, [](const ArrayPtr& chunk) {
          return chunk->data()->dictionary->GetNullCount() > 0;
        })) {
      std::ranges::transform(chunks, chunks.begin(),
                             [](const ArrayPtr& chunk) { return plain_values(chunk); });
    }
  }
  const auto column = std::make_shared<arrow::ChunkedArray>(std::move(chunks));
  return arrow::Table::Make(arrow::schema({field->WithType(column->type())}), {column});
}

class ParquetWriter final : public Writer {
 public:
  ParquetWriter(Output& out, const arrow::Schema& schema, const WriteOptions& options,
                std::optional<FileGpu> gpu)
      : out_(out),
        schema_(for_footer(schema)),
        codec_(codec_named(options.compression.value_or("snappy"))),
        avoids_deltas_(options.plain_encodings),
        gpu_(std::move(gpu)),
        footer_(SmallFile(*unwrap(arrow::Table::MakeEmpty(schema_)), codec_, false).footer),
        leaves_(*footer_->schema()) {
    check(out_.Write(parquet::kParquetMagic, sizeof parquet::kParquetMagic));
  }

  Commit encode(Batches block) override {
    const auto rows = static_cast<std::int64_t>(rows_in(block));
    std::vector<arrow::ArrayVector> columns(schema_->num_fields());
    for (const BatchPtr& batch : std::exchange(block, {})) {
      for (int i = 0; i < schema_->num_fields(); ++i) columns[i].push_back(batch->column(i));
    }
    std::vector<ColumnChunk> chunks;
    // Each column is freed once it is encoded, so that a block is not held in both forms.
    for (int i = 0; i < schema_->num_fields(); ++i)
      encode_column(schema_->field(i), std::move(columns[i]), chunks);
    return [this, chunks = std::move(chunks), rows] { append(chunks, rows); };
  }

  void finish() override { parquet::WriteFileMetaData(*footer_, &out_); }

 private:
  void encode_column(const std::shared_ptr<arrow::Field>& field, arrow::ArrayVector arrays,
                     std::vector<ColumnChunk>& chunks) const {
    const parquet::ColumnDescriptor& leaf = *leaves_.Column(static_cast<int>(chunks.size()));
    for (ArrayPtr& array : arrays) {
      if (array->type_id() == arrow::Type::TIMESTAMP && !array->type()->Equals(field->type()))
        array = cast(to_host(array), field->type());
    }
    const auto is_on_gpu = [](const ArrayPtr& array) { return gpu_of(*array->data()).has_value(); };
    if (encodes_own_pages(*field) && std::ranges::any_of(arrays, is_on_gpu)) {
      if (auto chunk = write_pages_on_gpu(arrays, leaf, codec_, avoids_deltas_, *gpu_->tables))
        return chunks.push_back(std::move(*chunk));
      gpu_->note("a row group is too large to encode on the GPU, and is encoded on the host");
    }
    std::ranges::transform(arrays, arrays.begin(), Transfer());
    const arrow::ChunkedArray column(std::move(arrays));
    const ColumnEncoding encoding = choose_encoding(column);
    if (encodes_own_pages(*field))
      return chunks.push_back(
          write_pages(column, leaf, avoids_deltas_ ? without_deltas(encoding) : encoding, codec_));
    const SmallFile file(*alone(field, column.chunks()), codec_,
                         encoding == ColumnEncoding::dictionary);
    for (int part = 0; part < file.footer->num_columns(); ++part)
      chunks.push_back(file.chunk(part));
  }

  void append(const std::vector<ColumnChunk>& chunks, std::int64_t rows) {
    parquet::WriterProperties::Builder codecs;
    for (int leaf = 0; leaf < leaves_.num_columns(); ++leaf) {
      codecs.compression(leaves_.Column(leaf)->path(), chunks[leaf].codec);
    }
    const auto footer = parquet::FileMetaDataBuilder::Make(&leaves_, codecs.build());
    parquet::RowGroupMetaDataBuilder& group = *footer->AppendRowGroup();
    group.set_num_rows(rows);
    std::int64_t bytes = 0;
    for (const ColumnChunk& chunk : chunks) {
      describe(chunk, unwrap(out_.Tell()), *group.NextColumnChunk());
      check(out_.Write(chunk.pages));
      bytes += chunk.uncompressed_bytes;
    }
    group.Finish(bytes);
    footer_->AppendRowGroups(*footer->Finish());
  }

  Output& out_;
  SchemaPtr schema_;
  Compression::type codec_;
  bool avoids_deltas_;
  std::optional<FileGpu> gpu_;
  std::shared_ptr<parquet::FileMetaData> footer_;
  const parquet::SchemaDescriptor& leaves_;
};

}  // namespace

bool encodes_own_pages(const arrow::Field& field) {
  // The footer is told codecs by dotted path, and "a.b" could also be a field within "a".
  return has_own_pages(*field.type()) && field.name().find('.') == std::string::npos;
}

std::unique_ptr<Writer> parquet_writer(Output& out, const SchemaPtr& schema,
                                       const WriteOptions& options, std::optional<FileGpu> gpu) {
  for (const auto& field : schema->fields()) {
    parquet::schema::NodePtr node;
    if (parquet::arrow::FieldToNode(field, *parquet::default_writer_properties(),
                                    *parquet::default_arrow_writer_properties(), &node)
            .ok()) {
      continue;
    }
    throw Error(ErrorKind::wrong_call,
                "Parquet has no type for column " + column_name(field->name()) + " (" +
                    field->type()->ToString() + ")" +
                    advice("Write an .arrow file, or leave it out with ") + option("select"));
  }
  return std::make_unique<ParquetWriter>(out, *schema, options, std::move(gpu));
}

}  // namespace tenon::detail
