// The local disk, or an object store.
#pragma once

#include <arrow/filesystem/filesystem.h>

#include <optional>
#include <vector>

#include "host/io/common/text_file.hpp"

namespace tenon::detail {

struct FoundFile {
  std::string name;
  FilePtr file;
  /// From its `name=value` folders.
  std::vector<std::pair<std::string, std::optional<std::string>>> partitions = {};
};

/// How a folder's name spells a null.
inline constexpr std::string_view null_partition = "__HIVE_DEFAULT_PARTITION__";

bool is_address(std::string_view path);
/// Without the keys and settings that an address may hold.
std::string shown_name(const std::string& path);

/// Its paths have no scheme.
class FileSystem {
 public:
  /// The one that a user's path or address is in.
  explicit FileSystem(const std::string& named);
  /// One that stands in for the local disk.
  explicit FileSystem(std::shared_ptr<arrow::fs::FileSystem> system) : system_(std::move(system)) {}

  /// What was named.
  const std::string& path() const { return path_; }
  bool is_local() const { return prefix_.empty(); }
  arrow::fs::FileInfo info(const std::string& path) const;
  /// By name. Empty if there is no such folder.
  arrow::fs::FileInfoVector list(const std::string& folder) const;
  FoundFile open(const arrow::fs::FileInfo& info) const;
  FoundFile open(const std::string& path) const;

 private:
  std::shared_ptr<arrow::fs::FileSystem> system_;
  std::string path_;
  std::string prefix_;
};

}  // namespace tenon::detail
