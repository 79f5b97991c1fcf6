#include "host/stream/runtime/replay.hpp"

#include <deque>

#include "host/column/sizes.hpp"

namespace tenon::detail {
namespace {

class Replayed final : public Partitions {
 public:
  explicit Replayed(Input input) : input_(std::move(input)) {}

  Input input() const override { return input_; }

  Positions start(Source& checked, const ScanRequest& request, const Positions& saved,
                  const Workers& workers) override {
    workers_ = &workers;
    most_ = {request.batch_rows, request.batch_bytes};
    if (const Extent extent = checked.extent({}); extent.whole) rows_ = extent.rows;
    const Position position = saved.empty() ? Position{} : saved[0];
    to_skip_ = position.offset;
    for (Split& split : checked.splits(
             {request.columns, Limits{}.batch_rows, request.batch_bytes, Limits{}.batch_rows})) {
      if (split.first_row && *split.first_row <= position.offset) {
        splits_.clear();
        to_skip_ = position.offset - *split.first_row;
      }
      splits_.push_back({std::move(split.next)});
    }
    return {position};
  }

  Fetched fetch(int /*partition*/) override {
    while (!rest_ || rest_->num_rows() <= to_skip_) {
      to_skip_ -= rest_ ? rest_->num_rows() : 0;
      rest_ = next_batch();
      if (!rest_) return {Fetched::Kind::ended};
    }
    const BatchPtr rows = head_of(rest_->Slice(to_skip_), most_);
    to_skip_ += rows->num_rows();
    return {Fetched::Kind::records, rows};
  }

  std::optional<std::int64_t> end_of(int /*partition*/) const override { return rows_; }

 private:
  struct ReadAhead {
    NextBatch next;  // null once it has ended
    std::deque<BatchPtr> batches = {};
    std::int64_t bytes = 0;

    void read_until(std::int64_t most_bytes) {
      while (next && bytes < most_bytes) {
        const BatchPtr batch = next();
        if (!batch) return void(next = nullptr);
        bytes += byte_size(*batches.emplace_back(batch));
      }
    }
  };

  /// Each worker reads ahead in a split of its own. A pipe is not waited for beyond one batch.
  BatchPtr next_batch() {
    while (!splits_.empty() && splits_[0].batches.empty()) {
      if (!splits_[0].next) {
        splits_.pop_front();
        continue;
      }
      const std::size_t count =
          rows_ ? std::min<std::size_t>(workers_->count(), splits_.size()) : 1;
      splits_[0].bytes = 0;
      workers_->for_each(
          count, [&](std::size_t i) { splits_[i].read_until(count > 1 ? most_.bytes : 1); });
    }
    if (splits_.empty()) return nullptr;
    BatchPtr batch = std::move(splits_[0].batches.front());
    splits_[0].batches.pop_front();
    return batch;
  }

  Input input_;
  const Workers* workers_ = nullptr;
  BlockSize most_{0, 0};
  std::optional<std::int64_t> rows_;
  std::deque<ReadAhead> splits_;
  BatchPtr rest_;
  std::int64_t to_skip_ = 0;  // from the start of `rest_`
};

}  // namespace

std::unique_ptr<Partitions> replayed(const Input& input) {
  return std::make_unique<Replayed>(input);
}

}  // namespace tenon::detail
