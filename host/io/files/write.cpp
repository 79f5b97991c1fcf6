#include "host/io/files/write.hpp"

#include "host/column/sizes.hpp"
#include "host/exec/plan/result.hpp"
#include "host/io/common/file_system.hpp"
#include "host/io/common/streaming.hpp"
#include "host/io/files/destination.hpp"
#include "host/io/files/partitioned_write.hpp"

namespace tenon::detail {
namespace {

Message writing(const std::filesystem::path& path) {
  return "cannot write " + file_name(path == "-" ? "standard output" : shown_name(path));
}

bool is_parquet_output(const std::filesystem::path& path, const WriteOptions& options) {
  return with_error_context(writing(path), [&] { return format_for(path, options); }) ==
         Format::parquet;
}

void write_result(Result& result, const std::filesystem::path& path, const WriteOptions& options) {
  const Message subject = writing(path);
  if (!options.partition_by.empty()) return write_partitioned(result, path, options, subject);
  ExecutionContext& exec = result.exec();
  std::unique_ptr<TableBackend> tables;
  std::optional<FileGpu> gpu;
  if (is_parquet_output(path, options)) {
    if (const std::optional<int> number = result.gpu()) {
      tables = table_backend(exec.limits(), *number);
      gpu = FileGpu::noting_once(*tables,
                                 [&](const std::string& text) { exec.profile().note(text); });
    }
    result.keep_indices();
  }
  Destination destination =
      with_error_context(subject, [&] { return Destination(path, result.schema(), options, gpu); });
  std::optional<std::int64_t> block_rows = options.row_group_rows;
  const std::int64_t usual_rows = gpu ? exec.limits().gpu_block_rows : exec.limits().block_rows;
  if (options.part_rows && *options.part_rows < block_rows.value_or(usual_rows))
    block_rows = options.part_rows;
  const auto sink = [&](Batches block, std::uint64_t rows_before) -> Commit {
    const std::uint64_t rows = rows_in(block);
    Commit append = exec.timed("format", rows, [&] {
      return with_error_context(subject,
                                [&] { return destination.encode(std::move(block), rows_before); });
    });
    return [&, rows, append = std::move(append)] {
      exec.timed("write", rows, [&] { with_error_context(subject, std::cref(append)); });
    };
  };
  gpu ? result.drain_on_gpu(sink, block_rows, tables->memory()) : result.drain(sink, block_rows);
  exec.workers().throw_if_stopped();
  with_error_context(subject, [&] { destination.finish(); });
}

/// Full blocks wait for `catch_up`, unless they grow many.
class FileSink final : public RowSink {
 public:
  explicit FileSink(const FileOutput& output)
      : subject_(writing(output.path)),
        destination_(with_error_context(
            subject_, [&] { return Destination(output.path, output.schema, output.options); })),
        workers_(output.workers),
        most_{output.options.row_group_rows.value_or(Limits{}.block_rows), output.block_bytes},
        is_watched_(output.path == "-") {}

  void write(const BatchPtr& rows) override {
    for (std::int64_t first = 0; first < rows->num_rows();) {
      const BatchPtr& part =
          open_.batches.emplace_back(rows->Slice(first, most_.rows - open_.size.rows));
      first += part->num_rows();
      open_.size = {open_.size.rows + part->num_rows(), open_.size.bytes + byte_size(*part)};
      const bool is_full = open_.size.reaches(most_) || open_.batches.size() == most_batches;
      if (is_full && close_block() > workers_.count()) write_closed();
    }
  }

  void catch_up() override {
    if (!is_writing_.test_and_set()) write_closed_alone((workers_.count() + 1) / 2);
  }

  void pause() override {
    if (is_watched_) flush();
  }

  void finish() override {
    flush();
    with_error_context(subject_, [&] { destination_.finish(); });
  }

 private:
  static constexpr std::size_t most_batches = 4096;

  struct Block {
    std::uint64_t rows_before = 0;
    Batches batches = {};
    BlockSize size{0, 0};
    Commit append = nullptr;
  };

  /// Returns how many are closed.
  int close_block() {
    const std::scoped_lock lock(mutex_);
    closed_.push_back(std::exchange(open_, {open_.rows_before + open_.size.rows}));
    return static_cast<int>(closed_.size());
  }

  void flush() {
    if (!open_.batches.empty()) close_block();
    write_closed();
  }

  // The turn is no mutex, since a worker that holds it may be given `catch_up` while it waits.
  void write_closed() {
    while (is_writing_.test_and_set()) is_writing_.wait(true);
    write_closed_alone(1);
  }

  void write_closed_alone(int least) {
    const std::shared_ptr<void> turn(nullptr, [this](void*) {
      is_writing_.clear();
      is_writing_.notify_all();
    });
    std::vector<Block> blocks;
    if (const std::scoped_lock lock(mutex_); std::ssize(closed_) >= least) blocks.swap(closed_);
    workers_.for_each(blocks.size(), [&](std::size_t i) {
      blocks[i].append = with_error_context(subject_, [&] {
        return destination_.encode(std::move(blocks[i].batches), blocks[i].rows_before);
      });
    });
    for (const Block& block : blocks) with_error_context(subject_, std::cref(block.append));
  }

  Message subject_;
  Destination destination_;
  Workers workers_;
  BlockSize most_;
  bool is_watched_;
  Block open_;
  std::mutex mutex_;
  std::vector<Block> closed_;
  std::atomic_flag is_writing_;
};

}  // namespace

std::string explain_write(Rows& rows, const std::filesystem::path& path,
                          const WriteOptions& options) {
  if (!as_result(rows).gpu() || !options.partition_by.empty() || !is_parquet_output(path, options))
    return "";
  std::string others;
  for (const auto& field : rows.schema()->fields()) {
    if (encodes_own_pages(*field)) continue;
    others.append(others.empty() ? "; on the host: " : ", ").append(field->name());
    others += encodes_own_pages(*field->WithName(""))
                  ? " (its name has a dot)"
                  : " (it is " + field->type()->ToString() + ")";
  }
  return "  encode   Parquet on the GPU" + others + '\n';
}

std::unique_ptr<RowSink> file_sink(const FileOutput& output) {
  require_call(output.options.partition_by.empty(),
               option("partition_by") + " is not for a stream's rows");
  return std::make_unique<FileSink>(output);
}

}  // namespace tenon::detail

void tenon::write(Rows& rows, const std::filesystem::path& path, const WriteOptions& options) {
  detail::write_result(detail::as_result(rows), path, options);
}
