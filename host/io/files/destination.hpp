#pragma once

#include <map>
#include <mutex>

#include "host/io/common/writers.hpp"
#include "host/io/files/output_folder.hpp"

namespace tenon::detail {

/// Refuses options that do not suit the path or the format.
Format format_for(const std::filesystem::path& path, const WriteOptions& options);

/// One file, or a folder of parts.
class Destination {
 public:
  Destination(const std::filesystem::path& path, SchemaPtr schema, const WriteOptions& options,
              std::optional<FileGpu> gpu = {});

  /// A block goes to the part that its first row belongs in.
  Commit encode(Batches block, std::uint64_t rows_before);
  /// For a partitioned folder, in place of `encode`: the rows of each folder come together.
  void append(const std::string& folder, Batches block);
  void finish();

 private:
  struct Part {
    Part(std::unique_ptr<OutputFile> opened, std::string below)
        : file(std::move(opened)), folder(std::move(below)) {}

    std::unique_ptr<OutputFile> file;
    std::string folder;
    std::unique_ptr<Output> out = nullptr;
    std::unique_ptr<Writer> writer = nullptr;
    std::int64_t rows = 0;
  };

  Part& part_at(std::uint64_t number, const std::string& folder = {});
  std::unique_ptr<Writer> writer_for(Part& part) const;
  void finish_parts_before(std::uint64_t number);

  std::filesystem::path path_;
  SchemaPtr schema_;
  WriteOptions options_;
  Format format_;
  std::optional<FileGpu> gpu_;
  std::optional<OutputFolder> folder_;
  std::mutex mutex_;
  std::map<std::uint64_t, std::unique_ptr<Part>> parts_;
};

}  // namespace tenon::detail
