// While a table does not change, a stream's records need no order among themselves. Whole batches
// of them then probe the batch join's own index, on any worker.
#pragma once

#include "host/backend/common/backend.hpp"
#include "host/stream/state/staged.hpp"

namespace tenon::detail {

class LookupIndex {
 public:
  /// `rows` are all of the table `side`, one for each key, and are the log's batch `batch`.
  LookupIndex(const StreamPlan& plan, int side, RowLog::Pin batch, const Columns& rows,
              const Workers& workers, const Limits& limits)
      : batch_(std::move(batch)), rows_(rows.rows), backend_(cpu_backend(limits)) {
    Codes codes;
    encoder_.emplace(rows.pick(plan.sides[side].input.keys), plan.rules(), workers, codes);
    index_ = backend_->build(codes, {.emit = Emit::pairs_or_padding, .in_order = true}, workers);
  }

  /// Each record's partner, for `place_of`. Thread-safe.
  Vector<Row> probe(const Staged& records) const {
    const auto codes =
        encoder_->encode(records.columns.pick(records.plan.sides[records.side].input.keys));
    return index_->probe(codes)->expand(0, codes.size()).build;
  }
  Place place_of(Row partner) const { return {partner == no_row ? no_row : *batch_, partner}; }

  std::int64_t bytes() const { return peak_bytes({.rows = rows_}); }

 private:
  RowLog::Pin batch_;
  std::int64_t rows_;
  std::unique_ptr<Backend> backend_;
  std::optional<KeyEncoder> encoder_;
  std::unique_ptr<Index> index_;
};

}  // namespace tenon::detail
