// A query as a tree of steps. The binder makes it, the planner rearranges it, and then it is
// explained or run.
#pragma once

#include <unordered_set>
#include <variant>

#include "host/io/common/streaming.hpp"
#include "host/ops/window/window.hpp"
#include "kernels/portable/time_options.hpp"
#include "tenon/udj.hpp"

namespace tenon::detail::sql {

using namespace expr;

/// One of the left input's, and one of the right's.
using ExprPair = std::array<Expr, 2>;

struct TableScan {
  SourcePtr source;
  Exprs columns;  ///< the source's, in its order
  /// For a streaming query.
  std::shared_ptr<Partitions> topic = nullptr;
  bool is_stream = false;
  Expr key = nullptr;
  Expr time = nullptr;
};

struct Query;

/// A WITH table that is made once, and read several times.
struct CommonScan {
  std::string name;
  std::shared_ptr<Query> query;
  Exprs columns;  ///< one for each of its outputs
};

/// Adds columns to its input's.
struct Compute {
  std::vector<Assignment> assignments;
};

struct Join {
  How how;
  /// All of ON at first. The planner leaves those that are no key and no time.
  Exprs conditions;
  bool is_asof = false;
  std::vector<ExprPair> keys = {};
  ExprPair times = {};
  std::optional<kernels::TimeOptions> timing = {};
  bool nulls_equal = false;
  /// Its one key is then the same in every row.
  bool tries_all_pairs = false;
  /// Of an overlap, whose `times` are the starts. A point has none.
  ExprPair ends = {};
  /// Set where it gives each left row once, with these of its partners.
  std::optional<std::vector<Measure>> measures = {};

  /// None, one or two.
  Exprs times_of(int side) const;
};

/// A self-join, as the pairs of its one input's groups.
struct CrossPairs {
  Exprs keys;
  Expr order;
  /// Columns of a pair's first row, and of its second.
  std::array<std::vector<Assignment>, 2> members;
};

struct UserJoin {
  UdjFunction function;
  UdjOptions options;
  /// Each side's columns, and the names under which the function sees them.
  std::array<Exprs, 2> given = {};
  std::array<SchemaPtr, 2> seen = {};
  Exprs results = {};
};

struct Window {
  std::string_view text;
  bool slides;
  Distance length;
  /// Set where it groups rows. `ticks` is their time, as int64.
  Expr ticks = nullptr;
  Expr start = nullptr;
  Expr end = nullptr;
};

struct Aggregate : GroupBy {
  std::optional<Window> window = {};
};

struct Limit {
  std::optional<std::uint64_t> rows;
  std::uint64_t offset = 0;
};

/// The rows of each input in turn.
struct Union {
  Exprs results;
  /// Each input's columns, in the types of `results`.
  std::vector<Exprs> given;
};

struct Node {
  std::variant<TableScan, CommonScan, Compute, Join, CrossPairs, UserJoin, Aggregate, Over, Sort,
               Limit, Union>
      step;
  /// Where the script asks for it. Valid only while the script is being planned.
  std::string_view text;
  /// What it can give; after planning, what it does.
  ColumnSet columns;
  std::vector<Node> inputs = {};
  /// Applied to the step's rows, in order.
  Exprs filters = {};

  /// Two nodes of one origin give the same rows, in the columns `listed`.
  const void* origin = nullptr;
  Exprs listed = {};
  double rows = 0;  ///< an estimate

  template <class Step>
  Step* as() {
    return std::get_if<Step>(&step);
  }
  template <class Step>
  const Step* as() const {
    return std::get_if<Step>(&step);
  }
};

/// Of columns that are added while a plan runs. No column of the plan has one of them.
inline constexpr const char* row_number_name = "_row";
inline constexpr const char* owner_name = "_owner";
inline constexpr const char* change_name = "_op";
inline constexpr const char* message_key_name = "key";

/// Hands out names, each once.
class Namer {
 public:
  /// `wanted`, or else that with a number.
  std::string operator()(const std::string& wanted);

 private:
  std::unordered_set<std::string> taken_;
  std::unordered_map<std::string, int> repeats_;
};

struct Output {
  std::string name;
  Expr column;
};

struct Query {
  Node plan;
  std::vector<Output> outputs;
  bool is_streaming = false;
  std::optional<Window> window = {};
  /// Of a WITH table, once it has been made.
  SourcePtr rows = nullptr;
};

/// Puts a step on top of `node`.
void stack(Node& node, decltype(Node::step) step, std::string_view text, ColumnSet columns);
Node joined(Node left, Node right, Join join, std::string_view text);
/// The column that holds `value`. It is computed on top of `node`, unless it is there already.
Expr as_column(Node& node, const Expr& value, Namer& namer, const std::string& name = {});
/// A column of its own that holds `value`, even if another does.
Expr as_new_column(Node& node, const Expr& value, Namer& namer, const std::string& name = {});
/// Adds a column that numbers the rows of each key, in that order, from 1.
Expr number_rows(Node& node, Exprs keys, std::vector<SortKey> order, Namer& namer);
/// With `to[i]` in place of each `from[i]`, which are columns or pending.
Expr substituted(const Expr& expr, const Exprs& from, const Exprs& to);
/// In terms of the columns beneath the steps that compute, from `node` down.
Expr inlined(const Expr& expr, const Node& node);
inline bool is_pending(const Expr& expr) { return expr->kind == Expression::Kind::pending; }
void append(Exprs& to, const Exprs& more);
/// 0 or 1 if all of an expression's columns are of that input of `node`, and it has some.
std::optional<int> side_of(const Expr& expr, const Node& node);
/// The operands of a comparison between the inputs of `node`, the left input's first.
std::optional<ExprPair> across(const Expr& comparison, const Node& node);
/// What a scan reads.
ColumnList columns_read(const Node& scan);
/// The scan under a node that only computes and filters; else null.
const Node* scan_under(const Node& node);
/// Whether it only ever adds rows: a stream's, or those of a join that gives no changelog.
bool is_stream(const Node& node);
/// The later of two times, either of which may be null or missing.
Expr later_of(const Expr& first, const Expr& second);
SchemaPtr schema_of(const std::vector<Output>& outputs);

}  // namespace tenon::detail::sql
