#include "host/stream/state/staged.hpp"

#include "host/column/convert.hpp"

namespace tenon::detail {

Staged::Staged(const StreamPlan& stream_plan, int own_side, Columns rows)
    : plan(stream_plan), side(own_side), columns(std::move(rows)) {
  const StreamSide& own = plan.sides[side];
  if (plan.options.time) times.emplace(columns.arrays[own.input.time], plan.unit);
  for (const int column : own.delete_columns) {
    const arrow::BooleanArray flags(as_type(columns.arrays[column], arrow::boolean())->data());
    if (flags.true_count() == 0) continue;
    deletes.resize(size());
    for (Row row = 0; row < size(); ++row) {
      if (flags[row].value_or(false)) deletes[row] = true;
    }
  }
}

void Staged::find_keys() {
  if (keys) return;
  const StreamSide& own = plan.sides[side];
  keys.emplace(columns.pick(own.input.keys), plan.sides[0].input.key_types(), plan.rules());
  // A row that can match nothing is kept only to be padded.
  if (own.primary_key.empty() || (own.is_unique() && !own.is_preserved)) return;
  arrow::DataTypeVector types;
  for (const int column : own.primary_key) types.push_back(own.input.field(column).type());
  primary_keys.emplace(columns.pick(own.primary_key), types,
                       KeyRules{true, plan.options.keys_as_text});
}

}  // namespace tenon::detail
