#include "host/io/files/checkpoint_file.hpp"

#include <arrow/io/file.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <bit>

#include "host/column/byte_strings.hpp"
#include "host/io/common/output_file.hpp"

namespace tenon::detail {
namespace {

static_assert(std::endian::native == std::endian::little);
constexpr std::string_view checkpoint_magic = "TENONCKP";
constexpr std::uint64_t checkpoint_version = 2;

std::size_t padding_after(std::size_t bytes) { return -bytes % 8; }

CheckpointFile sections_of(const BufferPtr& file) {
  const std::string_view bytes(*file);
  const auto word_at = [&](std::size_t offset) {
    std::uint64_t word = 0;
    bytes.copy(reinterpret_cast<char*>(&word), sizeof word, offset);
    return word;
  };
  require_sound_checkpoint(bytes.size() >= 24 && bytes.size() % 8 == 0 &&
                           bytes.starts_with(checkpoint_magic));
  const std::size_t end = bytes.size() - 8;
  require_sound_checkpoint(XXH3_64bits(bytes.data(), end) == word_at(end));
  if (word_at(8) > checkpoint_version)
    throw Error(ErrorKind::bad_data, "it has format version " + std::to_string(word_at(8)) +
                                         ", which needs a later tenon");
  std::vector<BufferPtr> sections;
  for (std::size_t offset = 16; offset < end;) {
    const std::uint64_t size = word_at(offset);
    require_sound_checkpoint(size <= end - offset - 8);
    sections.push_back(arrow::SliceBuffer(file, offset + 8, size));
    offset += 8 + size + padding_after(size);
  }
  return {word_at(8), std::move(sections)};
}

}  // namespace

void require_sound_checkpoint(bool holds) {
  if (!holds)
    throw Error(ErrorKind::bad_data,
                "it is damaged. Put back a copy, or start again with a new checkpoint and output");
}

void write_checkpoint(const std::filesystem::path& path,
                      const std::function<void(const PutSection&)>& sections) {
  with_error_context("cannot write the checkpoint " + path.native(), [&] {
    OutputFile file(path);
    DescriptorWriter out(file.descriptor());
    XXH3_state_t checksum{};
    XXH3_64bits_reset(&checksum);
    const auto put = [&](std::string_view bytes) {
      XXH3_64bits_update(&checksum, bytes.data(), bytes.size());
      check(out.Write(bytes));
    };
    const auto put_word = [&](std::uint64_t word) {
      put({reinterpret_cast<const char*>(&word), sizeof word});
    };
    put(checkpoint_magic);
    put_word(checkpoint_version);
    sections([&](std::string_view section) {
      put_word(section.size());
      put(section);
      put(std::string(padding_after(section.size()), '\0'));
    });
    put_word(XXH3_64bits_digest(&checksum));
    system_call(fsync(file.descriptor()));
    file.commit();
    sync_to_disk(absolute(path).parent_path());
  });
}

CheckpointFile read_checkpoint(const std::filesystem::path& path) {
  const auto file = unwrap(arrow::io::MemoryMappedFile::Open(path, arrow::io::FileMode::READ));
  return sections_of(unwrap(file->Read(unwrap(file->GetSize()))));
}

CheckpointFolder::CheckpointFolder(const std::filesystem::path& path) : path_(path) {
  with_error_context("cannot use the checkpoint " + path.native(), [&] {
    create_on_disk(path);
    lock_ = Descriptor(::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    if (flock(lock_.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
      throw Error(ErrorKind::io, "another run is using it");
    for (const auto& entry : std::filesystem::directory_iterator(path)) {
      if (entry.path().filename().native().starts_with(".tenon-"))
        remove(entry.path());  // of a killed run
    }
  });
}

void CheckpointFolder::advance() const {
  with_error_context("cannot write the checkpoint " + path_.native(), [&] {
    rename(next(), current());
    sync_to_disk(path_);
  });
}

}  // namespace tenon::detail
