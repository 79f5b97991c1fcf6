#include "host/stream/join/sequence.hpp"

#include <numeric>

namespace tenon::detail {

// A step's own rows are all from one shard, so a counting sort by step puts them in order. Closings
// go first, and are merged by rank.
bool merge_shards(std::span<ShardRows* const> shards, std::vector<Match>& merged) {
  const Moment bound = std::ranges::min(shards, std::less{}, &ShardRows::reached)->reached;
  std::vector<Closing> closings;
  std::vector<std::span<const Match>> runs(1);
  for (ShardRows* shard : shards) {
    const auto end = std::ranges::partition_point(
        shard->closings, [&](const Closing& closing) { return closing.moment < bound; });
    const auto added = closings.insert(closings.end(), shard->closings.begin(), end);
    std::ranges::inplace_merge(closings, added, std::less{}, &Closing::moment);
    shard->closings.erase(shard->closings.begin(), end);
    runs.emplace_back(shard->matches.begin(),
                      std::ranges::partition_point(shard->matches, [&](const Match& match) {
                        return match.step < bound.step;
                      }));
  }
  std::vector<Match> closed(closings.size());
  std::ranges::transform(closings, closed.begin(), &Closing::match);
  runs[0] = closed;

  Row first = no_row;
  Row end = 0;
  for (const std::span<const Match> run : runs) {
    if (run.empty()) continue;
    first = std::min<Row>(first, run.front().step);
    end = std::max<Row>(end, run.back().step + 1);
  }
  std::vector<Row> places(end - std::min(first, end) + 1);
  for (const std::span<const Match> run : runs) {
    for (const Match& match : run) ++places[match.step - first];
  }
  std::exclusive_scan(places.begin(), places.end(), places.begin(), Row(merged.size()));
  merged.resize(places.back());
  for (const std::span<const Match> run : runs) {
    for (const Match& match : run) merged[places[match.step - first]++] = match;
  }
  for (std::size_t i = 0; i < shards.size(); ++i) {
    std::vector<Match>& matches = shards[i]->matches;
    matches.erase(matches.begin(), matches.begin() + std::ssize(runs[i + 1]));
  }
  return bound.step == no_row;
}

}  // namespace tenon::detail
