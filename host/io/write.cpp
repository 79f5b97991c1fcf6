#include "host/engine/result.hpp"
#include "host/io/formats.hpp"
#include "host/io/output_file.hpp"
#include "host/io/writers.hpp"

namespace tenon::detail {
namespace {

Format format_for(const std::filesystem::path& path, const WriteOptions& options) {
  std::optional<Format> format = options.format ? options.format : format_of_extension(path);
  if (!format && path == "-") format = Format::csv;
  if (!format) {
    throw Error(ErrorKind::wrong_call, std::string("its format is unknown. Give --format, or end "
                                                   "its name in ") +
                                           known_extensions);
  }
  if (options.compression && format != Format::parquet) {
    throw Error(ErrorKind::wrong_call, "--compression is for Parquet only");
  }
  return *format;
}

void write_result(Result& result, const std::filesystem::path& path, const WriteOptions& options) {
  const std::string subject = "cannot write " + (path == "-" ? "standard output" : path.string());
  const Format format = about(subject, [&] { return format_for(path, options); });
  OutputFile file = about(subject, [&] { return OutputFile(path); });
  DescriptorWriter out(file.descriptor());
  const SchemaPtr schema = result.schema();
  const auto writer = about(subject, [&] {
    switch (format) {
      case Format::parquet:
        return parquet_writer(out, schema, options.compression.value_or("snappy"));
      case Format::csv: return csv_writer(out, *schema, ',');
      case Format::tsv: return csv_writer(out, *schema, '\t');
      case Format::jsonl: return jsonl_writer(out);
      default: return ipc_writer(out, schema, file.in_place() || path.extension() == ".arrows");
    }
  });

  Run& run = result.run();
  result.drain([&](Batches block) -> Commit {
    const std::uint64_t rows = rows_in(block);
    Commit append = run.timed("format", rows, [&] {
      return about(subject, [&] { return writer->encode(std::move(block)); });
    });
    return [&, rows, append = std::move(append)] {
      run.timed("write", rows, [&] { about(subject, std::cref(append)); });
    };
  });
  run.workers().throw_if_stopped();
  about(subject, [&] {
    writer->finish();
    file.commit();
  });
}

}  // namespace
}  // namespace tenon::detail

void tenon::write(Rows& rows, const std::filesystem::path& path, const WriteOptions& options) {
  // Rows' constructor is private to Result, so there is no other kind.
  detail::write_result(static_cast<detail::Result&>(rows), path, options);
}
