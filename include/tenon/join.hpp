#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tenon/columns.hpp"
#include "tenon/context.hpp"
#include "tenon/error.hpp"
#include "tenon/how.hpp"
#include "tenon/input.hpp"
#include "tenon/rows.hpp"
#include "tenon/udf.hpp"

namespace tenon {

/// A side marked "one" must not hold a non-null key twice.
enum class Validate { none, one_to_one, one_to_many, many_to_one };

struct JoinOptions {
  std::vector<ColumnPair> on = {};
  How how = How::inner;
  /// Left order, a row's partners in right order, right-only rows last.
  bool keep_order = false;
  Validate validate = Validate::none;
  bool nulls_equal = false;
  /// Compare the keys' text, so that any two types can be joined.
  bool keys_as_text = false;
  /// Added to a right column whose name the left has too.
  std::string suffix = "_right";
  /// Result columns, by result name; empty keeps all. Others are never read.
  std::vector<Selection> select = {};
  /// Stop after this many rows.
  std::optional<std::uint64_t> limit = {};
  /// Fail if there would be more.
  std::optional<std::uint64_t> max_rows = {};
  /// Accepts or rejects each pair with equal keys. A row whose pairs all fail has no partner.
  udf::Where where = {};
  Normalize normalize = {};
  /// As `where`, in SQL, over the columns of the inner join: `"price > bid * 1.01"`.
  std::string condition = {};
  /// A SQL select list over those columns: `"avg(bid) AS mid, count(*) AS n"`. The result then has
  /// each left row once, in order, with these over its partners.
  std::string agg = {};
  /// The name of a column to add, which says `left`, `right` or `both`.
  std::string indicator = {};
};

/// Joins two inputs on equal keys.
///
/// The smaller input is indexed, and the other streams past it; `keep_order`
/// indexes the right one. Options are checked here, and the work is done as the result is read.
std::shared_ptr<Rows> join(const Input& left, const Input& right, const JoinOptions& options,
                           const Context& context = {});

}  // namespace tenon
