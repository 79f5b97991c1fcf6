// A checkpoint's container: a version, sections, and a checksum. docs/checkpoints.md has the
// format.
#pragma once

#include <filesystem>
#include <functional>

#include "host/base/descriptor.hpp"

namespace tenon::detail {

using PutSection = std::function<void(std::string_view)>;

/// The file appears whole or not at all, and is then on the disk.
void write_checkpoint(const std::filesystem::path& path,
                      const std::function<void(const PutSection&)>& sections);

struct CheckpointFile {
  std::uint64_t version = 0;
  std::vector<BufferPtr> sections;
};

/// Refuses a damaged file, or a later version.
CheckpointFile read_checkpoint(const std::filesystem::path& path);
void require_sound_checkpoint(bool holds);

/// One run's checkpoints. The next is written beside the one in force, and then takes its place.
class CheckpointFolder {
 public:
  /// Refuses a folder that another run is using.
  explicit CheckpointFolder(const std::filesystem::path& path);

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path current() const { return path_ / "checkpoint"; }
  std::filesystem::path next() const { return path_ / "checkpoint.next"; }
  void advance() const;

 private:
  std::filesystem::path path_;
  Descriptor lock_;
};

}  // namespace tenon::detail
