#include "host/stream/join/disk_state.hpp"

namespace tenon::detail {

DiskState::DiskState(const StreamPlan& plan, const JoinEntries& entries, const RowLogs& logs,
                     Database& database, const Limits& limits)
    : plan_(plan),
      entries_(entries),
      logs_(logs),
      database_(database),
      limits_(limits),
      loaded_{RowDecoder(plan.sides[0].kept_types), RowDecoder(plan.sides[1].kept_types)} {}

/// Writes wait for the next read, so that a run of them is one batch.
Database& DiskState::written() {
  if (!unwritten_.bytes().empty()) database_.apply(unwritten_);
  unwritten_.clear();
  return database_;
}

DiskState::Record DiskState::read(const Key& key, EventTime time, std::string_view value) const {
  const auto [arrival, matched, is_delete, row] = JoinEntries::Value::from(value);
  return {key, time, arrival, matched, is_delete, {}, std::string(row)};
}

std::optional<DiskState::Record> DiskState::find(int side, const Key& key, const Rank& rank) {
  const std::optional<std::string> value = written().get(entries_.record(side, key, rank));
  return value ? std::optional(read(key, rank.first, *value)) : std::nullopt;
}

Place DiskState::place_of(int side, const Record& record) {
  if (record.place) return record.place;
  if (!loaded_batches_[side]) loaded_batches_[side] = logs_[side]->reserve();
  return {*loaded_batches_[side], loaded_[side].add(record.row)};
}

void DiskState::for_each(const Key& key, int side, const TimeRange& range,
                         const std::function<bool(const Record&)>& visit) {
  if (!JoinEntries::can_match(key)) return;
  if (entries_.is_only(side, key)) {
    if (const std::optional<Record> only = find(side, key, {})) visit(*only);
    return;
  }
  if (const std::set<Rank>* ranks = listed_ranks(side, key)) {
    for (const Rank& rank : *ranks) {
      if (!visit(find(side, key, rank).value())) break;
    }
    return;
  }
  scan(side, key, range, [&](auto entry, auto value) {
    return visit(read(key, entries_.rank_in(entry).first, value));
  });
}

void DiskState::scan(int side, const Key& key, const TimeRange& range, const VisitEntry& visit) {
  written().scan(entries_.record(side, key, {range.first, 0}),
                 entries_.record(side, key, {range.last, ~std::uint64_t{0}}), visit);
}

const std::set<Rank>* DiskState::listed_ranks(int side, const Key& key) {
  constexpr int few = 8;
  const auto churn = churn_[side].find(key);
  if (churn == churn_[side].end() || churn->second.rows_lost < few) return nullptr;
  std::optional<std::set<Rank>>& ranks = churn->second.ranks;
  if (ranks) return &*ranks;
  scan(side, key, {}, [&found = ranks.emplace(), this](auto entry, auto /*value*/) {
    ++churn_size_;
    return found.insert(entries_.rank_in(entry)).second;
  });
  return &*ranks;
}

std::optional<DiskState::Record> DiskState::last_before(const Key& key, int side,
                                                        const Rank& rank) {
  std::optional<Record> found;
  if (!JoinEntries::can_match(key)) return found;
  written().scan_back(entries_.record(side, key, {start_of_time, 0}),
                      entries_.record(side, key, rank), [&](auto entry, auto value) {
                        found = read(key, entries_.rank_in(entry).first, value);
                        return false;
                      });
  return found;
}

void DiskState::mark_matched(int side, const Record& record) {
  unwritten_.put(entries_.record(side, record.key, record.rank()),
                 JoinEntries::Value{record.arrival, true, false, record.row}.bytes());
}

void DiskState::hold(const Staged& records, Row row, const Record& record) {
  const int side = records.side;
  auto encoder = encoders_.find(&records);
  if (encoder == encoders_.end())
    encoder = encoders_.try_emplace(&records, records.columns.pick(plan_.sides[side].kept)).first;
  entries_.put(unwritten_, records, row, encoder->second, record.rank(), record.matched);
  if (std::ssize(unwritten_.bytes()) > 4 * limits_.batch_bytes) written();

  if (const auto churn = churn_[side].find(record.key);
      churn != churn_[side].end() && churn->second.ranks)
    churn_size_ += churn->second.ranks->insert(record.rank()).second;

  Queue& queue = queues_[side];
  if (!plan_.has_queue(side) || record.rank() >= queue.rest_from) return;
  queue.head.emplace(record.rank(), record.key);
  if (std::ssize(queue.head) > limits_.least_batch().rows)
    queue.rest_from = queue.head.extract(std::prev(queue.head.end())).key();
}

std::optional<DiskState::Record> DiskState::release_row(const Staged& records, Row row) {
  const int side = records.side;
  std::optional<Record> old;
  if (const Key key = key_of(records, row); entries_.is_only(side, key)) {
    // Only a changelog tells of the old row. Otherwise it need not be read, and `hold` replaces it.
    if (plan_.is_changelog()) old = find(side, key, {});
    if (records.is_delete(row)) entries_.erase(unwritten_, side, key, {});
  } else if (records.primary_keys) {
    const std::string entry = entries_.by_primary_key(records, row);
    const std::optional<std::string> pointer = written().get(entry);
    if (!pointer) return {};
    std::string_view rest = *pointer;
    old = find(side, JoinEntries::key_from(take_sized(rest)), entries_.rank_in(*pointer));
    release(side, old.value());
    unwritten_.erase(entry);
    Churn& churn = churn_[side][old->key];
    churn_size_ +=
        churn.ranks ? -static_cast<int>(churn.ranks->erase(old->rank())) : ++churn.rows_lost == 1;
  }
  return old;
}

bool DiskState::has_due(int side) {
  constexpr Rank no_more{end_of_time, 0};
  Queue& queue = queues_[side];
  if (!queue.head.empty() || queue.rest_from == no_more) return !queue.head.empty();
  const std::string start = entries_.queue_of(side);
  written().scan(entries_.ranked(start, std::exchange(queue.rest_from, no_more)),
                 end_of_prefix(start), [&](auto entry, auto key) {
                   if (std::ssize(queue.head) < limits_.least_batch().rows)
                     return queue.head.emplace(entries_.rank_in(entry), key).second;
                   queue.rest_from = entries_.rank_in(entry);
                   return false;
                 });
  return !queue.head.empty();
}

DiskState::Record DiskState::pop_due(int side) {
  const auto first = queues_[side].head.extract(queues_[side].head.begin());
  const Rank& rank = first.key();
  if (!plan_.is_versioned() && !plan_.sides[side].is_preserved)
    return {first.mapped(), rank.first, rank.second};  // it is only to be dropped
  // A version stays, and must not fall due again.
  if (plan_.is_versioned() && side == 1)
    unwritten_.erase(entries_.ranked(entries_.queue_of(side), rank));
  return find(side, first.mapped(), rank).value();
}

void DiskState::settle() {
  written();
  encoders_.clear();
  if (churn_size_ > limits_.batch_rows) {
    churn_ = {};
    churn_size_ = 0;
  }
  for (const int side : {0, 1}) {
    if (const RowLog::Pin batch = std::exchange(loaded_batches_[side], nullptr))
      logs_[side]->fill(*batch, plan_.sides[side].as_columns(loaded_[side].finish()));
  }
}

}  // namespace tenon::detail
