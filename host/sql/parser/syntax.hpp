// A script as it was written: a tree of tagged stretches of its text. grammar.hpp gives each tag's
// parts.
#pragma once

#include <optional>
#include <vector>

#include "host/base/common.hpp"
#include "host/base/names.hpp"

namespace tenon::detail::sql {

/// Of brackets, operators, subqueries and WITH tables alike.
inline constexpr int most_depth = 1000;

enum class Tag : std::uint8_t {
  // Leaves, with a `value`.
  keyword,  ///< or a symbol; in lower case
  name,
  string,
  number,
  // Statements and clauses.
  script,
  create_function,
  create_table,
  explain,
  insert,
  query,  ///< one of a single SELECT has the parts of that
  select,
  values,
  row,
  set_operation,
  with,
  item,
  star,
  alias,
  names,
  from,
  joined,
  table,
  join,
  on,
  user_join,
  where,
  group_by,
  having,
  qualify,
  window,
  partition_by,
  frame,
  bound,
  order_by,
  sort_key,
  limit,
  offset,
  // Expressions.
  chain,      ///< operands and operators in a row; the parser leaves none
  operation,  ///< its `value` applied to its parts
  suffix,
  column,
  call,
  subquery,
  tuple,
  choice,
  otherwise,
  when,
  cast,
  type,
  interval,
};

struct Syntax {
  Tag tag;
  std::string_view text;
  std::string value = {};
  std::vector<Syntax> parts = {};

  /// The first such part, or null.
  const Syntax* find(Tag wanted) const;
  std::vector<const Syntax*> all(Tag wanted) const;
  /// The part that is this keyword, or null.
  const Syntax* says(std::string_view keyword) const;
};

enum class Form : std::uint8_t { script, condition, select_list };
/// The tree points into `text`. Its parts are the statements, the one condition, or the items.
Syntax parse(std::string_view text, Form form = Form::script);

/// An error at a place in the script. It is no `Error`, so that it is placed only once.
struct Refusal {
  std::string_view place;
  Error error;

  Error in(std::string_view script) const;
};

[[noreturn]] void refuse(std::string_view where, const Message& why);
[[noreturn]] void refuse_depth(std::string_view where);

/// Refuses a word that starts a part of SQL which tenon leaves out, and names that part.
void refuse_if_left_out(std::string_view word);

/// Refuses anything else.
std::uint64_t whole_number(const Syntax& syntax);

/// Runs `work`, and places what it throws.
template <class Work>
auto at(std::string_view where, Work work) {
  try {
    return work();
  } catch (const Error& error) {
    throw Refusal{where, error};
  }
}

/// The places in `names` of `wanted` itself, or else of those that differ from it only in case.
std::vector<std::size_t> places_of(const std::vector<std::string>& names, std::string_view wanted);

}  // namespace tenon::detail::sql
