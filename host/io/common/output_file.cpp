#include "host/io/common/output_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <random>

namespace tenon::detail {
namespace {

namespace fs = std::filesystem;

constexpr mode_t new_file_mode = 0666;  // less the umask
constexpr const char* own_descriptors = "/proc/self/fd/";

}  // namespace

fs::path hidden_name_beside(const fs::path& path) {
  std::random_device random;
  return path.parent_path() / (".tenon-" + std::to_string(random()) + std::to_string(random()));
}

void sync_to_disk(const fs::path& path) {
  system_call(fsync(Descriptor(::open(path.c_str(), O_RDONLY | O_CLOEXEC)).get()));
}

void create_on_disk(const std::filesystem::path& folder) {
  if (is_directory(folder)) return;
  const std::filesystem::path parent = (absolute(folder) / "").parent_path().parent_path();
  create_on_disk(parent);
  create_directory(folder);
  sync_to_disk(parent);
}

OutputFile::OutputFile(const fs::path& path) {
  if (path == "-") {
    file_ = Descriptor(dup(STDOUT_FILENO));
    return;
  }
  struct stat older{};
  const bool exists = stat(path.c_str(), &older) == 0;
  if (exists && !S_ISREG(older.st_mode)) {
    file_ = Descriptor(::open(path.c_str(), O_WRONLY | O_CLOEXEC));
    return;
  }
  // Renaming would replace a read-only file, and a link in place of what it points to.
  if (exists) system_call(access(path.c_str(), W_OK));
  target_ = fs::weakly_canonical(fs::absolute(path));

  const int nameless =
      fs::exists(own_descriptors)
          ? ::open(target_.parent_path().c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, new_file_mode)
          : -1;
  if (nameless >= 0) {
    file_ = Descriptor(nameless);
  } else {
    const fs::path name = hidden_name_beside(target_);
    file_ =
        Descriptor(::open(name.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, new_file_mode));
    hidden_ = name;
  }
  if (exists) fchmod(file_.get(), older.st_mode & ACCESSPERMS);  // not every file system has modes
}

OutputFile::~OutputFile() {
  if (!hidden_.empty()) unlink(hidden_.c_str());
}

void OutputFile::commit_as(const fs::path& target) {
  if (!in_place() && hidden_.empty()) {
    // A link cannot replace a file, so it goes by way of a name of its own.
    const fs::path name = hidden_name_beside(target_);
    const std::string self = own_descriptors + std::to_string(file_.get());
    system_call(linkat(AT_FDCWD, self.c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW));
    hidden_ = name;
  }
  system_call(close(file_.release()));  // a network file system reports a full disk only here
  if (!in_place()) system_call(rename(hidden_.c_str(), target.c_str()));
  hidden_.clear();
}

}  // namespace tenon::detail
