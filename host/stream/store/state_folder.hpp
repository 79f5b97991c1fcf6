// The folders of a run's database: the one that is open, and a snapshot for each checkpoint.
#pragma once

#include <filesystem>

#include "host/base/descriptor.hpp"

namespace tenon::detail {

/// Where the database is open. It is removed with this object or, after a kill, by a later run.
class StateFolder {
 public:
  /// Its files can be linked into snapshots that are in `parent` too.
  explicit StateFolder(const std::filesystem::path& parent);
  StateFolder(const StateFolder&) = delete;
  StateFolder& operator=(const StateFolder&) = delete;
  ~StateFolder();

  const std::filesystem::path& path() const { return path_; }
  /// Takes a snapshot's files, and refuses them unless they are those of `listing`.
  void fill_from(const std::filesystem::path& snapshot, std::string_view listing) const;

 private:
  std::filesystem::path path_;
  Descriptor lock_;
};

std::filesystem::path snapshot_folder(const std::filesystem::path& parent, std::uint64_t epoch);
/// A line for each file: its name, its size and, unless RocksDB checks it, its checksum.
std::string list_snapshot(const std::filesystem::path& snapshot);
void remove_other_snapshots(const std::filesystem::path& parent, std::uint64_t epoch);

}  // namespace tenon::detail
