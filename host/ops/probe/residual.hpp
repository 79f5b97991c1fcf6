// A residual predicate. The backend gives every candidate pair, in probe order, and the rows that
// the join's kind asks for are worked out here from the pairs that pass.
#pragma once

#include <atomic>

#include "host/backend/common/backend.hpp"
#include "host/ops/udj/predicate.hpp"

namespace tenon::detail {

class Residual {
 public:
  /// How the backend should match, so that any `wanted` can be made from its pairs.
  static constexpr Matching candidates{.emit = Emit::pairs, .in_order = true};

  Residual(const Predicate& predicate, Matching wanted, bool build_left, const Columns& build)
      : predicate_(predicate),
        matching_(wanted),
        build_left_(build_left),
        build_(build),
        matched_(wanted.last_pass == LastPass::none ? 0 : build.rows) {}

  /// How far one probe batch has come: all rows before `row` are settled.
  struct Cursor {
    Row row = 0;
    bool matched = false;
    Row unmatched = 0;
  };
  /// The result rows of a batch's next candidates; `last` says that no more follow. Thread-safe.
  Pairs filter(const Columns& probe, const Pairs& offered, bool last, Cursor& cursor);
  /// Which pairs pass. Thread-safe, as `mark` is.
  std::vector<bool> test(const Columns& probe, const Pairs& offered) const;
  /// Notes for the last pass that a build row has a partner.
  void mark(Row row) {
    if (!matched_.empty()) matched_[row].store(true, std::memory_order_relaxed);
  }
  Emit emit() const { return matching_.emit; }
  Vector<Row> last_pass() const { return last_pass_rows(matched_, matching_.last_pass); }

 private:
  const Predicate& predicate_;
  Matching matching_;
  bool build_left_;
  Columns build_;
  std::vector<std::atomic<bool>> matched_;
};

}  // namespace tenon::detail
