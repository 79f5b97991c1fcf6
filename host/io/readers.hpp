// A Source for each file format. `open` puts the file's name on what they throw.
#pragma once

#include <arrow/io/interfaces.h>

#include "host/engine/source.hpp"

namespace tenon::detail {

using FilePtr = std::shared_ptr<arrow::io::RandomAccessFile>;

/// What differs between formats.
class FileReader {
 public:
  virtual ~FileReader() = default;
  virtual SchemaPtr schema() const = 0;
  virtual std::int64_t rows() const = 0;
  /// An estimate of one column's decoded size.
  virtual std::int64_t bytes(int column) const = 0;
  /// The reader outlives the splits.
  virtual std::vector<Split> splits(const ScanRequest& request) const = 0;
  /// See `Source`.
  virtual std::unique_ptr<FileReader> with_raw_text(int /*column*/) const { return nullptr; }
};

std::unique_ptr<FileReader> parquet_reader(FilePtr file);
std::unique_ptr<FileReader> csv_reader(FilePtr file, char delimiter);
std::unique_ptr<FileReader> jsonl_reader(FilePtr file);
/// Of either form of Arrow IPC: the file, or the stream.
std::unique_ptr<FileReader> ipc_reader(FilePtr file);
std::shared_ptr<arrow::RecordBatchReader> ipc_stream(
    const std::shared_ptr<arrow::io::InputStream>& input);

inline constexpr std::string_view parquet_magic = "PAR1";
inline constexpr std::string_view ipc_file_magic = "ARROW1";
inline constexpr std::string_view ipc_stream_magic = "\xFF\xFF\xFF\xFF";

/// Reads a file from its start, without moving any shared position.
inline std::shared_ptr<arrow::io::InputStream> from_start(const FilePtr& file) {
  return unwrap(arrow::io::RandomAccessFile::GetStream(file, 0, unwrap(file->GetSize())));
}

/// A split that calls `open` when it is first read, so that waiting splits hold nothing.
inline Split lazily(std::function<NextBatch()> open, std::optional<std::int64_t> first_row = {}) {
  const auto next = [open = std::move(open), opened = NextBatch()]() mutable {
    if (!opened) opened = open();
    return opened();
  };
  return {next, first_row};
}

}  // namespace tenon::detail
