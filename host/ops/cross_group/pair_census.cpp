#include "host/ops/cross_group/pair_census.hpp"

#include <numeric>
#include <sstream>

#include "host/base/counts.hpp"

namespace tenon::detail {

Census Census::of(const Columns& rows, const std::vector<int>& key_columns,
                  const std::vector<int>& label_columns, const CrossGroupOptions& options,
                  ExecutionContext& exec) {
  if (label_columns.empty()) {
    const auto timer = exec.time("encode", rows.rows);
    std::optional<KeyEncoder> encoder;
    const Numbering keys =
        Numbering::of(rows.pick(key_columns), {options.nulls_equal, options.keys_as_text},
                      exec.workers(), encoder);
    const Vector<Row> sizes = keys.sizes(exec.workers().allocator());
    return {rows,
            keys,
            sizes,
            {keys.count - 1, [&](std::size_t group) { return sizes[group]; }, options.pairs,
             options.hint}};
  }
  // The pairs that share a label are those of a longer key.
  const std::vector<int> others(label_columns.begin() + 1, label_columns.end());
  std::vector<int> longer = key_columns;
  longer.push_back(label_columns.front());
  Census census = of(rows, key_columns, others, options, exec);
  const Census alike = of(rows, longer, others, options, exec);
  census.pairs -= alike.pairs;
  if (alike.pairs > 0) census.labels.push_back(alike.keys.groups);
  return census;
}

Pairs Census::without_equal_labels(Pairs all) const {
  for (const Vector<Row>& label : labels) {
    std::size_t kept = 0;
    for (std::size_t i = 0; i < all.size(); ++i) {
      const Row a = all.probe[kept] = all.probe[i];
      const Row b = all.build[kept] = all.build[i];
      kept += label[a] != label[b];
    }
    all = all.slice(0, kept);
  }
  return all;
}

std::string Census::describe_heaviest(const Side& side) const {
  constexpr std::size_t most_shown = 5;
  std::vector<Row> groups(keys.count - 1);
  std::iota(groups.begin(), groups.end(), 0);
  const std::size_t shown = std::min<std::size_t>(most_shown, space.census().groups);
  std::ranges::partial_sort(groups, groups.begin() + shown, std::greater{},
                            [&](Row group) { return sizes[group]; });
  std::ostringstream lines;
  for (const Row group : std::span(groups).first(shown)) {
    const auto row = std::ranges::find(keys.groups, group) - keys.groups.begin();
    lines << "  heaviest " << side.describe_key(rows, row) << ": " << counted(sizes[group], "row")
          << ", " << counted(kernels::pairs_in(sizes[group], space.table().pairing), "pair")
          << '\n';
  }
  return std::move(lines).str();
}

}  // namespace tenon::detail
