#include "host/ops/join/join_index.hpp"

namespace tenon::detail {

JoinIndex::JoinIndex(const Side& side, Columns rows, KeyRules rules,
                     const std::optional<TimeCondition>& time, Matching matching, Backend& backend,
                     ExecutionContext& exec) {
  const Workers& workers = exec.workers();
  Codes codes;
  Points points;
  exec.timed("encode", rows.rows, [&] {
    rules.dense = time.has_value();
    if (!side.keys.empty()) encoder_.emplace(rows.pick(side.keys), rules, workers, codes);
    if (!time) return;
    unit_ = time->unit;
    const Times times(rows.arrays[side.time], unit_);
    const auto [least, most] = times.extremes(workers);
    line_.emplace(time->match, codes.domain, least, most);
    points = join_points(*line_, std::exchange(codes, {}).values, times, workers);
  });
  rows.arrays.clear();  // the index may take their pages
  const auto timer = exec.time("index", rows.rows);
  index_ = line_ ? backend.build_timed(points, *line_, matching, workers)
                 : backend.build(codes, matching, workers);
}

std::vector<ValueRange> JoinIndex::ranges_for(
    const Side& side, std::span<const std::shared_ptr<const KeyFilter>> filters) const {
  std::vector<ValueRange> ranges;
  for (std::size_t key = 0; key < side.keys.size(); ++key) {
    if (const auto range =
            encoder_->range_of(key, side.keys[key], side.field(side.keys[key]).type()))
      ranges.emplace_back(*range).keys = filters[key];
  }
  return ranges;
}

Vector<std::uint64_t> JoinIndex::encode(const Side& side, const Columns& rows,
                                        ExecutionContext& exec) const {
  const auto timer = exec.time("encode", rows.rows);
  const auto codes = encoder_ ? encoder_->encode(rows.pick(side.keys)) : Vector<std::uint64_t>();
  return line_ ? join_points(*line_, codes, Times(rows.arrays[side.time], unit_), {}) : codes;
}

}  // namespace tenon::detail
