// The columns of one side's records, left in the batches that they came in. Nothing is counted as
// records come and go, so every worker may hold and drop them at once. Now and then a collection
// asks for the places that are still held, frees the dead batches, and merges the sparse and the
// small ones. Memory is at most about three times the live rows.
#pragma once

#include "host/base/memory.hpp"
#include "host/ops/common/side.hpp"

namespace tenon::detail {

/// Where a record's columns are. By default nowhere, which is padding.
struct Place {
  Row batch = no_row;
  Row row = no_row;

  explicit operator bool() const { return batch != no_row; }
};

using VisitPlace = std::function<void(Place&)>;

class RowLog {
 public:
  /// A batch stays as it is for as long as its pin lives.
  using Pin = std::shared_ptr<const Row>;

  /// A batch whose rows come later, with `fill`.
  Pin reserve();
  void fill(Row batch, Columns rows);
  Pin add(Columns rows) {
    Pin pin = reserve();
    fill(*pin, std::move(rows));
    return pin;
  }

  /// It visits each place that is still needed, once, and the visit may change it.
  using Held = std::function<void(const VisitPlace&)>;

  /// Whether enough has been added to repay a collection.
  bool wants_collection() const { return added_bytes_ * 3 > bytes_; }
  void collect(const Held& held, const Limits& limits);
  /// Moves what is held, which is something, to a batch that has nothing else. A gather from one
  /// batch copies each value once, and from several three times.
  Pin unite(const Held& held);

  /// Columns are null where all is padding. Thread-safe.
  Columns gather(std::span<const Place> places) const;
  const Columns& columns_at(Place place) const { return batches_[place.batch].rows; }
  std::int64_t bytes() const { return bytes_; }
  std::int64_t widest_row() const { return widest_row_; }

 private:
  struct Batch {
    Columns rows = {};
    std::int64_t bytes = 0;
    std::weak_ptr<const Row> pin = {};
  };

  Columns own_copy(std::span<const Place> places) const;
  std::vector<std::vector<Row>> batches_to_merge(std::span<const Row> live, const Limits& limits);
  void free(Row batch);

  std::vector<Batch> batches_;
  std::vector<Row> free_batches_;
  std::int64_t bytes_ = 0;
  std::int64_t added_bytes_ = 0;  // since the last collection
  std::int64_t widest_row_ = 0;
};

/// A free number, or else that of a new item.
template <class Items>
Row take_number(Items& items, std::vector<Row>& free) {
  if (free.empty()) {
    if (items.size() >= no_row / 2)
      throw Error(ErrorKind::limit, "a stream's state has 2^31 records or keys");
    items.emplace_back();
    return items.size() - 1;
  }
  const Row number = free.back();
  free.pop_back();
  return number;
}

}  // namespace tenon::detail
