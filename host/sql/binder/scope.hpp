// The columns that a clause can name.
#pragma once

#include "host/ops/expr/expression.hpp"
#include "host/sql/parser/syntax.hpp"

namespace tenon::detail::sql {

using namespace expr;

struct Named {
  std::string table;
  std::string name;
  Expr column;
  /// Not among those of `*`: `_key` and `_time` pass through a subquery that does not select them.
  bool is_hidden = false;
  /// USING has put a merged column in its place.
  bool needs_table = false;
};

class ColumnScope {
 public:
  /// `table` may be empty. Null if there is no such column, and refused if there are several.
  const Named* find(std::string_view table, std::string_view name, std::string_view where) const;
  bool has_table(std::string_view table) const { return !places_of(tables(), table).empty(); }
  /// Refuses an unknown one too.
  const Named& require(std::string_view table, std::string_view name, std::string_view where) const;
  /// What `*` or `table.*` stands for.
  std::vector<Named> expand(const Syntax& star) const;
  /// What `*` stands for. There may be none.
  std::vector<Named> shown() const;
  /// Refuses a table's name that both have.
  void append(const ColumnScope& other, std::string_view where);

  std::vector<Named> columns;

 private:
  std::vector<std::string> tables() const;
  std::vector<const Named*> within(std::string_view table, std::string_view where) const;
};

}  // namespace tenon::detail::sql
