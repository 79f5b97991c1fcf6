#include "host/ops/probe/residual.hpp"

namespace tenon::detail {

std::vector<bool> Residual::test(const Columns& probe, const Pairs& offered) const {
  const std::vector<Origin>& columns = predicate_.columns;
  return predicate_.test(build_left_
                             ? pair_values(columns, build_, offered.build, probe, offered.probe)
                             : pair_values(columns, probe, offered.probe, build_, offered.build),
                         offered.size());
}

Pairs Residual::filter(const Columns& probe, const Pairs& offered, bool last, Cursor& cursor) {
  const std::vector<bool> passes = test(probe, offered);

  const Row end = last ? probe.rows : offered.probe.back();
  const std::size_t most = offered.size() + end - cursor.row;
  const Pairs result{Vector<Row>(most), Vector<Row>(most)};
  std::size_t size = 0;
  const auto emit = [&](Row partner) {
    result.probe[size] = cursor.row;
    result.build[size++] = partner;
  };
  const auto settle_before = [&](Row row) {
    for (; cursor.row < row; ++cursor.row) {
      if (std::exchange(cursor.matched, false)) continue;
      ++cursor.unmatched;
      if (emitted(matching_.emit, 0) > 0) emit(no_row);
    }
  };
  for (Row i = 0; i < offered.size(); ++i) {
    settle_before(offered.probe[i]);
    if (!passes[i]) continue;
    const bool first = !std::exchange(cursor.matched, true);
    if (emitted(matching_.emit, 2) > (first ? 0 : 1)) emit(offered.build[i]);
    mark(offered.build[i]);
  }
  settle_before(end);
  return result.slice(0, size);
}

}  // namespace tenon::detail
