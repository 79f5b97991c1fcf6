#pragma once

#include <filesystem>

#include "host/stream/rocksdb/entries.hpp"

namespace tenon::detail {

/// Entries on disk. It keeps no log: only a snapshot outlives a crash. Thread-safe.
class Database {
 public:
  virtual ~Database() = default;

  virtual void apply(const Changes& changes) = 0;
  virtual std::optional<std::string> get(std::string_view key) = 0;
  /// Visits the entries in [from, to), upwards or downwards, as they stood at the call.
  virtual void scan(std::string_view from, std::string_view to, const VisitEntry& visit) = 0;
  virtual void scan_back(std::string_view from, std::string_view to, const VisitEntry& visit) = 0;
  /// Makes `folder`, on the disk. Files that have not changed are linked, and not copied.
  virtual void snapshot(const std::filesystem::path& folder) = 0;
  virtual std::int64_t bytes_on_disk() = 0;
};

bool has_rocksdb();
/// It uses about `memory` bytes for buffers and a cache.
std::unique_ptr<Database> open_rocksdb(const std::filesystem::path& folder, std::int64_t memory);

}  // namespace tenon::detail
