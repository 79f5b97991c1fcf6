#pragma once

#include "tenon/join.hpp"
#include "tenon/time.hpp"

namespace tenon {

/// The options from `nulls_equal` on are those of `JoinOptions`.
struct BandOptions {
  ColumnPair time = "";
  std::vector<ColumnPair> on = {};  ///< may be empty
  /// Both are needed. One may be negative, if their sum is not.
  std::optional<Distance> before = {};
  std::optional<Distance> after = {};
  How how = How::inner;
  /// Left order, a row's partners by time and then in right order, right-only rows last.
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

/// Joins rows with equal keys where `left - before <= right <= left + after`. Neither input need be
/// sorted, and the cost follows the inputs and the result, not the sizes of the key groups.
std::shared_ptr<Rows> band(const Input& left, const Input& right, const BandOptions& options,
                           const Context& context = {});

}  // namespace tenon
