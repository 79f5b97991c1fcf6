#include "host/io/files/destination.hpp"

#include <unistd.h>

#include "host/base/printable.hpp"
#include "host/io/common/formats.hpp"
#include "host/io/lake/lake.hpp"

namespace tenon::detail {
namespace {

constexpr std::int64_t usual_part_rows = 1 << 23;

bool is_folder_of_parts(const std::filesystem::path& path) {
  return path != "-" && !path.empty() && (!path.has_filename() || is_directory(path));
}

void require_outside_tables(const std::filesystem::path& path) {
  const std::filesystem::path folder = is_directory(path) ? path : absolute(path).parent_path();
  if (const auto table = LakeTable::around(FileSystem(folder), folder))
    throw Error(ErrorKind::wrong_call,
                "it is in " + table->name() + ", and tenon writes into none");
}

/// Control characters in a value could take the terminal over. Each write is of whole lines.
class TerminalOutput final : public Output {
 public:
  explicit TerminalOutput(int descriptor) : out_(descriptor) {}

  arrow::Status Write(const void* data, std::int64_t bytes) override {
    return out_.Write(printable({static_cast<const char*>(data), std::size_t(bytes)}, "\n\t"));
  }
  arrow::Result<std::int64_t> Tell() const override { return out_.Tell(); }
  arrow::Status Close() override { return out_.Close(); }
  bool closed() const override { return out_.closed(); }

 private:
  DescriptorWriter out_;
};

}  // namespace

Format format_for(const std::filesystem::path& path, const WriteOptions& options) {
  const bool is_folder = is_folder_of_parts(path);
  if (is_address(path.native()))
    throw Error(ErrorKind::wrong_call, "results go to local files. Write one, and copy it there");
  std::optional<Format> format =
      options.format ? options.format
                     : format_of_extension(path.has_filename() ? path : path.parent_path());
  if (!format && (is_folder || path == "-")) format = is_folder ? Format::parquet : Format::csv;
  if (!format)
    throw Error(ErrorKind::wrong_call, "its format is unknown" + advice("Give ") +
                                           option("format") + ", or end its name in " +
                                           known_extensions);
  require_call(!options.compression || format == Format::parquet,
               option("compression") + " is for Parquet only");
  require_call(!options.row_group_rows || format == Format::parquet,
               option("row_group_rows") + " is for Parquet only");
  require_call(!options.plain_encodings || format == Format::parquet,
               option("plain_encodings") + " is for Parquet only");
  require_call(options.partition_by.empty() || is_folder,
               option("partition_by") + " is for a folder" + advice("End the path with /"));
  require_call(!options.spreadsheet || format == Format::csv || format == Format::tsv,
               option("spreadsheet") + " is for CSV and TSV only");
  require_call(!options.part_rows || is_folder,
               option("part_rows") + " is for a folder" + advice("End the path with /"));
  require_call(options.row_group_rows.value_or(1) > 0 && options.part_rows.value_or(1) > 0,
               "a row group or part has at least one row");
  return *format;
}

Destination::Destination(const std::filesystem::path& path, SchemaPtr schema,
                         const WriteOptions& options, std::optional<FileGpu> gpu)
    : path_(path),
      schema_(std::move(schema)),
      options_(options),
      format_(format_for(path, options)),
      gpu_(std::move(gpu)) {
  if (path != "-" && !path.empty()) require_outside_tables(path);
  if (is_folder_of_parts(path))
    folder_.emplace(path, extension_for(format_), !options.partition_by.empty());
  part_at(0);
}

Commit Destination::encode(Batches block, std::uint64_t rows_before) {
  const std::uint64_t number =
      folder_ ? rows_before / options_.part_rows.value_or(usual_part_rows) : 0;
  return [this, number, append = part_at(number).writer->encode(std::move(block))] {
    finish_parts_before(number);
    append();
  };
}

void Destination::append(const std::string& folder, Batches block) {
  std::uint64_t number = parts_.begin()->first;
  Part& last = *parts_.begin()->second;
  if (last.rows == 0) last.folder = folder;
  number += last.folder != folder || last.rows >= options_.part_rows.value_or(usual_part_rows);
  finish_parts_before(number);
  Part& part = part_at(number, folder);
  part.rows += static_cast<std::int64_t>(rows_in(block));
  part.writer->encode(std::move(block))();
}

void Destination::finish() {
  finish_parts_before(std::numeric_limits<std::uint64_t>::max());
  if (folder_) folder_->commit();
}

Destination::Part& Destination::part_at(std::uint64_t number, const std::string& folder) {
  const std::scoped_lock lock(mutex_);
  std::unique_ptr<Part>& part = parts_[number];
  if (part) return *part;
  part = std::make_unique<Part>(folder_ ? folder_->new_part() : std::make_unique<OutputFile>(path_),
                                folder);
  const int descriptor = part->file->descriptor();
  if (isatty(descriptor)) {
    require_call(format_ != Format::parquet && format_ != Format::arrow,
                 "it is a terminal, and that format is not text");
    part->out = std::make_unique<TerminalOutput>(descriptor);
  } else {
    part->out = std::make_unique<DescriptorWriter>(descriptor);
  }
  part->writer = writer_for(*part);
  return *part;
}

std::unique_ptr<Writer> Destination::writer_for(Part& part) const {
  switch (format_) {
    case Format::parquet: return parquet_writer(*part.out, schema_, options_, gpu_);
    case Format::csv: return csv_writer(*part.out, *schema_, ',', options_.spreadsheet);
    case Format::tsv: return csv_writer(*part.out, *schema_, '\t', options_.spreadsheet);
    case Format::jsonl: return jsonl_writer(*part.out);
    default:
      return ipc_writer(*part.out, schema_,
                        part.file->in_place() || path_.extension() == ".arrows");
  }
}

void Destination::finish_parts_before(std::uint64_t number) {
  const std::scoped_lock lock(mutex_);
  for (auto first = parts_.begin(); first != parts_.end() && first->first < number;
       first = parts_.erase(first)) {
    Part& part = *first->second;
    part.writer->finish();
    folder_ ? folder_->add(std::move(part.file), part.folder) : part.file->commit();
  }
}

}  // namespace tenon::detail
