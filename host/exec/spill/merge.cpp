#include "host/exec/spill/merge.hpp"

#include "host/column/convert.hpp"
#include "host/column/flatten.hpp"
#include "host/column/gather.hpp"
#include "host/column/sizes.hpp"

namespace tenon::detail {
namespace {

struct KeyedRows {
  BatchPtr rows;
  BatchPtr keys;
};

/// The unread rows of one run.
class RunReader {
 public:
  explicit RunReader(Store& store) : unread_(store.rows()), next_(read_in_order(store)) {}

  bool ended() const { return unread_ == 0; }
  /// The keys of up to `most` of the next rows.
  BatchPtr peek(std::int64_t most, const RowOrder& order) {
    if (!rest_.rows || rest_.rows->num_rows() == 0) {
      rest_.rows = next_();
      rest_.keys = order.keys(rest_.rows);
    }
    return rest_.keys->Slice(0, most);
  }
  KeyedRows take(std::int64_t count) {
    KeyedRows head{rest_.rows->Slice(0, count), rest_.keys->Slice(0, count)};
    rest_ = {rest_.rows->Slice(count), rest_.keys->Slice(count)};
    unread_ -= count;
    return head;
  }

 private:
  std::int64_t unread_;
  NextBatch next_;
  KeyedRows rest_;
};

/// The bound is the least of the windows' last rows. Returns how many rows of each window come no
/// later. The binary searches go in step, so that one small sort makes a comparison for each.
std::vector<std::int64_t> rows_up_to_bound(const Batches& windows, const RowOrder& order) {
  Batches lasts;
  std::vector<std::int64_t> low(windows.size());
  std::vector<std::int64_t> high;
  for (const BatchPtr& window : windows)
    lasts.push_back(window->Slice(high.emplace_back(window->num_rows() - 1)));
  const Row bounding = order.sort(concatenate(lasts)).front();
  low[bounding] = ++high[bounding];

  // The first step tries each first row, which settles runs that do not overlap.
  for (bool is_first = true; low != high; is_first = false) {
    const auto middle = [&](Row run) { return is_first ? 0 : (low[run] + high[run]) / 2; };
    Batches tried;
    std::vector<Row> runs;
    for (Row run = 0; run < windows.size(); ++run) {
      if (run != bounding && low[run] == high[run]) continue;
      tried.push_back(run == bounding ? lasts[run] : windows[run]->Slice(middle(run), 1));
      runs.push_back(run);
    }
    for (bool is_past = false; const Row place : order.sort(concatenate(tried))) {
      if (const Row run = runs[place]; run == bounding) {
        is_past = true;
      } else if (is_past) {
        high[run] = middle(run);
      } else {
        low[run] = middle(run) + 1;
      }
    }
  }
  return low;
}

/// One pass over some runs.
struct MergePass {
  std::vector<RunReader> runs;
  const RowOrder& order;
  SchemaPtr schema;
  ExecutionContext& exec;

  std::vector<KeyedRows> next_round() {
    const auto timer = exec.time("merge");
    const std::int64_t share = 2 * exec.limits().batch_rows / std::ssize(runs) + 1;
    Batches windows;
    for (RunReader& run : runs) windows.push_back(run.peek(share, order));
    const std::vector<std::int64_t> counts = rows_up_to_bound(windows, order);
    std::vector<KeyedRows> round;
    for (std::size_t run = 0; run < runs.size(); ++run) {
      if (counts[run] > 0) round.push_back(runs[run].take(counts[run]));
    }
    std::erase_if(runs, std::mem_fn(&RunReader::ended));
    return round;
  }

  Step sorted(const std::vector<KeyedRows>& round) const {
    Batches keys;
    for (const KeyedRows& part : round) keys.push_back(part.keys);
    const auto timer = exec.time("merge", rows_in(keys));
    const Vector<Row> places = order.sort(concatenate(keys));
    arrow::ArrayVector columns;
    for (int i = 0; i < schema->num_fields(); ++i) {
      arrow::ArrayVector chunks;
      for (const KeyedRows& part : round) chunks.push_back(part.rows->column(i));
      columns.push_back(flatten(chunks, schema->field(i)->type()));
    }
    std::int64_t bytes = 0;
    for (const KeyedRows& part : round) bytes += byte_size(*part.rows);
    const std::size_t step = exec.limits().batch_rows_for(bytes / std::ssize(places));
    Batches batches;
    for (std::size_t first = 0; first < places.size(); first += step) {
      const GatherMap picks{places.subspan(first, std::min(step, places.size() - first))};
      arrow::ArrayVector arrays;
      for (int i = 0; i < schema->num_fields(); ++i)
        arrays.push_back(as_type(gather(columns[i], picks), schema->field(i)->type()));
      batches.push_back(
          arrow::RecordBatch::Make(schema, std::ssize(picks.rows), std::move(arrays)));
    }
    return step_of(batches);
  }
};

Task merge_on(const std::shared_ptr<MergePass>& pass) {
  return {[pass]() -> Step {
    if (pass->runs.empty()) return {};
    return {.next = {{[pass, round = pass->next_round()] { return pass->sorted(round); }},
                     merge_on(pass)}};
  }};
}

/// Empties `runs`, so that rows are freed as they are read.
Task merged(std::span<StorePtr> runs, const RowOrder& order, const SchemaPtr& schema,
            ExecutionContext& exec) {
  const auto pass = std::make_shared<MergePass>(MergePass{{}, order, schema, exec});
  for (StorePtr& run : runs) pass->runs.emplace_back(*std::exchange(run, nullptr));
  return merge_on(pass);
}

}  // namespace

void Merge::add_run(Pipelines run) {
  const std::int64_t before = rows_->rows();
  materialize(std::move(run), *rows_, exec_);
  if (rows_->rows() > before) ends_.push_back(rows_->rows());
}

std::vector<StorePtr> Merge::take_runs() {
  std::vector<StorePtr> runs;
  for (std::int64_t first = 0; const std::int64_t end : std::exchange(ends_, {})) {
    runs.push_back(rows_->part(first, end - first));
    first = end;
  }
  rows_ = store_for(rows_->name(), rows_->schema(), exec_);
  return runs;
}

Pipelines Merge::finish(SchemaPtr kept) {
  release_freed_memory(exec_);
  const Limits& limits = exec_.limits();
  const std::size_t fan_in =
      std::clamp<std::int64_t>(exec_.room() / 2 / limits.batch_bytes, 2, limits.fan_out);
  const MemoryReservation batches =
      exec_.reserve(static_cast<std::int64_t>(std::min(fan_in, ends_.size())) * limits.batch_bytes);
  std::vector<StorePtr> runs = take_runs();
  for (; runs.size() > fan_in; runs = take_runs()) {
    for (std::size_t first = 0; first < runs.size(); first += fan_in) {
      const auto group = std::span(runs).subspan(first, std::min(fan_in, runs.size() - first));
      add_run(just(merged(group, order_, rows_->schema(), exec_)));
    }
  }
  co_yield merged(runs, order_, kept, exec_);
}

}  // namespace tenon::detail
