#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "tenon/error.hpp"
#include "tenon/input.hpp"
#include "tenon/rows.hpp"

namespace tenon {

enum class Format { parquet, csv, tsv, jsonl, arrow };

struct ReadOptions {
  /// Where piped text is held while its types are found. Empty means the system's folder.
  std::filesystem::path temp_dir = {};
};

/// Opens a file in the format of its extension, or of its first bytes. "-" is standard input.
Input open(const std::filesystem::path& path, const ReadOptions& options = {});

/// As `open`, but a .txt or .edges file is a list of edges: ids apart by spaces, with # comments.
Input open_edges(const std::filesystem::path& path, const ReadOptions& options = {});

struct WriteOptions {
  /// By default that of the path's extension, and CSV on standard output.
  std::optional<Format> format = {};
  /// For Parquet: snappy (the default), zstd, gzip, brotli, lz4 or none.
  std::optional<std::string> compression = {};
};

/// Writes the rows not yet read, encoding on every worker. "-" is standard output.
/// A file appears whole or not at all, and a failure leaves an older one as it was.
void write(Rows& rows, const std::filesystem::path& path, const WriteOptions& options = {});

}  // namespace tenon
