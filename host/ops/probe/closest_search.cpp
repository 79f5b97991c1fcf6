#include "host/ops/probe/closest_search.hpp"

#include <numeric>

namespace tenon::detail {
namespace {

struct Passed {
  Row row;
  Row rank;
  Row partner;
};

Vector<std::uint64_t> points_of(std::span<const Row> rows, std::span<const std::uint64_t> all,
                                std::size_t words) {
  Vector<std::uint64_t> points(rows.size() * words);
  for (std::size_t i = 0; i < rows.size(); ++i)
    std::copy_n(&all[rows[i] * words], words, &points[i * words]);
  return points;
}

/// `counts` has how many passed for each row.
Pairs in_row_order(const std::vector<Passed>& passed, const std::vector<Row>& counts, Emit emit) {
  std::vector<std::size_t> starts = {0};
  for (const Row count : counts) starts.push_back(starts.back() + kernels::emitted(emit, count));
  Pairs pairs{Vector<Row>(starts.back()), Vector<Row>(starts.back()), false,
              Vector<Row>(starts.back())};
  const auto set = [&](std::size_t place, Passed pair) {
    if (place >= starts[pair.row + 1]) return;
    pairs.probe[place] = pair.row;
    pairs.build[place] = pair.partner;
    pairs.ranks[place] = pair.rank;
  };
  for (Row row = 0; row < counts.size(); ++row) set(starts[row], {row, no_row, no_row});
  for (const Passed pair : passed) set(starts[pair.row] + pair.rank, pair);
  return pairs;
}

}  // namespace

Columns without_failing(const Predicate* own, const Side& side, Columns rows,
                        const Workers& workers) {
  if (!own) return rows;
  const Vector<Row> kept(rows.rows);
  workers.for_ranges(rows.rows, [&](Row begin, Row end) {
    const std::span<Row> part = kept.subspan(begin, end - begin);
    std::iota(part.begin(), part.end(), begin);
    const std::vector<bool> passes =
        own->test(pair_values(own->columns, rows, part, rows, part), part.size());
    for (std::size_t i = 0; i < part.size(); ++i) part[i] = passes[i] ? part[i] : no_row;
  });
  rows.arrays[side.time] = gather(rows.arrays[side.time], GatherMap::of(kept));
  return rows;
}

Pairs closest_passing(const Columns& probe, std::span<const std::uint64_t> points, Row closest,
                      PartnerIndex& index, Residual& residual, std::size_t window,
                      Residual::Cursor& counts, const Workers& workers) {
  std::vector<Passed> passed;
  std::vector<Row> taken(probe.rows);
  std::vector<Row> searching(probe.rows);
  std::iota(searching.begin(), searching.end(), 0);
  for (Row tried = 0, asked = closest; !searching.empty();) {
    const std::unique_ptr<Ranges> candidates =
        index.probe_for(points_of(searching, points, points.size() / probe.rows), asked);
    std::vector<Row> unfinished;
    for (std::uint64_t first = 0; first < candidates->pairs(); first += window) {
      workers.throw_if_stopped();
      const Pairs offered =
          candidates->expand(first, std::min(window, candidates->pairs() - first));
      for (Row& row : offered.probe) row = searching[row];
      const std::vector<bool> passes = residual.test(probe, offered);
      for (std::size_t i = 0; i < offered.size(); ++i) {
        const Row row = offered.probe[i];
        if (offered.ranks[i] >= tried && passes[i] && taken[row] < closest)
          passed.push_back({row, taken[row]++, offered.build[i]});
        if (offered.ranks[i] + 1 == asked && taken[row] < closest) unfinished.push_back(row);
      }
    }
    searching = std::move(unfinished);
    tried = std::exchange(asked, std::min<std::uint64_t>(std::uint64_t{asked} * 4, no_row));
  }
  for (const Passed pair : passed) residual.mark(pair.partner);
  counts.unmatched += std::ranges::count(taken, 0);
  return in_row_order(passed, taken, residual.emit());
}

}  // namespace tenon::detail
