// Finds the pages of a column chunk, for the CPU's decoder and the GPU's alike.
#pragma once

#include <arrow/memory_pool.h>
#include <parquet/column_reader.h>
#include <parquet/metadata.h>
#include <parquet/properties.h>

#include "host/io/common/text_file.hpp"

namespace tenon::detail {

/// A column chunk's pages. Their checksums are verified, and any codec but Snappy is undone.
struct StoredPages {
  std::unique_ptr<parquet::PageReader> reader;
  const parquet::ColumnDescriptor* leaf;
  bool snappy;
};

struct ParquetFile {
  FilePtr bytes;
  /// Pages have every size, and Arrow's pool would set a huge page aside for each.
  parquet::ReaderProperties properties{arrow::system_memory_pool()};
  std::shared_ptr<parquet::FileMetaData> footer = nullptr;

  const parquet::ColumnDescriptor& column(int leaf) const {
    return *footer->schema()->Column(leaf);
  }
  /// Whether the chunk is flat, is not encrypted, and has a value or a null for each row.
  bool is_flat(int group, int leaf) const;
  /// Whether the footer says that all the chunk's data pages hold indices into its dictionary.
  bool has_only_indices(int group, int leaf) const;
  /// Of a flat chunk.
  StoredPages pages(int group, int leaf) const;
};

}  // namespace tenon::detail
