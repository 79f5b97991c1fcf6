// From a query's syntax to its plan, with every name resolved and every type checked.
// bind_query.cpp has whole queries and set operations, bind_select.cpp one SELECT, bind_from.cpp
// its tables, bind_join.cpp their joins, bind_subquery.cpp the subqueries in expressions,
// bind_pairs.cpp the SQL in a join's options, and bind_expression.cpp the rest.
#pragma once

#include <deque>

#include "host/sql/binder/catalog.hpp"
#include "host/sql/binder/grouping.hpp"
#include "host/sql/binder/pairs.hpp"
#include "host/sql/binder/scope.hpp"
#include "host/sql/binder/subqueries.hpp"
#include "host/sql/binder/windows.hpp"

namespace tenon::detail::sql {

/// A query, bound and planned. Its outputs are those of `select`, if that has any.
Query prepare(const Syntax& query, Catalog& catalog, const std::vector<Selection>& select);

TypePtr bind_type(const Syntax& type);
/// By `value`, in the direction that `key` gives.
SortKey sort_key(const Syntax& key, const Expr& value);

/// The one of that name, or null.
Expr output_called(const std::vector<Output>& outputs, const std::string& name,
                   std::string_view where);

/// Of one statement.
class Binder {
 public:
  /// Thrown once a text file's column has taken another type. Binding must start again.
  struct Retyped {};

  /// Unless it `keeps_views`, a file's text views are plain text until the result, which is faster.
  Binder(Catalog& catalog, Namer& namer, bool keeps_views)
      : catalog_(catalog), namer_(namer), keeps_views_(keeps_views) {}

  Query bind(const Syntax& query);
  Exprs bind_pair_conditions(const Syntax& condition, const arrow::Schema& pair);
  PairAggregates bind_pair_aggregates(const Syntax& items, const arrow::Schema& pair,
                                      int left_columns);
  bool has_replaced_views() const { return !views_.empty(); }

 private:
  struct Relation {
    Node plan;
    ColumnScope scope = {};
  };

  struct Common;
  struct Correlation;

  /// What a query's clauses inherit.
  struct Setting {
    Common* commons = nullptr;
    bool is_stream = false;
    int depth = 0;
    /// Null outside a subquery.
    Correlation* outer = nullptr;
  };

  /// A WITH table, and what it can see.
  struct Common {
    const Syntax* with;
    Setting setting;
    bool is_named_twice;
    std::shared_ptr<Query> shared = nullptr;
  };

  /// Where an expression's names lead.
  struct Names {
    const ColumnScope& scope;
    const Setting& setting;
    /// Null where no aggregate may stand.
    Grouping* grouping = nullptr;
    /// The select list, for names that the scope lacks.
    const std::vector<Output>* outputs = nullptr;
    /// The query with the WINDOW clause. Null where no window function may stand.
    const Syntax* windows = nullptr;
  };

  /// The values that a subquery takes from the query around it.
  struct Correlation {
    const Names& names;
    Exprs parameters = {};
    Exprs arguments = {};
  };

  class Select;

  Relation bind_query(const Syntax& query, Setting setting);
  Relation bind_term(const Syntax& term, const Setting& setting);
  Relation bind_set_operations(const Syntax& query, const Setting& setting);
  Relation bind_values(const Syntax& values, const Setting& setting);
  Relation bind_select(const Syntax& query, Setting setting);
  /// The ORDER BY, LIMIT and OFFSET of a query that is not one SELECT.
  Relation bind_ending(Relation rows, const Syntax& query, const Setting& setting);
  /// Gives the shown columns of the relations one type each, and returns them.
  std::vector<Exprs> align(std::span<Relation> all, std::string_view text);
  Relation united(std::vector<Relation> all, std::string_view text);
  Relation compared_rows(Relation left, Relation right, const Syntax& operation);
  void keep_distinct(Relation& rows, std::string_view text);

  Relation bind_from(const Syntax* from, const Setting& setting);
  Relation bind_relation(const Syntax& syntax, const Setting& setting);
  Relation bind_table(const Syntax& table, const Setting& setting);
  Relation bind_source(const Syntax& source, const std::string& alias, const Setting& setting);
  Relation bind_common(Common& common, const std::string& alias, const Setting& setting);
  Relation bind_scan(const SqlTable& table, const std::string& alias, std::string_view text,
                     const Setting& setting);
  void count_table(std::string_view text);

  /// `join` is null after a comma.
  Relation bind_join(Relation left, const Syntax& right, const Syntax* join,
                     const Setting& setting);
  void bind_on(Relation& both, const Syntax& join, const Setting& setting);
  /// The text that an ASOF JOIN compares by order may be times of day.
  void read_clock_times(const Exprs& conditions);
  void bind_using(Relation& both, const ColumnScope& left, const ColumnScope& right,
                  const Syntax& names);
  void bind_user_join(Relation& both, const Syntax& syntax, const Setting& setting);

  Expr bind_expression(const Syntax& syntax, const Names& names);
  Exprs bind_conditions(const Syntax& syntax, const Names& names);
  /// Null if no query has it.
  Expr find_column(const Syntax& syntax, const Names& names);
  Expr parameter_for(const Expr& argument, Correlation& correlation);
  bool is_aggregate(const std::string& name) const;
  Expr bind_call(const Syntax& syntax, const Names& names);
  Exprs bind_operands(const Syntax& call, const Names& names);
  Expr bind_aggregate(const Syntax& syntax, const Names& names);
  WindowClause bind_over(const Syntax& window, const Names& names);
  Expr bind_choice(const Syntax& syntax, const Names& names);
  /// With `sought`, whether that and some row's value meet the comparison.
  Expr bind_subquery(const Syntax& syntax, const Names& names, const Exprs& sought = {},
                     const std::string& comparison = {});
  /// The values of a tuple, or the one of any other expression.
  Exprs bind_row(const Syntax& syntax, const Names& names);
  /// Null unless the operation starts with a tuple.
  Expr bind_row_comparison(const Syntax& syntax, const Names& names);
  /// Null unless the operation is IN, or has ANY or ALL.
  Expr bind_quantified(const Syntax& syntax, const Names& names);
  Expr bind_operation(const std::string& name, Exprs operands);

  Catalog& catalog_;
  Namer& namer_;
  bool keeps_views_;
  std::deque<Common> commons_;
  Subqueries subqueries_{namer_};
  WindowCalls window_calls_{namer_};
  /// Where each scanned column is read from.
  std::map<std::string, std::pair<SourcePtr, int>> scanned_;
  /// The types of the columns whose views were replaced.
  std::map<std::string, TypePtr> views_;
  int tables_ = 0;
  bool is_streaming_ = false;
  bool pairs_have_order_ = false;
  std::optional<Window> window_;
};

}  // namespace tenon::detail::sql
