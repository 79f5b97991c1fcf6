#pragma once

#include <filesystem>

#include "host/base/descriptor.hpp"

namespace tenon::detail {

std::filesystem::path hidden_name_beside(const std::filesystem::path& path);

/// Returns once a file, or a folder's list of names, is on the disk.
void sync_to_disk(const std::filesystem::path& path);
/// Makes a folder, and those above it, so that they outlast a crash.
void create_on_disk(const std::filesystem::path& folder);

/// A file that appears whole, at `commit`, or not at all.
///
/// It is written without a name, so even a killed process leaves nothing. A file system that cannot
/// do that gets a hidden name, which the destructor removes. "-", a pipe or a device is written in
/// place.
class OutputFile {
 public:
  explicit OutputFile(const std::filesystem::path& path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  int descriptor() const { return file_.get(); }
  bool in_place() const { return target_.empty(); }
  void commit() { commit_as(target_); }
  /// Under another name on the same file system.
  void commit_as(const std::filesystem::path& target);

 private:
  std::filesystem::path target_;
  std::filesystem::path hidden_;  // set while that name exists
  Descriptor file_;
};

}  // namespace tenon::detail
