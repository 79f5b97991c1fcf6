#include "host/io/files/open.hpp"

#include <arrow/io/file.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host/base/temp_file.hpp"
#include "host/io/common/formats.hpp"
#include "host/io/csv/edge_list.hpp"
#include "host/io/files/casts.hpp"
#include "host/io/files/locate.hpp"
#include "host/io/files/many_files.hpp"
#include "host/io/lake/lake.hpp"

namespace tenon::detail {
namespace {

constexpr std::size_t head_bytes = 8;

class FileSource final : public Source {
 public:
  FileSource(std::string name, ReaderPtr reader)
      : name_(std::move(name)), reader_(std::move(reader)) {}

  std::string name() const override { return name_; }
  SchemaPtr schema() const override { return schema_; }

  Extent extent(const ColumnList& columns) const override {
    Extent extent{.rows = reader_->rows()};
    for (const int column : columns) extent.bytes += reader_->bytes(column);
    return extent;
  }

  std::vector<Split> splits(const ScanRequest& request) override {
    ScanRequest own = request;
    if (own.gpu)
      own.gpu->note = [note = own.gpu->note, name = name_](const std::string& text) {
        note(name + ": " + text);
      };
    std::vector<Split> splits = reader_->splits(own);
    for (Split& split : splits) {
      split.next = [subject = failure(), alive = reader_, inner = std::move(split.next)] {
        return with_error_context(subject, std::cref(inner));
      };
    }
    return splits;
  }

  SourcePtr with_type(int column, const TypePtr& type) const override {
    return with_reader([&] { return reader_->with_type(column, type); });
  }
  SourcePtr with_indices(int column) const override {
    return with_reader([&] { return reader_->with_indices(column); });
  }

  bool applies_filters(int column) const override { return reader_->applies_filters(column); }
  std::optional<ValueRange> bounds(int column) const override {
    return with_error_context(failure(), [&] { return reader_->bounds(column); });
  }

  bool suits_gpu() const override { return reader_->suits_gpu(); }
  std::string why_on_host(int column) const override {
    return with_error_context(failure(), [&] { return reader_->why_on_host(column); });
  }

  Message ambiguity(int column) const override {
    const Message ambiguity = reader_->ambiguity(column);
    return ambiguity.empty() ? ambiguity : file_name(name_) + ": " + ambiguity;
  }

 private:
  Message failure() const { return "cannot read " + file_name(name_); }

  SourcePtr with_reader(const std::function<ReaderPtr()>& make) const {
    ReaderPtr reader = with_error_context(failure(), std::cref(make));
    return reader ? std::make_shared<FileSource>(name_, std::move(reader)) : nullptr;
  }

  std::string name_;
  std::shared_ptr<const FileReader> reader_;
  SchemaPtr schema_ = reader_->schema();
};

void require_sound_options(const ReadOptions& options) {
  require_call(options.decimal_mark.value_or('.') == '.' || options.decimal_mark == ',',
               "a decimal mark is '.' or ','");
  require_call(options.skip.value_or(0) >= 0, option("skip") + " must not be negative");
  std::string taken = "\r\n";
  for (const auto& [name, mark] : {std::pair("quote", std::optional(options.quote.value_or('"'))),
                                   {"escape", options.escape},
                                   {"delimiter", options.delimiter}}) {
    if (!mark) continue;
    require_call(isascii(*mark) && taken.find(*mark) == std::string::npos,
                 option(name) + " must be ASCII, and not a line break, the quote or the escape");
    taken += *mark;
  }
}

class Opener {
 public:
  Opener(TextOptions options, bool lists_edges)
      : options_(std::move(options)), lists_edges_(lists_edges) {
    if (!options_.notice) options_.notice = [](const std::string&) {};
    require_sound_options(options_);
    for (const auto& [name, type] : options_.casts) options_.types[name] = type;
  }

  Input open(const std::filesystem::path& path) const {
    const std::string name = path == "-" ? "standard input" : shown_name(path);
    return Source::as_input(with_error_context("cannot read " + file_name(name),
                                               [&] { return open_source(path, name); }));
  }

 private:
  Notice notice_on(const std::string& name) const {
    return [this, name](const std::string& note) { options_.notice(name + ": " + note); };
  }

  SourcePtr source_of(const std::string& name, std::unique_ptr<FileReader> reader) const {
    return std::make_shared<FileSource>(name,
                                        with_casts(std::move(reader), options_, notice_on(name)));
  }

