#include "host/ops/cross_group/cross_group.hpp"

#include "host/api/joins.hpp"
#include "host/sql/binder/pairs.hpp"

namespace tenon::detail {

std::shared_ptr<Rows> cross_group_within(const Limits& limits, const Input& input,
                                         const std::optional<CrossFunction>& function,
                                         const CrossGroupOptions& options, const Context& context) {
  if (options.on.empty())
    throw Error(ErrorKind::wrong_call,
                "cross-group needs a key" + advice("Name it with ") + option("on"));
  const Sides sides(input, options.on, {options.keys_as_text, options.normalize});
  const SchemaPtr schema = sides.left.source->schema();
  CrossShape shape;
  ColumnList others = all_columns(*schema);
  for (const int key : sides.left.keys) {
    // A normalized key is spelt in its own way by each member.
    const bool is_normalized =
        sides.left.written(key) != key && sides.left.written(key) != no_column;
    if (std::erase(others, key) > 0 && !is_normalized)
      shape.columns.push_back({.field = schema->field(key), .left = key});
  }
  std::ranges::copy(on_both_members(sides.left, others), std::back_inserter(shape.columns));
  if (!options.condition.empty()) {
    shape.predicate = Predicate::of(
        sql::pair_conditions(options.condition, *Layout(shape.columns).schema()), shape.columns);
  }
  if (function) shape.function = function->function;
  return cross_pairs(limits, sides, shape, options, context);
}

}  // namespace tenon::detail

std::shared_ptr<tenon::Rows> tenon::cross_group(const Input& input,
                                                const CrossGroupOptions& options,
                                                const Context& context) {
  return detail::cross_group_within({}, input, {}, options, context);
}

std::shared_ptr<tenon::Rows> tenon::cross_group(const Input& input, const CrossFunction& function,
                                                const CrossGroupOptions& options,
                                                const Context& context) {
  return detail::cross_group_within({}, input, function, options, context);
}
