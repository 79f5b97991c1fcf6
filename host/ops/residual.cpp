#include "host/ops/residual.hpp"

namespace tenon::detail {

Residual::Residual(const Sides& sides, const udf::Where& where)
    : bindings_(sides, {}, {}, nullptr) {
  udf::detail::guarded(bindings_.host(), [&] {
    udf::Setup setup(bindings_.host(), nullptr);
    accepts_ = where(setup);
  });
  if (bindings_.complaint()) {
    throw Error(ErrorKind::wrong_call, "the predicate's setup failed: " + *bindings_.complaint());
  }
}

Matching Residual::start(Matching wanted, bool build_left, const Columns& build) {
  matching_ = wanted;
  build_side_ = build_left ? TENON_LEFT : TENON_RIGHT;
  build_ = build;
  matched_ = std::vector<std::atomic<bool>>(wanted.last_pass == LastPass::none ? 0 : build.rows);
  return {.emit = Emit::pairs, .in_order = true};
}

Pairs Residual::filter(const Columns& probe, const Pairs& candidates, bool last, Cursor& cursor) {
  BoundColumns columns;
  for (const Binding& binding : bindings_.bound()) {
    const Origin origin = binding.origin;
    const bool built = origin.side == build_side_;
    columns.add(gather((built ? build_ : probe).arrays[origin.column],
                       {.rows = built ? candidates.build : candidates.probe}),
                binding);
  }

  const Row end = last ? probe.rows : candidates.probe.back();
  const std::size_t most = candidates.size() + end - cursor.row;
  const Pairs result{Vector<Row>(most), Vector<Row>(most)};
  std::size_t size = 0;
  const auto emit = [&](Row partner) {
    result.probe[size] = cursor.row;
    result.build[size++] = partner;
  };
  const auto settle_before = [&](Row row) {
    for (; cursor.row < row; cursor = {cursor.row + 1, false}) {
      if (!cursor.matched && emitted(matching_.emit, 0) > 0) emit(no_row);
    }
  };
  about("the predicate failed", [&] {
    for (Row i = 0; i < candidates.size(); ++i) {
      settle_before(candidates.probe[i]);
      if (!accepts_(udf::Pair(columns.data(), i))) continue;
      const bool first = !std::exchange(cursor.matched, true);
      if (emitted(matching_.emit, 2) > (first ? 0 : 1)) emit(candidates.build[i]);
      if (!matched_.empty()) matched_[candidates.build[i]].store(true, std::memory_order_relaxed);
    }
  });
  settle_before(end);
  return result.slice(0, size);
}

}  // namespace tenon::detail
