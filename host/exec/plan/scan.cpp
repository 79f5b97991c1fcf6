#include "host/exec/plan/scan.hpp"

#include <algorithm>
#include <ranges>

#include "host/column/sizes.hpp"

namespace tenon::detail {
namespace {

struct Reading {
  Scan scan;
  ExecutionContext& exec;
  std::function<Step(const Batches&)> then;
  std::vector<Split> splits;
};

/// One read is short enough for every worker to have one, however long a group is.
std::int64_t read_rows(const Scan& scan, const Limits& limits) {
  return std::min(scan.most_rows, std::max(limits.block_rows, limits.batch_rows));
}

/// A place in one split.
class Cursor {
 public:
  explicit Cursor(Split& split) : split_(std::exchange(split.next, nullptr)) {}

  bool ended() const { return !split_; }

  /// Reads on until the batches reach `least`.
  Batches next_group(const Scan& scan, BlockSize least, ExecutionContext& exec) {
    Batches group;
    BlockSize size{0, 0};
    {
      auto timer = exec.time(scan.step);
      while (!size.reaches(least) && refill()) {
        const std::int64_t rows =
            std::min(scan.most_rows - size.rows, read_rows(scan, exec.limits()));
        group.push_back(take(rows, exec.limits().batch_bytes));
        size = {size.rows + group.back()->num_rows(), size.bytes + byte_size(*group.back())};
      }
      timer.add_rows(size.rows);
    }
    exec.profile().count_read(size.rows);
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

using ReadingPtr = std::shared_ptr<Reading>;
using CursorPtr = std::shared_ptr<Cursor>;

void hand_on(const ReadingPtr& reading, Batches group, Step& step) {
  if (group.empty()) return;
  step.next.push_back({[reading, group = std::move(group)] { return reading->then(group); }});
}

Step read_on(const ReadingPtr& reading, const CursorPtr& cursor) {
  Step step;
  hand_on(reading, cursor->next_group(reading->scan, reading->scan.least, reading->exec), step);
  if (!cursor->ended()) step.next.push_back({[=] { return read_on(reading, cursor); }});
  return step;
}

struct PartRead {
  CursorPtr cursor;
  Batches batches;
};

/// Groups the parts' batches in row order. The rest of an unfinished split comes between groups.
Step group_in_order(const ReadingPtr& reading, std::vector<PartRead> parts) {
  Step step;
  Batches group;
  std::int64_t rows = 0;
  const auto end_group = [&] {
    hand_on(reading, std::exchange(group, {}), step);
    rows = 0;
  };
  for (PartRead& part : parts) {
    for (BatchPtr& batch : part.batches) {
      if (rows + batch->num_rows() > reading->scan.most_rows) end_group();
      rows += batch->num_rows();
      group.push_back(std::move(batch));
    }
    if (part.cursor->ended()) continue;
    end_group();
    step.next.push_back({[reading, cursor = part.cursor] { return read_on(reading, cursor); }});
  }
  end_group();
  return step;
}

/// Reads neighbouring splits side by side. Their sizes are estimates, so each stops at twice its
/// share of a group.
Step read_together(const ReadingPtr& reading, std::span<Split> splits) {
  if (splits.size() == 1) return read_on(reading, std::make_shared<Cursor>(splits[0]));
  const Scan& scan = reading->scan;
  const BlockSize share{scan.most_rows * 2 / std::ssize(splits),
                        scan.least.bytes * 2 / std::ssize(splits)};
  const auto parts = std::make_shared<std::vector<PartRead>>(splits.size());
  const auto read = [=](std::uint64_t i) {
    const auto cursor = std::make_shared<Cursor>(splits[i]);
    (*parts)[i] = {cursor, cursor->next_group(reading->scan, share, reading->exec)};
  };
  const auto group = [=] { return group_in_order(reading, std::move(*parts)); };
  return {.next = {fork_join(splits.size(), read, group)}};
}

/// Rows that a source leaves out are progress too.
void count_skipped_rows(std::vector<Split>& splits, std::int64_t end, Profile& profile) {
  for (Split& split : std::views::reverse(splits)) {
    if (!split.first_row) return;
    split.next = [&profile, next = std::move(split.next), rest = end - *split.first_row]() mutable {
      BatchPtr batch = next();
      if (!batch) profile.count_read(std::exchange(rest, 0));
      if (batch) rest -= batch->num_rows();
      return batch;
    };
    end = *split.first_row;
  }
}

std::vector<Split> splits_for(Source& source, const Scan& scan, const ExecutionContext& exec) {
  const Limits& limits = exec.limits();
  std::vector<Split> splits =
      source.splits({.columns = scan.columns,
                     .batch_rows = std::max(limits.batch_rows, read_rows(scan, limits)),
                     .batch_bytes = limits.batch_bytes,
                     .split_rows = read_rows(scan, limits),
                     .wanted = scan.wanted,
                     .allocator = exec.workers().allocator(),
                     .filters = scan.filters});
  if (!scan.filters.empty() || !scan.wanted.empty())
    count_skipped_rows(splits, source.extent({}).rows, exec.profile());
  return splits;
}

/// How many splits fill one group.
std::int64_t splits_per_group(const Source& source, const Reading& reading) {
  const Scan& scan = reading.scan;
  if (scan.most_rows == read_rows(scan, reading.exec.limits())) return 1;
  const Extent extent = source.extent(scan.columns);
  if (!extent.whole) return 1;
  const std::int64_t splits = std::ssize(reading.splits);
  const auto fitting = [&](std::int64_t room, std::int64_t all) {
    return all <= room ? splits : room * (splits - 1) / all;  // the last split may be short
  };
  return std::max<std::int64_t>(
      1, std::min(fitting(scan.most_rows, extent.rows), fitting(scan.least.bytes, extent.bytes)));
}

Task scan_task(Source& source, Scan scan, ExecutionContext& exec,
               std::function<Step(const Batches&)> then) {
  auto splits = splits_for(source, scan, exec);
  const auto reading =
      std::make_shared<Reading>(Reading{std::move(scan), exec, std::move(then), std::move(splits)});
  const std::size_t together = splits_per_group(source, *reading);
  return parallel_tasks(
      (reading->splits.size() + together - 1) / together, [=](std::uint64_t group) {
        const auto rest = std::span(reading->splits).subspan(group * together);
        return read_together(reading, rest.first(std::min(together, rest.size())));
      });
}

}  // namespace

Scan batch_scan(ColumnList columns, const Limits& limits, std::string step) {
  return {std::move(columns), limits.least_batch(), limits.batch_rows, std::move(step)};
}

Pipelines scan_groups(Source& source, Scan scan, ExecutionContext& exec,
                      std::function<Step(const Batches&)> then) {
  if (!source.producer()) {
    co_yield scan_task(source, std::move(scan), exec, std::move(then));
    co_return;
  }
  Pipelines rows = source.pipelines({.columns = scan.columns, .wanted = scan.wanted}, exec);
  if (scan.most_rows > exec.limits().batch_rows) {
    Scheduler producer(std::move(rows), exec.workers(), source.ordered());
    const BlockSize group{scan.most_rows, scan.least.bytes};
    co_yield producer.in_rounds(group, std::move(then));
    co_return;
  }
  const Stage alone = [&](const BatchPtr& batch) { return then({batch}); };
  const Stage sliced = [&](const BatchPtr& batch) {
    return in_slices(batch, scan.most_rows, alone);
  };
  co_yield through(std::move(rows), sliced);
}

Pipelines scan_rows(Source& source, ColumnList columns, ExecutionContext& exec,
                    std::vector<ValueRange> wanted, std::string step) {
  const std::int64_t rows = exec.limits().batch_rows;
  if (columns.empty()) {
    return through(count_rows(source, exec), [rows](const BatchPtr& count) {
      return in_slices(count, rows, [](const BatchPtr& slice) { return Step{slice}; });
    });
  }
  return scan_groups(source, {std::move(columns), {1, 1}, rows, std::move(step), std::move(wanted)},
                     exec, [](const Batches& one) { return Step{one.front()}; });
}

Pipelines count_rows(Source& source, ExecutionContext& exec) {
  if (source.producer()) return source.pipelines({}, exec);
  if (const Extent extent = source.extent({}); extent.whole)
    return just(task_of({counted_rows(extent.rows)}));
  return scan_groups(source, batch_scan({}, exec.limits(), "read"), exec,
                     [](const Batches& group) { return Step{counted_rows(rows_in(group))}; });
}

void hold(Source& source, ExecutionContext& exec) {
  while (!source.extent({}).whole) {
    exec.workers().throw_if_stopped();
    source.read_ahead(std::numeric_limits<std::int64_t>::max(), exec);
  }
}

std::vector<Flattener> read_all(Source& source, ColumnList columns, MemoryReservation& reservation,
                                ExecutionContext& exec, std::string step) {
  const Scan scan = batch_scan(std::move(columns), exec.limits(), std::move(step));
  std::vector<Split> splits = splits_for(source, scan, exec);
  const bool placed = !splits.empty() && splits.front().first_row;
  std::vector<Flattener> flat;
  for (const int column : scan.columns) {
    flat.emplace_back(source.schema()->field(column)->type(), splits.size(),
                      placed ? source.extent({}).rows : 0, exec.workers().allocator());
  }
  // A plain loop: an ordered pipeline would hold back the workers on later splits.
  exec.workers().for_each(splits.size(), [&](std::size_t split) {
    std::int64_t row = splits[split].first_row.value_or(0);
    for (Cursor cursor(splits[split]); !cursor.ended();) {
      exec.workers().throw_if_stopped();
      for (const BatchPtr& batch : cursor.next_group(scan, scan.least, exec)) {
        reservation.grow(peak_bytes({batch->num_rows(), byte_size(*batch)}));
        for (int i = 0; i < batch->num_columns(); ++i) flat[i].add(split, row, batch->column(i));
        row += batch->num_rows();
      }
    }
  });
  return flat;
}

}  // namespace tenon::detail