  SourcePtr open_source(const std::filesystem::path& path, const std::string& name) const {
    const bool is_stdin = path == "-";
    struct stat status{};
    if (!is_stdin && (is_address(path.native()) || is_iceberg_metadata(path.native()) ||
                      stat(path.c_str(), &status) != 0 || S_ISDIR(status.st_mode))) {
      const FileSystem storage(path);
      const std::optional<LakeTable> table = LakeTable::named_by(storage);
      return source_of(name, many_files(table ? table->parts(storage, notice_on(name))
                                              : read_parts(find_files(storage, notice_on(name))),
                                        options_));
    }

    Descriptor file(is_stdin ? dup(STDIN_FILENO) : ::open(path.c_str(), O_RDONLY | O_CLOEXEC));
    const bool piped = is_stdin || !S_ISREG(status.st_mode);
    if (piped) {
      const auto stream = std::make_shared<DescriptorReader>(std::move(file));
      if (stream->head(head_bytes).starts_with(ipc_stream_magic))
        return stream_source(with_casts(ipc_stream(stream), options_, notice_on(name)), name);
      file = spool(*stream);
    }
    return source_of(name, read_file(name, unwrap(arrow::io::ReadableFile::Open(file.release())),
                                     piped, options_.sampled));
  }

  /// Text is read twice, first for its types, and Parquet from its end: neither can stay in a pipe.
  Descriptor spool(arrow::io::InputStream& pipe) const {
    TempFile file(options_.temp_dir);
    for (std::string piece; !(piece = read_up_to(pipe, 1 << 20)).empty();) file.append(piece);
    return std::move(file.descriptor());
  }

  std::vector<Part> read_parts(const std::vector<FoundFile>& files) const {
    std::vector<Part> parts;
    for (const FoundFile& found : files) {
      // Spark and Hive leave one for each task that had no rows.
      if (files.size() > 1 && unwrap(found.file->GetSize()) == 0) {
        notice_on(found.name)("it is empty, and was skipped");
        continue;
      }
      parts.push_back({found, with_error_context(found.name, [&] {
                         return read_file(found.name, found.file, false, nullptr);
                       })});
    }
    if (parts.empty()) throw Error(ErrorKind::bad_data, "all its files are empty");
    return parts;
  }

  std::unique_ptr<FileReader> read_file(const std::string& name, const FilePtr& file, bool piped,
                                        bool* sampled) const {
    TextOptions options = options_;
    options.notice = notice_on(name);
    options.file = name;
    options.sampled = sampled;
    auto reader = reader_for(name, file, piped, options);
    const int columns = reader->schema()->num_fields();
    if (columns == 0) throw Error(ErrorKind::bad_data, "it has no columns");
    for (int column = 0; column < columns; ++column) {
      if (const Message ambiguity = reader->ambiguity(column); !ambiguity.empty())
        options.notice(ambiguity.text(options.spelling) + ". It is left as text");
    }
    return reader;
  }

  std::unique_ptr<FileReader> reader_for(std::filesystem::path name, const FilePtr& file,
                                         bool piped, const TextOptions& options) const {
    const std::string head = read_up_to(*stream_of(file), head_bytes);
    if (head.empty()) throw Error(ErrorKind::bad_data, "it is empty");
    if (const std::string last = extension_of(name);
        last == ".gz" || last == ".zst" || last == ".bz2")
      name.replace_extension();
    const std::optional<Format> format = format_of_extension(name);
    const auto is = [&](Format wanted, std::string_view magic) {
      return format ? format == wanted : head.starts_with(magic);
    };

    if (is(Format::parquet, parquet_magic)) return parquet_reader(file, options.notice);
    if (is(Format::arrow, ipc_file_magic) || is(Format::arrow, ipc_stream_magic))
      return ipc_reader(file);
    if (!format && (extension_of(name) == ".avro" || head.starts_with(avro_magic)))
      return avro_reader(file);
    return text_reader_for(name, file, piped, options);
  }

  std::unique_ptr<FileReader> text_reader_for(const std::filesystem::path& name,
                                              const FilePtr& file, bool piped,
                                              const TextOptions& options) const {
    const std::string extension = extension_of(name);
    const std::optional<Format> format = format_of_extension(name);
    const std::string head = read_up_to(*TextFile(file, options.encoding).open(), 16);
    if (extension == ".bed") return bed_reader(file, options);
    if (extension == ".edges" || announces_edges(head) || (extension == ".txt" && lists_edges_))
      return edge_list_reader(file, true, options);
    if (format ? format == Format::jsonl : head.starts_with('{'))
      return jsonl_reader(file, options);
    if (lists_edges_) {
      if (auto edges = edge_list_reader(file, false, options)) return edges;
    }
    if (format || piped || extension == ".txt" || options.delimiter)
      return csv_reader(file, format == Format::tsv ? '\t' : ',', options);
    throw Error(ErrorKind::wrong_call,
                std::string("its format is unknown. Its name should end in .avro, .bed, .edges, ") +
                    known_extensions);
  }

  TextOptions options_;
  bool lists_edges_;
};

}  // namespace

Input open_input(const std::filesystem::path& path, const TextOptions& options, bool lists_edges) {
  return Opener(options, lists_edges).open(path);
}

}  // namespace tenon::detail

tenon::Input tenon::open(const std::filesystem::path& path, const ReadOptions& options) {
  return detail::open_input(path, {options}, false);
}

tenon::Input tenon::open_edges(const std::filesystem::path& path, const ReadOptions& options) {
  return detail::open_input(path, {options}, true);
}
