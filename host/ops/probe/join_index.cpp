#include "host/ops/probe/join_index.hpp"

namespace tenon::detail {

std::vector<Times> times_of(const Side& side, const Columns& rows, kernels::TimeUnit unit,
                            Allocator allocator) {
  std::vector<Times> times;
  for (const int time : side.times()) times.emplace_back(rows.arrays[time], unit, allocator);
  return times;
}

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
    const std::vector<Times> times = times_of(side, rows, unit_, workers.allocator());
    kernels::TimeExtremes extremes;
    for (const Times& column : times) extremes.add(column.extremes(workers));
    line_.emplace(time->match, codes.domain, extremes);
    points = points_of(std::exchange(codes, {}).values, times, false, workers);
  });
  rows.arrays.clear();  // the index may take their pages
  const auto timer = exec.time("index", rows.rows);
  if (!line_) {
    index_ = backend.build(codes, matching, workers);
  } else if (line_->match.lists_partners()) {
    index_ = backend.build_listed(points, *line_, matching, workers);
  } else {
    index_ = backend.build_timed(points, *line_, matching, workers);
  }
}

Points JoinIndex::points_of(std::span<const std::uint64_t> keys, std::span<const Times> times,
                            bool of_probe, const Workers& workers) {
  const kernels::TimeMatch& match = line_->match;
  if (match.pick != kernels::Pick::overlap) return join_points(*line_, keys, times, workers);
  return join_spans(*line_, keys, times, of_probe ? match.probe_spans : match.build_spans, workers,
                    reversed_[of_probe]);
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
                                        ExecutionContext& exec) {
  const auto timer = exec.time("encode", rows.rows);
  const auto codes = encoder_ ? encoder_->encode(rows.pick(side.keys)) : Vector<std::uint64_t>();
  return line_ ? points_of(codes, times_of(side, rows, unit_), true, {}) : codes;
}

}  // namespace tenon::detail
