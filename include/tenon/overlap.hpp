#pragma once

#include "tenon/join.hpp"

namespace tenon {

/// The options from `nulls_equal` on are those of `JoinOptions`.
struct OverlapOptions {
  /// A start and an end, or on one side a single column, which is a point.
  std::vector<std::string> left_span = {};
  std::vector<std::string> right_span = {};
  std::vector<ColumnPair> on = {};  ///< may be empty
  /// A span holds its end too.
  bool closed = false;
  How how = How::inner;
  /// Left order, a row's partners by start and then in right order, right-only rows last.
  bool keep_order = false;
  bool nulls_equal = false;
  bool keys_as_text = false;
  std::string suffix = "_right";
  std::vector<Selection> select = {};
  std::optional<std::uint64_t> limit = {};
  std::optional<std::uint64_t> max_rows = {};
  udf::Where where = {};
  Normalize normalize = {};
  std::string condition = {};
  std::string agg = {};
  std::string indicator = {};
};

/// Joins rows with equal keys whose spans share a point. A null start or end is unbounded. A null
/// point, a NaN, and a span that holds nothing match nothing.
///
/// The cost follows the inputs and the result, however long or nested the spans are.
std::shared_ptr<Rows> overlap(const Input& left, const Input& right, const OverlapOptions& options,
                              const Context& context = {});

}  // namespace tenon
