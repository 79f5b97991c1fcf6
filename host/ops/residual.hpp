// A residual predicate. The backend gives every candidate pair, in probe order, and the rows that
// the join's kind asks for are worked out here from the pairs that pass.
#pragma once

#include <atomic>

#include "host/engine/backend.hpp"
#include "host/ops/bindings.hpp"
#include "tenon/udf.hpp"

namespace tenon::detail {

class Residual {
 public:
  Residual(const Sides& sides, const udf::Where& where);

  ColumnList used(tenon_side side) const { return bindings_.used(side); }
  /// Returns how the backend should match, so that `wanted` can be made from its pairs.
  Matching start(Matching wanted, bool build_left, const Columns& build);

  /// How far one probe batch has come: all rows before `row` are settled.
  struct Cursor {
    Row row = 0;
    bool matched = false;
  };
  /// The result rows of a batch's next candidates; `last` says that no more follow. Thread-safe.
  Pairs filter(const Columns& probe, const Pairs& candidates, bool last, Cursor& cursor);
  Vector<Row> last_pass() const { return last_pass_rows(matched_, matching_.last_pass); }

 private:
  Bindings bindings_;
  std::function<bool(udf::Pair)> accepts_;
  Matching matching_;
  int build_side_ = TENON_RIGHT;
  Columns build_;
  std::vector<std::atomic<bool>> matched_;
};

}  // namespace tenon::detail
