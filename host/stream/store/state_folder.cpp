#include "host/stream/store/state_folder.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include <fstream>

#include "host/column/byte_strings.hpp"

namespace tenon::detail {
namespace {

constexpr std::string_view open_state_prefix = "tenon-rocksdb.tmp-";
constexpr std::string_view snapshot_prefix = "rocksdb-";

std::vector<std::filesystem::path> paths_starting(const std::filesystem::path& folder,
                                                  std::string_view prefix) {
  std::vector<std::filesystem::path> paths;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    if (entry.path().filename().native().starts_with(prefix)) paths.push_back(entry.path());
  }
  std::ranges::sort(paths);
  return paths;
}

int open_folder(const std::filesystem::path& path) {
  return ::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

/// A run locks its folder before it writes there. Another user's does not open.
void remove_if_abandoned(const std::filesystem::path& path) {
  const int number = open_folder(path);
  if (number < 0) return;
  const Descriptor folder(number);
  std::error_code ignored;
  if (!is_empty(path, ignored) && flock(folder.get(), LOCK_EX | LOCK_NB) == 0)
    remove_all(path, ignored);
}

/// These never change, and have checksums of their own.
bool is_sorted_table(const std::filesystem::path& file) { return file.extension() == ".sst"; }

}  // namespace

StateFolder::StateFolder(const std::filesystem::path& parent) {
  with_error_context("cannot keep the stream's state in " + file_name(parent), [&] {
    std::ranges::for_each(paths_starting(parent, open_state_prefix), remove_if_abandoned);
    std::string name = (parent / open_state_prefix).native() + "XXXXXX";
    system_call(mkdtemp(name.data()) ? 0 : -1);
    path_ = name;
    lock_ = Descriptor(open_folder(path_));
    system_call(flock(lock_.get(), LOCK_EX));
  });
}

StateFolder::~StateFolder() {
  std::error_code ignored;
  remove_all(path_, ignored);
}

void StateFolder::fill_from(const std::filesystem::path& snapshot, std::string_view listing) const {
  if (!is_directory(snapshot) || list_snapshot(snapshot) != listing)
    throw Error(ErrorKind::bad_data, "its folder " + file_name(snapshot) +
                                         " is damaged. Put back a copy, or start again with a new "
                                         "checkpoint and output");
  for (const auto& file : paths_starting(snapshot, "")) {
    std::error_code no_link;
    if (is_sorted_table(file)) create_hard_link(file, path_ / file.filename(), no_link);
    if (!is_sorted_table(file) || no_link) copy_file(file, path_ / file.filename());
  }
}

std::filesystem::path snapshot_folder(const std::filesystem::path& parent, std::uint64_t epoch) {
  return parent / std::string(snapshot_prefix).append(std::to_string(epoch));
}

std::string list_snapshot(const std::filesystem::path& snapshot) {
  std::string listing;
  for (const auto& file : paths_starting(snapshot, "")) {
    listing += file.filename().native() + ' ' + std::to_string(file_size(file));
    if (!is_sorted_table(file)) {
      std::ifstream in(file, std::ios::binary);
      const std::string bytes(std::istreambuf_iterator<char>(in), {});
      listing += ' ' + std::to_string(XXH3_64bits(bytes.data(), bytes.size()));
    }
    listing += '\n';
  }
  return listing;
}

void remove_other_snapshots(const std::filesystem::path& parent, std::uint64_t epoch) {
  for (const auto& folder : paths_starting(parent, snapshot_prefix)) {
    // RocksDB makes a snapshot under its name and ".tmp". Any other name is not ours.
    const std::string name = (folder.extension() == ".tmp" ? folder.stem() : folder.filename());
    const bool is_snapshot =
        is_directory(folder) && name.size() > snapshot_prefix.size() &&
        name.find_first_not_of("0123456789", snapshot_prefix.size()) == std::string::npos;
    if (is_snapshot && folder != snapshot_folder(parent, epoch)) remove_all(folder);
  }
}

}  // namespace tenon::detail
