// A stream that is pushed.
#include <arrow/table.h>

#include "host/column/sizes.hpp"
#include "host/stream/checkpoint/snapshot.hpp"
#include "host/stream/runtime/join_tree.hpp"
#include "host/stream/runtime/row_limit.hpp"

namespace tenon {

using namespace detail;

struct StreamJoin::State {
  ExecutionContext exec;
  StreamContext context{exec, {}, {}};
  StreamPlan plan;
  RowLimit limit{plan.options.limit};
  std::unique_ptr<Processor> processor;
  bool is_fresh = true;
  bool is_broken = false;

  State(const SchemaPtr& left, const SchemaPtr& right, const StreamOptions& options, OnRows on_rows,
        const Context& given)
      : exec(given, {}, {.max_rows = options.max_rows}),
        plan(without_rows(left), without_rows(right), options, {}, exec) {
    if (!on_rows || given.device == Device::gpu)
      throw Error(ErrorKind::wrong_call,
                  "a stream join needs a callback for its rows, and runs on the CPU");
    const auto deliver = [this, on_rows = std::move(on_rows)](const BatchPtr& rows,
                                                              auto /*matches*/) {
      if (const BatchPtr kept = limit.admit(rows, exec)) on_rows(kept);
    };
    processor = processor_for(plan, *plan.layout, deliver, context);
  }

  static Input without_rows(const SchemaPtr& schema) {
    if (!schema) throw Error(ErrorKind::wrong_call, "an input's schema is null");
    return unwrap(arrow::Table::MakeEmpty(schema));
  }

  /// Work that fails, or that a callback breaks into, leaves a record half taken.
  template <class Work>
  void change(Work work) {
    if (std::exchange(is_broken, true))
      throw Error(ErrorKind::wrong_call, "this stream join has failed, or is in its own callback");
    work();
    is_broken = false;
  }

  void push(int side, const BatchPtr& batch) {
    const StreamSide& own = plan.sides[side];
    const SchemaPtr wanted = own.input.source->schema();
    if (!batch || !batch->schema()->Equals(wanted))
      throw Error(
          ErrorKind::wrong_call,
          "a batch does not have the " + own.input.role + " input's schema, " +
              arrow::struct_(wanted->fields())->ToString() +
              (batch ? ", but " + arrow::struct_(batch->schema()->fields())->ToString() : ""));
    exec.workers().throw_if_stopped();
    context.store.make_room();
    is_fresh = false;
    change([&] {
      for (BatchPtr rest = unwrap(batch->SelectColumns(own.read)); rest->num_rows() > 0;) {
        processor->take(next_round(side, rest));
        if (rest->num_rows() > 0) context.store.spill_what_is_over();
      }
    });
  }

  Round next_round(int side, BatchPtr& rest) const {
    Round round;
    for (Row batch = 0; batch < batches_in_a_round && rest->num_rows() > 0; ++batch) {
      const BatchPtr head = head_of(rest, processor->batch_size());
      round.batches.push_back(processor->stage(side, head));
      for (Row row = 0; row < head->num_rows(); ++row) round.arrivals.push_back({batch, row});
      rest = rest->Slice(head->num_rows());
    }
    return round;
  }
};

StreamJoin::StreamJoin(const SchemaPtr& left, const SchemaPtr& right, const StreamOptions& options,
                       OnRows on_rows, const Context& context)
    : state_(std::make_unique<State>(left, right, options, std::move(on_rows), context)) {}
StreamJoin::StreamJoin(StreamJoin&&) noexcept = default;
StreamJoin& StreamJoin::operator=(StreamJoin&&) noexcept = default;
StreamJoin::~StreamJoin() = default;

SchemaPtr StreamJoin::schema() const { return state_->plan.layout->schema(); }
void StreamJoin::push_left(const BatchPtr& records) { state_->push(0, records); }
void StreamJoin::push_right(const BatchPtr& records) { state_->push(1, records); }

void StreamJoin::finish() {
  state_->change([&] { state_->processor->finish(); });
}

void StreamJoin::save(const std::filesystem::path& file, const std::string& bookmark) const {
  state_->change([] {});
  require_saveable(state_->plan.options);
  write_snapshot(
      file,
      {.query = state_->plan.identity(), .note = bookmark, .tallies = {state_->processor->tally}},
      "", [&](const TakeChanges& take) { state_->context.store.save_whole(take); });
}

std::string StreamJoin::restore(const std::filesystem::path& file) {
  if (!state_->is_fresh)
    throw Error(ErrorKind::wrong_call, "restore comes once, before the first push");
  require_saveable(state_->plan.options);
  const Snapshot saved(file);
  saved.require_same(state_->plan.identity());
  state_->is_fresh = false;
  state_->change(
      [&] { saved.restore(std::array{state_->processor.get()}, state_->context.store); });
  return saved.bookmark.note;
}

}  // namespace tenon
