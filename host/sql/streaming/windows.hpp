// Aggregates over windows of a stream's time. The state is a partial result for each key and time:
// a tumbling window's last tick, or each time at which a sliding one ends. A window's row is given
// once, when no row can come for it any more.
//
// When they are many, partial results go to the database, and memory keeps only the newest.
#pragma once

#include <arrow/util/key_value_metadata.h>

#include "host/sql/plan/plan.hpp"
#include "host/sql/streaming/stored_partials.hpp"
#include "host/stream/state/processor.hpp"

namespace tenon::detail::sql {

class Windows final : public Stateful {
 public:
  /// A row may be `slack` behind the latest. `aggregate` outlives it.
  Windows(const Aggregate& aggregate, const std::vector<Distance>& slack);

  void start(StreamContext& context);
  void take(const BatchPtr& rows, const OnRows& deliver, const OnRows& late);
  /// Closes every window.
  void finish(const OnRows& deliver);

  /// The last tick of each row's window, in the type of its time.
  ArrayPtr last_ticks(const arrow::RecordBatch& given) const;

  /// The partial results that are not in the database, and in `marks` how far it has come.
  BatchPtr save(arrow::KeyValueMetadata& marks);
  void restore(const BatchPtr& partials, const arrow::KeyValueMetadata& marks);

  std::int64_t bytes_in_memory() const override;
  Residence residence() const override { return Residence::memory; }
  void spill() override;
  // What is in memory is in what `save` gives.
  void save_changes(const TakeChanges& /*take*/) override {}
  void save_whole(const TakeChanges& /*take*/) const override {}

 private:
  static constexpr std::int64_t earliest = std::numeric_limits<std::int64_t>::min();
  static constexpr std::int64_t latest = std::numeric_limits<std::int64_t>::max();

  std::int64_t last_tick(std::int64_t time) const;
  void give_closed(const OnRows& deliver);
  BatchPtr merged(const Batches& partials) const;
  void give_from_memory(const OnRows& deliver);
  void give_from_disk(const OnRows& deliver);
  std::int64_t first_needed_tick() const;
  BatchPtr slid(const BatchPtr& partials, std::int64_t from) const;
  /// In order, and with their bounds.
  BatchPtr as_result(const BatchPtr& windows) const;

  const Aggregate& aggregate_;
  const Window& window_ = *aggregate_.window;
  Exprs keys_ = aggregate_.keys;  // and then the time
  std::int64_t length_;
  std::int64_t slack_ = 0;
  SchemaPtr schema_;
  Batches partials_;
  const StateStore* store_ = nullptr;
  std::optional<StoredPartials> stored_;
  std::int64_t open_from_ = earliest;    // windows that end before are closed
  std::int64_t given_until_ = earliest;  // and those before this have been given
  std::int64_t first_waiting_ = latest;
  std::int64_t last_waiting_ = earliest;
};

}  // namespace tenon::detail::sql
