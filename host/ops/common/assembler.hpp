// Makes result batches from pairs of row numbers, for batch joins and stream joins alike.
#pragma once

#include "host/backend/common/backend.hpp"
#include "host/ops/common/layout.hpp"
#include "tenon/plugin.h"

namespace tenon::detail {

/// One side's values of an input column for each pair, or null if that side has no row at all.
using PairValues = std::function<ArrayPtr(tenon_side side, int column)>;

/// A merged key takes the right's value where `left_rows` has `no_row`.
BatchPtr assemble_batch(const std::vector<ResultColumn>& columns, const SchemaPtr& schema,
                        std::int64_t rows, std::span<const Row> left_rows,
                        const PairValues& values);

/// For a build side in memory. Each batch is bounded in rows and in bytes. Thread-safe.
class Assembler {
 public:
  /// The context must outlive the assembler, and the assembler its tasks. It keeps only the build
  /// columns that it needs, which are fewer where there will be no `last_pass`.
  Assembler(const Layout& layout, bool build_left, const Columns& build, bool last_pass,
            ExecutionContext& exec);

  /// A probe batch, measured once for all its pairs.
  struct Probe {
    Columns columns;
    std::int64_t widest_row = 0;
  };
  std::shared_ptr<const Probe> prepare(Columns probe) const;

  /// The work of making the rows of `pairs`. `probe` is null for the last pass.
  Step assemble(const std::shared_ptr<const Probe>& probe, const Pairs& pairs) const;

 private:
  Step cut_by_bytes(const std::shared_ptr<const Probe>& probe, const Pairs& pairs) const;
  std::size_t rows_that_fit(const Probe* probe, const Pairs& pairs) const;
  BatchPtr batch_of(const Probe* probe, const Pairs& pairs) const;

  SchemaPtr schema_;
  tenon_side build_side_;
  int ResultColumn::* build_column_;
  int ResultColumn::* probe_column_;
  std::vector<ResultColumn> for_probes_;
  std::vector<ResultColumn> for_last_pass_;
  Columns build_;
  std::map<int, ArrayPtr> labels_;  // by their places in the result
  std::int64_t widest_build_row_ = 0;
  ExecutionContext& exec_;
};

}  // namespace tenon::detail
