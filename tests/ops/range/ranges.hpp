// What the tests of overlap, the k closest and aggregates over partners share.
#pragma once

#include "host/api/joins.hpp"
#include "tests/support/backends.hpp"
#include "tests/support/tables.hpp"
#include "tests/support/timed.hpp"

namespace tenon::test {

class OnRanges : public OnEachBackend {
 protected:
  template <class Options>
  static Table result(const Table& left, const Table& right, const Options& options,
                      const detail::Limits& limits = tiny_limits()) {
    Table rows =
        collected(detail::join_within(limits, placed(left), placed(right), options, context()));
    EXPECT_EQ(rows->ValidateFull().ToString(), "OK");
    return rows;
  }

  /// So few that keys go in partitions, and a frequent one in blocks.
  static detail::Limits spilling() {
    detail::Limits limits = tiny_limits();
    limits.build_rows = 30;
    limits.store_bytes = 500;
    limits.fan_out = 3;
    return limits;
  }

  /// A simulated GPU is slow, and takes the same paths for the first few.
  template <class Cases>
  static auto on_cpu_else_first(const Cases& cases, std::size_t count) {
    return std::span(cases).first(GetParam() == Device::cpu ? cases.size() : count);
  }

  static Keys column(const Table& rows, const std::string& name) {
    Keys values;
    for (const ArrayPtr& chunk : rows->GetColumnByName(name)->chunks()) {
      const arrow::Int64Array numbers(detail::cast(chunk, arrow::int64())->data());
      values.insert(values.end(), numbers.begin(), numbers.end());
    }
    return values;
  }

  std::mt19937_64 random{1};
};

}  // namespace tenon::test
