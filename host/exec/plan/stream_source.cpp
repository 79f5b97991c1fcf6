// Sources that can be read only once: a reader, and another operator's result. Either can be made
// to hold its rows in a store, and then has a size and can be read again.
#include "host/column/sizes.hpp"
#include "host/exec/plan/device_rows.hpp"
#include "host/exec/plan/result.hpp"
#include "host/exec/plan/sink.hpp"

namespace tenon::detail {
namespace {

class StreamSource : public Source, public std::enable_shared_from_this<StreamSource> {
 public:
  StreamSource(std::shared_ptr<arrow::RecordBatchReader> reader, std::string name)
      : reader_(std::move(reader)), name_(std::move(name)), schema_(reader_->schema()) {}

  std::string name() const override { return name_; }
  SchemaPtr schema() const override { return schema_; }

  Extent extent(const ColumnList& columns) const override {
    Extent extent = held_ ? held_->extent(columns) : Extent{};
    extent.whole = !reader_;
    return extent;
  }

  void read_ahead(std::int64_t enough, ExecutionContext& exec) final {
    if (!reader_) return;
    require_unread();
    if (!held_) held_ = store_for(name_, schema_, exec);
    if (hold_more(enough, exec)) return;
    reader_ = nullptr;
    exec.profile().learn_length(this, held_->rows());
  }

  std::vector<Split> splits(const ScanRequest& request) final {
    if (!reader_) return held_->splits(request);
    const StorePtr held = take_held();
    std::vector<Split> splits = held ? held->splits(request) : std::vector<Split>{};
    for (Split& split : splits) split.first_row.reset();
    splits.push_back({[self = shared_from_this(), columns = request.columns]() -> BatchPtr {
      const BatchPtr batch = self->read();
      return batch ? unwrap(batch->SelectColumns(columns)) : nullptr;
    }});
    return splits;
  }

 protected:
  /// False at the end of the stream.
  virtual bool hold_more(std::int64_t /*enough*/, ExecutionContext& /*exec*/) {
    const BatchPtr batch = read();
    if (batch) held_->append(held_->write_chunk(batch));
    return batch != nullptr;
  }

  /// For the one reading of a stream that is not held whole. May be null.
  StorePtr take_held() {
    require_unread();
    consumed_ = true;
    return std::exchange(held_, nullptr);
  }

  std::shared_ptr<arrow::RecordBatchReader> reader_;  // null once all its rows are held
  StorePtr held_;

 private:
  void require_unread() const {
    require_call(!consumed_, name_ + " has been read, and cannot be read again");
  }

  BatchPtr read() {
    return with_error_context(name_, [&] {
      BatchPtr batch = unwrap(reader_->Next());
      if (batch && !batch->schema()->Equals(*schema_))
        throw Error(ErrorKind::bad_data, "a batch does not have the stream's schema");
      return batch;
    });
  }

  std::string name_;
  SchemaPtr schema_;
  bool consumed_ = false;
};

class ResultSource final : public StreamSource {
 public:
  ResultSource(const std::shared_ptr<Rows>& rows, std::string name,
               std::optional<std::int64_t> estimated_rows)
      : StreamSource(rows, std::move(name)),
        ordered_(as_result(*rows).ordered()),
        is_planned_step_(estimated_rows.has_value()),
        gpu_(as_result(*rows).gpu()),
        estimated_rows_(
            std::min(estimated_rows ? *estimated_rows : as_result(*rows).estimated_rows(),
                     most_estimated_rows)) {}

  Result* producer() const override { return static_cast<Result*>(reader_.get()); }
  bool ordered() const override { return ordered_; }
  std::optional<int> gpu() const override { return gpu_; }
  void skip_outside(const std::vector<ValueRange>& wanted) override {
    // A caller may give its own rows to other calls too, once they are held.
    if (producer() && is_planned_step_) producer()->skip_outside(wanted);
  }

  Extent extent(const ColumnList& columns) const override {
    Extent extent = StreamSource::extent(columns);
    if (extent.whole || extent.rows >= estimated_rows_) return extent;
    for (const int column : columns) {
      const int width = schema()->field(column)->type()->byte_width();
      extent.bytes += (estimated_rows_ - extent.rows) * (width < 0 ? usual_text_bytes : width);
    }
    extent.rows = estimated_rows_;
    return extent;
  }

