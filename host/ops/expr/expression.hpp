// Typed expressions, and their values for a batch. A batch's columns are found by name, which the
// binder keeps unique within a statement.
#pragma once

#include <arrow/datum.h>

#include <set>
#include <span>

#include "host/base/common.hpp"
#include "host/column/batch.hpp"

namespace tenon::detail::expr {

struct Expression;
using Expr = std::shared_ptr<const Expression>;
using Exprs = std::vector<Expr>;
using Values = std::vector<arrow::Datum>;

struct Expression {
  enum class Kind : std::uint8_t {
    column,
    literal,
    call,
    pending,  ///< a subquery, window call or outer column, until the binder puts its value there
    choice,   ///< tests and results in turn, and then the last resort. Only what is chosen is
              ///< computed
  };
  using Apply = std::function<arrow::Datum(const Values&)>;

  Kind kind;
  std::string name;  ///< a column's, an operator's or a function's; a literal's text
  TypePtr type;
  Exprs operands = {};
  arrow::Datum value = {};
  Apply apply = {};
  /// A cast that changes no value, which a join therefore does not need.
  bool is_exact_cast = false;
  /// Of the whole tree, in which an operand may stand several times.
  std::int64_t size = 1;

  bool is_call(std::string_view called) const { return kind == Kind::call && name == called; }
};

inline constexpr const char* null_safe_equality = "IS NOT DISTINCT FROM";

/// Columns, in the order of their names.
struct ByName {
  bool operator()(const Expr& a, const Expr& b) const { return a->name < b->name; }
};
using ColumnSet = std::set<Expr, ByName>;

Expr column(std::string name, TypePtr type);
Expr pending(std::string name, TypePtr type, Exprs operands = {});
Expr literal(std::shared_ptr<arrow::Scalar> value, std::string text);
/// Its type is that of what `apply` gives. Of literals alone it is a literal.
Expr call(std::string name, Exprs operands, Expression::Apply apply, bool is_exact_cast = false);
Expr choice(Exprs operands);

/// Without the exact casts around it.
Expr bare(const Expr& expr);
bool same(const Expr& a, const Expr& b);
std::string text_of(const Expr& expr);
std::string text_of(const Exprs& exprs, std::string_view separator = ", ");
ColumnSet columns_of(const Exprs& exprs);
bool holds_all(const ColumnSet& columns, const Expr& expr);
/// Whether `test` holds for it, or for any operand at any depth.
bool any_part(const Expr& expr, const std::function<bool(const Expr&)>& test);
/// The operands of its ANDs.
Exprs conjuncts_of(const Expr& expr);
/// Top-down: where `replace` gives an expression, that stands in for the whole subtree.
Expr rewritten(const Expr& expr, const std::function<Expr(const Expr&)>& replace);

/// They have the types of its own.
Expr with_operands(const Expr& expr, Exprs operands);

SchemaPtr schema_of(const ColumnSet& columns);
ArrayPtr as_array(const arrow::Datum& value, std::int64_t rows);
/// A column of text may be given as indices into a dictionary.
ArrayPtr evaluate(const Expr& expr, const BatchPtr& batch);
/// The rows for which all are true. Each is computed only for those that passed the ones before.
std::vector<Row> passing(const Exprs& conditions, const BatchPtr& batch);

}  // namespace tenon::detail::expr
