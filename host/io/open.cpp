#include <arrow/io/file.h>
#include <arrow/io/memory.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host/engine/temp_file.hpp"
#include "host/io/edge_list.hpp"
#include "host/io/formats.hpp"
#include "host/io/readers.hpp"

namespace tenon::detail {
namespace {

constexpr std::size_t head_bytes = 8;

class FileSource final : public Source {
 public:
  FileSource(std::string name, std::unique_ptr<FileReader> reader)
      : name_(std::move(name)), reader_(std::move(reader)) {}

  std::string name() const override { return name_; }
  SchemaPtr schema() const override { return reader_->schema(); }

  Extent extent(const ColumnList& columns) const override {
    Extent extent{.rows = reader_->rows()};
    for (const int column : columns) extent.bytes += reader_->bytes(column);
    return extent;
  }

  std::vector<Split> splits(const ScanRequest& request) override {
    std::vector<Split> splits = reader_->splits(request);
    for (Split& split : splits) {
      split.next = [subject = "cannot read " + name_, alive = reader_,
                    inner = std::move(split.next)] { return about(subject, std::cref(inner)); };
    }
    return splits;
  }

  SourcePtr with_raw_text(int column) const override {
    auto reader = reader_->with_raw_text(column);
    return reader ? std::make_shared<FileSource>(name_, std::move(reader)) : nullptr;
  }

 private:
  std::string name_;
  std::shared_ptr<const FileReader> reader_;
};

std::optional<Format> format_of_head(std::string_view head) {
  if (head.starts_with(parquet_magic)) return Format::parquet;
  if (head.starts_with(ipc_file_magic) || head.starts_with(ipc_stream_magic)) return Format::arrow;
  if (head.starts_with('{')) return Format::jsonl;
  return std::nullopt;
}

std::unique_ptr<FileReader> reader_for(Format format, Descriptor descriptor) {
  const FilePtr file = unwrap(arrow::io::ReadableFile::Open(descriptor.release()));
  switch (format) {
    case Format::parquet: return parquet_reader(file);
    case Format::csv: return csv_reader(file, ',');
    case Format::tsv: return csv_reader(file, '\t');
    case Format::jsonl: return jsonl_reader(file);
    default: return ipc_reader(file);
  }
}

/// Text is read twice, first for its types, and Parquet from its end: neither can stay in a pipe.
Descriptor spool(arrow::io::InputStream& pipe, const std::filesystem::path& folder) {
  TempFile file(folder);
  constexpr std::int64_t piece_bytes = 1 << 20;
  for (BufferPtr piece; (piece = unwrap(pipe.Read(piece_bytes)))->size() > 0;)
    file.append(std::string_view(*piece));
  return std::move(file.descriptor());
}

SourcePtr open_source(const std::filesystem::path& path, const std::string& name,
                      const ReadOptions& options) {
  const bool is_stdin = path == "-";
  Descriptor file(is_stdin ? dup(STDIN_FILENO) : ::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status{};
  system_call(fstat(file.get(), &status));
  if (S_ISDIR(status.st_mode)) throw Error(ErrorKind::io, "it is a folder. Name a file");

  const auto stream = std::make_shared<DescriptorReader>(Descriptor(dup(file.get())));
  const std::string head = stream->head(head_bytes);
  if (head.empty()) throw Error(ErrorKind::bad_data, "it is empty");
  std::optional<Format> format = format_of_extension(path);
  if (!format) format = format_of_head(head);

  if (is_stdin || !S_ISREG(status.st_mode)) {
    if (head.starts_with(ipc_stream_magic)) return stream_source(ipc_stream(stream), name);
    file = spool(*stream, options.temp_dir);
    format = format.value_or(Format::csv);
  }
  if (!format) {
    throw Error(ErrorKind::wrong_call,
                std::string("its format is unknown. Its name should end in ") + known_extensions);
  }
  return std::make_shared<FileSource>(name, reader_for(*format, std::move(file)));
}

}  // namespace
}  // namespace tenon::detail

tenon::Input tenon::open(const std::filesystem::path& path, const ReadOptions& options) {
  const std::string name = path == "-" ? "standard input" : path.string();
  return detail::Source::as_input(detail::about(
      "cannot read " + name, [&] { return detail::open_source(path, name, options); }));
}

tenon::Input tenon::open_edges(const std::filesystem::path& path, const ReadOptions& options) {
  using namespace detail;
  if (path.extension() != ".txt" && path.extension() != ".edges") return open(path, options);
  return Source::as_input(about("cannot read " + path.string(), [&] {
    const auto file = unwrap(arrow::io::ReadableFile::Open(
        Descriptor(::open(path.c_str(), O_RDONLY | O_CLOEXEC)).release()));
    const BufferPtr csv =
        edge_list_as_csv(std::string_view(*unwrap(file->ReadAt(0, unwrap(file->GetSize())))));
    return std::make_shared<FileSource>(
        path, csv_reader(std::make_shared<arrow::io::BufferReader>(csv), ','));
  }));
}