  Pipelines pipelines(ScanRequest request, ExecutionContext& exec) override {
    const auto alive = shared_from_this();
    if (StorePtr held = take_held()) {
      // Its batches are as the producer made them, and have been counted.
      request.split_rows = exec.limits().batch_rows;
      std::vector<Split> splits = std::exchange(held, nullptr)->splits(request);
      Task earlier = parallel_tasks(splits.size(), [&](std::uint64_t i) {
        Batches batches;
        while (BatchPtr batch = splits[i].next()) batches.push_back(std::move(batch));
        return step_of(batches);
      });
      co_yield std::move(earlier);
    }
    const Stage download = downloading(exec);
    const Stage select = [&](const BatchPtr& batch) {
      const BatchPtr rows = unwrap(batch->SelectColumns(request.columns));
      return request.in_place ? Step{rows} : download(rows);
    };
    producer()->leave_rows_in_place();
    co_yield through(producer()->pipelines_for(exec, request.columns.empty(), request.wanted),
                     select);
  }

 private:
  static constexpr std::int64_t usual_text_bytes = 24;
  static constexpr std::int64_t most_estimated_rows = std::int64_t{1}
                                                      << 40;  // so no size overflows

  bool hold_more(std::int64_t enough, ExecutionContext& exec) override {
    const Sink store =
        gpu_ ? within_device(store_sink(*held_, exec), exec) : store_sink(*held_, exec);
    const ColumnList columns = all_columns(*schema());
    std::atomic<bool> wants_more = true;
    const auto measuring = [&](Batches block, std::uint64_t) -> Commit {
      return [&, append = store(std::move(block), 0)] {
        append();
        wants_more = peak_bytes(held_->extent(columns)) < enough;
      };
    };
    producer()->leave_rows_in_place();
    producer()->drain_in_place({gpu_ ? exec.limits().gpu_table_rows : exec.limits().batch_rows, 1},
                               measuring, [&] { return wants_more.load(); });
    return !producer()->ended();
  }

  /// Held rows get a quarter of the device. The rest wait in host memory, or on disk.
  Sink within_device(const Sink& store, const ExecutionContext& exec) {
    if (!device_room_) device_room_.emplace(table_backend(exec.limits(), *gpu_)->memory() / 4);
    return [this, store, most = exec.limits().download()](const Batches& block, std::uint64_t) {
      std::vector<Commit> parts;
      for (const Transfer download; const BatchPtr& batch : block) {
        const std::int64_t room = *device_room_ -= byte_size(*batch);
        if (room >= 0) {
          parts.push_back(store({batch}, 0));
          continue;
        }
        const std::int64_t rows = download_rows(*batch, most);
        for (std::int64_t first = 0; first < batch->num_rows(); first += rows)
          parts.push_back(store({download(batch->Slice(first, rows))}, 0));
      }
      return [parts = std::move(parts)] {
        for (const Commit& append : parts) append();
      };
    };
  }

  bool ordered_;
  bool is_planned_step_;
  std::optional<int> gpu_;
  std::optional<std::atomic<std::int64_t>> device_room_;
  std::int64_t estimated_rows_;
};

}  // namespace

SourcePtr result_source(const std::shared_ptr<Rows>& rows, std::string name,
                        std::optional<std::int64_t> estimated_rows) {
  SourcePtr source = as_result(*rows).as_source.lock();
  if (!source) source = std::make_shared<ResultSource>(rows, std::move(name), estimated_rows);
  as_result(*rows).as_source = source;
  return source;
}

SourcePtr stream_source(std::shared_ptr<arrow::RecordBatchReader> reader, std::string name) {
  require_call(reader != nullptr, "an input reader is null");
  if (const auto rows = std::dynamic_pointer_cast<Rows>(reader))
    return result_source(rows, "a result");
  return std::make_shared<StreamSource>(std::move(reader), std::move(name));
}

}  // namespace tenon::detail
