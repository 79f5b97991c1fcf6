// A Source for each file format. `open` puts the file's name on what they throw.
#pragma once

#include "host/exec/plan/source.hpp"
#include "host/io/common/file_system.hpp"
#include "tenon/files.hpp"

namespace tenon::detail {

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
  virtual std::unique_ptr<FileReader> with_type(int /*column*/, const TypePtr& /*type*/) const {
    return nullptr;
  }
  virtual std::unique_ptr<FileReader> with_indices(int /*column*/) const { return nullptr; }
  virtual Message ambiguity(int /*column*/) const { return {}; }
  virtual bool applies_filters(int /*column*/) const { return false; }
  virtual std::optional<ValueRange> bounds(int /*column*/) const { return {}; }
  /// The same rows with its INT96 columns in microseconds, if they are not yet; else null.
  virtual std::unique_ptr<FileReader> in_microseconds(const Notice& /*notice*/) const {
    return nullptr;
  }
  virtual bool suits_gpu() const { return false; }
  virtual std::string why_on_host(int /*column*/) const { return "it is not in a Parquet file"; }
};

using ReaderPtr = std::shared_ptr<const FileReader>;

/// One of an input's files.
struct Part {
  FoundFile found;
  ReaderPtr reader;
};

/// Reads the `columns` of a file in order, on this thread.
void for_each_batch(const FileReader& reader, const ColumnList& columns,
                    const std::function<void(const arrow::RecordBatch&)>& visit);

/// `notice` is set.
struct TextOptions : ReadOptions {
  std::string file = {};
  /// Lines that start with one of these are no rows.
  std::vector<std::string> comments = {};
  /// If there is one, types may come from the first rows alone, and it is then set. A later value
  /// that has another type is an error, after which the caller opens the file again without it.
  bool* sampled = nullptr;
};

std::unique_ptr<FileReader> parquet_reader(FilePtr file, const Notice& notice = {});
std::unique_ptr<FileReader> avro_reader(const FilePtr& file);
std::unique_ptr<FileReader> csv_reader(FilePtr file, char usual_delimiter,
                                       const TextOptions& options);
std::unique_ptr<FileReader> jsonl_reader(FilePtr file, const TextOptions& options);
/// Of either form of Arrow IPC: the file, or the stream.
std::unique_ptr<FileReader> ipc_reader(FilePtr file);
std::shared_ptr<arrow::RecordBatchReader> ipc_stream(
    const std::shared_ptr<arrow::io::InputStream>& input);

inline constexpr std::string_view parquet_magic = "PAR1";
inline constexpr std::string_view ipc_file_magic = "ARROW1";
inline constexpr std::string_view avro_magic = "Obj\x01";
inline constexpr std::string_view ipc_stream_magic = "\xFF\xFF\xFF\xFF";

/// A split that calls `open` when it is first read, so that waiting splits hold nothing.
inline Split lazily(std::function<NextBatch()> open, std::optional<std::int64_t> first_row = {}) {
  const auto next = [open = std::move(open), opened = NextBatch()]() mutable {
    if (!opened) opened = open();
    return opened();
  };
  return {next, first_row};
}

}  // namespace tenon::detail
