#include "host/ops/udj_worker.hpp"

#include <numeric>

#include "host/engine/result.hpp"
#include "host/ops/convert.hpp"

namespace tenon::detail {
namespace {

BufferPtr copy_of(const void* bytes, std::size_t size) {
  BufferPtr buffer = allocate(size);
  std::copy_n(static_cast<const std::uint8_t*>(bytes), size, buffer->mutable_data());
  return buffer;
}

ArrayPtr computed_array(const tenon_values& values, std::size_t rows, const Declared& column) {
  const std::span present(values.present, rows);
  arrow::BufferVector buffers(1);
  if (std::ranges::count(present, 0) > 0) {
    const arrow::UInt8Array bytes(std::ssize(present),
                                  std::make_shared<arrow::Buffer>(values.present, rows));
    buffers[0] = cast(arrow::MakeArray(bytes.data()), arrow::boolean())->data()->buffers[1];
  }
  TypePtr type = crossing_type(column.kind);
  if (column.kind == TENON_TEXT) {
    const Vector<std::int64_t> offsets(rows + 1);
    offsets[0] = 0;
    for (std::size_t row = 0; row < rows; ++row)
      offsets[row + 1] = present[row] ? values.ends[row] : offsets[row];
    buffers.insert(buffers.end(), {offsets.buffer(), copy_of(values.values, offsets.back())});
  } else {
    buffers.push_back(copy_of(values.values, rows * type->byte_width()));
  }
  ArrayPtr array =
      arrow::MakeArray(arrow::ArrayData::Make(type, std::ssize(present), std::move(buffers)));
  // Arrow casts to a 32-bit date or time only from 32 bits. Casts check ranges, and that text is
  // UTF-8.
  if (arrow::is_temporal(column.type->id()) && column.type->byte_width() == 4)
    array = cast(array, arrow::int32());
  return about("the function's column " + quote(column.name),
               [&] { return cast(array, column.type); });
}

}  // namespace

UdjWorker::UdjWorker(UdjJob& job)
    : job_(job),
      bindings_(job.sides, job.key_types, job.options.attributes,
                [this](const tenon_rows& rows) { flush_or_remember(rows); }),
      instance_(job.function.table.setup(job.function.table.data, &bindings_.host())) {
  if (!instance_) throw failure(ErrorKind::wrong_call, "in setup");
  generator_.emplace([this] { run_chunks(); });
}

UdjWorker::~UdjWorker() {
  generator_.reset();
  close();
}

void UdjWorker::close() {
  if (instance_) job_.function.table.close(std::exchange(instance_, nullptr));
}

Error UdjWorker::failure(ErrorKind kind, const std::string& when) const {
  return {kind, job_.function.name + " failed " + when + ": " +
                    bindings_.complaint().value_or("it gave no reason")};
}

// A worker that is stopped by another's failure ends quietly, so that the failure is what is seen.
void UdjWorker::run_chunks() try {
  const std::stop_callback on_request(job_.run->workers().stop_token(),
                                      [this] { job_.stop().store(1); });
  for (std::size_t chunk = 0; !job_.stop() && (chunk = job_.next_chunk++) + 1 < job_.cuts.size();) {
    run_chunk(job_.cuts[chunk], job_.cuts[chunk + 1] - job_.cuts[chunk]);
  }
  job_.run->workers().throw_if_stopped();
  close();
  if (bindings_.complaint()) throw failure(ErrorKind::bad_data, "in close");
} catch (...) {
  job_.stop().store(1);
  throw;
}

void UdjWorker::run_chunk(Row first_group, Row groups) {
  first_group_ = first_group;
  groups_ = groups;
  std::array<Vector<Row>, 2> starts;
  std::array<std::span<const Row>, 2> rows;
  BoundColumns columns;
  {
    auto timer = job_.run->time("gather");
    for (const int side : {0, 1}) {
      const auto all = job_.grouped[side].starts.subspan(first_group, groups + 1);
      starts[side] = Vector<Row>(all.size());
      std::ranges::transform(all, starts[side].begin(),
                             [&](Row start) { return start - all.front(); });
      rows[side] = job_.grouped[side].order.subspan(all.front(), all.back() - all.front());
      timer.add_rows(rows[side].size());
    }
    for (const Binding& binding : bindings_.bound()) {
      const Origin origin = binding.origin;
      if (origin.side != TENON_KEY) {
        columns.add(gather(job_.grouped[origin.side].rows.arrays[origin.column],
                           {.rows = rows[origin.side]}),
                    binding);
        continue;
      }
      const Vector<Row> each(groups);
      std::iota(each.begin(), each.end(), 0);
      columns.add(values_of(origin, each), binding);
    }
  }
  tenon_groups chunk{
      groups, {starts[0].data(), starts[1].data()}, columns.data(), 0, &job_.stop_flag};
  calling_.emplace(*job_.run, "call", rows[0].size() + rows[1].size());
  job_.function.table.run(instance_, &chunk);
  calling_.reset();
  if (flush_failure_) std::rethrow_exception(flush_failure_);
  if (bindings_.complaint()) {
    throw failure(ErrorKind::bad_data,
                  "at the key " + describe_key(first_group + std::min(chunk.current, groups - 1)));
  }
}

/// The failure is the run's even if the function catches it, and belongs to no one key.
void UdjWorker::flush_or_remember(const tenon_rows& rows) try {
  if (flush_failure_) std::rethrow_exception(flush_failure_);
  flush(rows);
} catch (...) {
  flush_failure_ = std::current_exception();
  job_.stop().store(1);
  throw;
}

void UdjWorker::flush(const tenon_rows& rows) {
  calling_.reset();
  job_.run->foresee_rows(rows.count);
  if (job_.count_only) {
    generator_->yield(counted_rows(rows.count));
  } else {
    arrow::ArrayVector computed;
    for (const tenon_values* values = rows.computed;
         const Declared& column : bindings_.declared()) {
      computed.push_back(column.origin ? nullptr : job_.run->timed("assemble", 0, [&] {
        return computed_array(*values++, rows.count, column);
      }));
    }
    yield_within_bytes(rows, computed, 0, rows.count);
  }
  calling_.emplace(*job_.run, "call", 0);
}

void UdjWorker::yield_within_bytes(const tenon_rows& rows, const arrow::ArrayVector& computed,
                                   std::size_t first, std::size_t count) {
  for (const std::size_t end = first + count; first < end; first += count) {
    count = std::min<std::size_t>(
        end - first,
        std::max<std::int64_t>(1, job_.run->limits().batch_bytes / (job_.widest_row + 1)));
    generator_->yield(job_.run->timed("assemble", count, [&] {
      arrow::ArrayVector arrays;
      for (const int index : job_.selected) {
        const Declared& column = bindings_.declared()[index];
        arrays.push_back(column.origin
                             ? as_type(values_of(*column.origin,
                                                 {rows.picks[column.origin->side] + first, count}),
                                       column.type)
                             : computed[index]->Slice(first, count));
      }
      return arrow::RecordBatch::Make(job_.schema, count, std::move(arrays));
    }));
  }
}

Vector<Row> UdjWorker::input_rows(int side, std::span<const Row> rows) const {
  const GroupedSide& grouped = job_.grouped[side];
  const Row first = grouped.starts[first_group_];
  const auto order = grouped.order.subspan(first, grouped.starts[first_group_ + groups_] - first);
  Vector<Row> found(rows.size());
  std::ranges::transform(rows, found.begin(),
                         [=](Row row) { return row < order.size() ? order[row] : no_row; });
  return found;
}

ArrayPtr UdjWorker::values_of(Origin origin, std::span<const Row> rows) const {
  if (origin.side != TENON_KEY) {
    return gather(job_.grouped[origin.side].rows.arrays[origin.column],
                  Picks::of(input_rows(origin.side, rows)));
  }
  std::array<Vector<Row>, 2> firsts;
  std::array<ArrayPtr, 2> keys;
  for (const int side : {0, 1}) {
    const GroupedSide& grouped = job_.grouped[side];
    firsts[side] = Vector<Row>(rows.size());
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const Row* bounds = &grouped.starts[first_group_ + std::min(rows[i], groups_ - 1)];
      const bool wanted = bounds[0] < bounds[1] && bounds != &grouped.starts[grouped.null_group] &&
                          (side == 0 || firsts[0][i] == no_row);
      firsts[side][i] = wanted ? grouped.order[bounds[0]] : no_row;
    }
    const int column = (side == 0 ? job_.sides.left : job_.sides.right).keys[origin.column];
    keys[side] = as_type(gather(grouped.rows.arrays[column], Picks::of(firsts[side])),
                         job_.key_types[origin.column]);
  }
  return unless_padding(keys[0], keys[1], firsts[0]);
}

std::string UdjWorker::describe_key(Row group) const {
  const bool on_left = job_.grouped[0].starts[group] < job_.grouped[0].starts[group + 1];
  const GroupedSide& side = job_.grouped[on_left ? 0 : 1];
  return (on_left ? job_.sides.left : job_.sides.right)
      .describe_key(side.rows, side.order[side.starts[group]]);
}

}  // namespace tenon::detail
