// An epoch's part is written under a hidden name, and takes its own once its checkpoint is in
// force.
#include <charconv>

#include "host/io/common/file_system.hpp"
#include "host/io/common/formats.hpp"
#include "host/io/common/output_file.hpp"
#include "host/io/common/streaming.hpp"
#include "host/io/files/output_folder.hpp"

namespace tenon::detail {
namespace {

class EpochFolder final : public RowSink {
 public:
  EpochFolder(FileOutput output, bool resumes) : folder_(output.path), parts_(std::move(output)) {
    const std::filesystem::path& path = folder_;
    parts_.path /= unsealed;
    if (path == "-" || is_address(path.native()) || (path.has_filename() && !is_directory(path)))
      throw Error(ErrorKind::wrong_call, "with " + option("checkpoint") +
                                             ", rows go to a folder or a topic" + advice("End ") +
                                             quote(shown_name(path)) + " with /");
    if (parts_.options.part_rows)
      throw Error(ErrorKind::wrong_call,
                  "each checkpoint makes a part, so leave out " + option("part_rows"));
    if (!parts_.options.format)
      parts_.options.format = format_of_extension(path.has_filename() ? path : path.parent_path())
                                  .value_or(Format::parquet);
    with_error_context("cannot write " + file_name(folder_), [&] {
      create_on_disk(folder_);
      if (!resumes && has_parts())
        throw Error(ErrorKind::io,
                    "it holds files, and the checkpoint is new. Name a new or empty folder");
    });
    open_part();  // refuses wrong options at once
    part_ = nullptr;
  }

  void write(const BatchPtr& rows) override {
    if (!part_) open_part();
    part_->write(rows);
    is_open_ = true;
  }

  void catch_up() override {
    if (is_open_) part_->catch_up();
  }

  void seal(std::uint64_t epoch) override {
    if (!part_) return;
    is_open_ = false;
    std::exchange(part_, nullptr)->finish();
    with_error_context("cannot write " + file_name(folder_),
                       [&] { rename(folder_ / unsealed, sealed_part(epoch)); });
  }

  void sync(std::uint64_t epoch) const override {
    with_error_context("cannot write " + file_name(folder_), [&] {
      if (exists(sealed_part(epoch))) sync_to_disk(sealed_part(epoch));
      sync_to_disk(folder_);
    });
  }

  void publish(std::uint64_t epoch) override {
    with_error_context("cannot write " + file_name(folder_), [&] {
      for (const std::string& name : names()) {
        std::uint64_t own = 0;
        if (name.starts_with(sealed))
          std::from_chars(name.data() + sealed.size(), name.data() + name.size(), own);
        if (name.starts_with(sealed) && own <= epoch) {
          rename(folder_ / name,
                 folder_ / (name.substr(1) + extension_for(*parts_.options.format)));
        } else if (name.starts_with(sealed) || (name.starts_with(".tenon-") && !part_)) {
          remove(folder_ / name);
        }
      }
    });
  }

  /// A result with no rows still has its columns.
  void finish() override {
    if (has_parts()) return;
    open_part();
    seal(0);
    sync(0);
    publish(0);
  }

 private:
  static constexpr std::string_view unsealed = ".tenon-open";
  static constexpr std::string_view sealed = ".part-";

  void open_part() { part_ = file_sink(parts_); }
  std::filesystem::path sealed_part(std::uint64_t epoch) const {
    return folder_ / std::string(sealed).append(zero_padded(epoch, 10));
  }

  std::vector<std::string> names() const {
    std::vector<std::string> all;
    for (const auto& entry : std::filesystem::directory_iterator(folder_))
      all.push_back(entry.path().filename());
    return all;
  }

  bool has_parts() const {
    return std::ranges::any_of(
        names(), [](const std::string& name) { return name[0] != '.' && name[0] != '_'; });
  }

  std::filesystem::path folder_;
  FileOutput parts_;
  std::unique_ptr<RowSink> part_;
  std::atomic<bool> is_open_ = false;  // for `catch_up`, on another worker
};

}  // namespace

std::unique_ptr<RowSink> epoch_folder(FileOutput output, bool resumes) {
  return std::make_unique<EpochFolder>(std::move(output), resumes);
}

}  // namespace tenon::detail
