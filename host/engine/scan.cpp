#include "host/engine/scan.hpp"

#include <algorithm>

#include "host/engine/sizes.hpp"

namespace tenon::detail {
namespace {

struct Reading {
  Scan scan;
  Run& run;
  std::function<Step(const Batches&)> then;
  std::vector<Split> splits;
};

/// A place in one split.
class Cursor {
 public:
  explicit Cursor(Split& split) : split_(std::exchange(split.next, nullptr)) {}

  bool ended() const { return !split_; }

  Batches next_group(const Scan& scan, Run& run) {
    Batches group;
    BlockSize size{0, 0};
    {
      auto timer = run.time(scan.step);
      while (!size.reaches(scan.least) && refill()) {
        group.push_back(take(scan.most_rows - size.rows, run.limits().batch_bytes));
        size = {size.rows + group.back()->num_rows(), size.bytes + byte_size(*group.back())};
      }
      timer.add_rows(size.rows);
    }
    run.report(size.rows, 0);
    return group;
  }

 private:
  bool refill() {
    while (split_ && (!rest_ || rest_->num_rows() == 0)) {
      rest_ = split_();
      if (!rest_) split_ = nullptr;
    }
    return !ended();
  }

  BatchPtr take(std::int64_t most_rows, std::int64_t most_bytes) {
    BatchPtr head = head_of(rest_, {most_rows, most_bytes});
    rest_ = head == rest_ ? nullptr : rest_->Slice(head->num_rows());
    return head;
  }

  NextBatch split_;
  BatchPtr rest_;
};

Step read_on(const std::shared_ptr<Reading>& reading, const std::shared_ptr<Cursor>& cursor) {
  Step step;
  if (Batches group = cursor->next_group(reading->scan, reading->run); !group.empty()) {
    step.next.push_back({[reading, group = std::move(group)] { return reading->then(group); }});
  }
  if (!cursor->ended()) step.next.push_back({[=] { return read_on(reading, cursor); }});
  return step;
}

std::vector<Split> splits_for(Source& source, const Scan& scan, const Limits& limits) {
  return source.splits({.columns = scan.columns,
                        .batch_rows = limits.batch_rows,
                        .batch_bytes = limits.batch_bytes,
                        .split_rows = scan.most_rows,
                        .wanted = scan.wanted});
}

}  // namespace

Scan batch_scan(ColumnList columns, const Limits& limits, std::string step) {
  return {std::move(columns), limits.least_batch(), limits.batch_rows, std::move(step)};
}

Task scan_task(Source& source, Scan scan, Run& run, std::function<Step(const Batches&)> then) {
  auto splits = splits_for(source, scan, run.limits());
  const auto reading =
      std::make_shared<Reading>(Reading{std::move(scan), run, std::move(then), std::move(splits)});
  return in_pieces(reading->splits.size(), [reading](std::uint64_t split) {
    return read_on(reading, std::make_shared<Cursor>(reading->splits[split]));
  });
}

void hold(Source& source, const Run& run) {
  while (!source.extent({}).whole) {
    run.workers().throw_if_stopped();
    source.look_ahead(run.spill_area());
  }
}

std::vector<Flattener> read_all(Source& source, ColumnList columns, Allowance& allowance, Run& run,
                                std::string step) {
  const Scan scan = batch_scan(std::move(columns), run.limits(), std::move(step));
  std::vector<Split> splits = splits_for(source, scan, run.limits());
  const bool placed = !splits.empty() && splits.front().first_row;
  std::vector<Flattener> flat;
  for (const int column : scan.columns) {
    flat.emplace_back(source.schema()->field(column)->type(), splits.size(),
                      placed ? source.extent({}).rows : 0);
  }
  // A plain loop: an ordered flow would hold back the workers on later splits.
  run.workers().for_each(splits.size(), [&](std::size_t split) {
    std::int64_t row = splits[split].first_row.value_or(0);
    for (Cursor cursor(splits[split]); !cursor.ended();) {
      run.workers().throw_if_stopped();
      for (const BatchPtr& batch : cursor.next_group(scan, run)) {
        allowance.spend({batch->num_rows(), byte_size(*batch)});
        for (int i = 0; i < batch->num_columns(); ++i) flat[i].add(split, row, batch->column(i));
        row += batch->num_rows();
      }
    }
  });
  return flat;
}

}  // namespace tenon::detail
