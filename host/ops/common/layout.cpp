#include "host/ops/common/layout.hpp"

#include <arrow/builder.h>
#include <arrow/compute/cast.h>

#include <atomic>
#include <unordered_set>

#include "host/column/gather.hpp"
#include "host/column/metadata.hpp"
#include "host/column/type_family.hpp"
#include "host/exec/plan/scan.hpp"
#include "host/exec/runtime/scheduler.hpp"

namespace tenon::detail {
namespace {

/// A finer unit spans fewer years: nanoseconds end in 2262, and 9999-12-31 is a common value.
bool values_fit(const Side& side, int column, const TypePtr& type, ExecutionContext& exec) {
  const TypePtr own = plain_type(side.field(column).type());
  const bool has_span = own->id() == arrow::Type::TIMESTAMP || own->id() == arrow::Type::DURATION;
  if (!has_span || nanoseconds_per_tick(*own) == nanoseconds_per_tick(*plain_type(type))) {
    return true;
  }
  side.hold(exec);
  std::atomic<bool> fit = true;
  const auto try_batches = [&](const Batches& group) {
    for (const BatchPtr& batch : group) {
      if (!arrow::compute::Cast(*plain_values(batch->column(0)), type).ok()) fit = false;
    }
    return Step{};
  };
  Scheduler(
      scan_groups(*side.source, batch_scan({column}, exec.limits(), "check"), exec, try_batches),
      exec.workers(), false)
      .drain({1, 1}, nullptr);
  return fit;
}

std::shared_ptr<arrow::Field> merged_field(const arrow::Field& a, const arrow::Field& b,
                                           const TypePtr& type) {
  // A timestamp's metadata may say how fine its values are.
  return arrow::field(a.name(), type, a.nullable() || b.nullable(),
                      type->id() == arrow::Type::TIMESTAMP ? shared_metadata(a, b) : a.metadata());
}

/// `name`, or it with the first number from 2 that neither `earlier` nor `right` has.
std::string unused_name(const std::string& name, const std::vector<ResultColumn>& earlier,
                        const arrow::Schema& right) {
  const auto name_of = [](const ResultColumn& column) { return column.field->name(); };
  std::string tried = name;
  for (int number = 2;
       std::ranges::count(earlier, tried, name_of) > 0 || !right.GetAllFieldIndices(tried).empty();
       ++number)
    tried = name + std::to_string(number);
  return tried;
}

}  // namespace

ArrayPtr ResultColumn::labels(bool build_left, std::int64_t build_rows) const {
  if (!is_indicator) return row_numbers(std::min<std::int64_t>(ranks, build_rows), 1);
  arrow::StringBuilder words;
  check(words.AppendValues({"both", build_left ? "right" : "left", build_left ? "left" : "right"}));
  return unwrap(words.Finish());
}

TypePtr merged_type(const Sides& sides, int left, int right, bool keys_as_text,
                    ExecutionContext& exec) {
  const TypePtr& a = sides.left.field(left).type();
  const TypePtr& b = sides.right.field(right).type();
  if (const TypePtr both = type_holding_both(a, b)) {
    const bool fit =
        values_fit(sides.left, left, both, exec) && values_fit(sides.right, right, both, exec);
    return fit ? both : nullptr;
  }
  for (const TypePtr& type : {plain_type(a), plain_type(b)}) {
    if (keys_as_text && arrow::is_string(type->id())) return type;
  }
  return nullptr;
}

std::vector<ResultColumn> Layout::every_column(const Sides& sides, const LayoutOptions& options,
                                               ExecutionContext* exec) {
  std::vector<ResultColumn> columns;
  const bool pads_left = options.how == How::right || options.how == How::full;
  const bool pads_right = options.how == How::left || options.how == How::full;
  const SchemaPtr left = sides.left.source->schema();
  const SchemaPtr right = sides.right.source->schema();
  const auto padded = [](const std::shared_ptr<arrow::Field>& field, bool pads) {
    return pads ? field->WithNullable(true) : field;
  };
  columns.reserve(left->num_fields() + right->num_fields());
  for (int i = 0; i < sides.left.own_columns(); ++i) {
    columns.push_back({.field = padded(left->field(i), pads_left), .left = i});
  }

  std::vector<bool> dropped(right->num_fields(), !kernels::has_right_columns(options.how));
  for (std::size_t key = 0; key < sides.left.keys.size(); ++key) {
    const int l = sides.left.written(sides.left.keys[key]);
    const int r = sides.right.written(sides.right.keys[key]);
    if (l == no_column || r == no_column) continue;
    const auto& a = left->field(l);
    const auto& b = right->field(r);
    if ((a->name() != b->name() && !sides.has_one_name[key]) || dropped[r]) continue;
    ResultColumn& column = columns[l];
    if (pads_left) {
      const TypePtr type = merged_type(sides, l, r, options.keys_as_text, *exec);
      if (!type) continue;
      column.field = merged_field(*a, *b, type);
    }
    // Equal floats may differ: -0.0 and 0.0, or two NaNs. So may normalized text.
    column.same_on_both_sides = l == sides.left.keys[key] && a->type()->Equals(b->type()) &&
                                family_of(a->type()) != Family::floating;
    if (pads_left || column.same_on_both_sides) column.right = r;
    dropped[r] = true;
  }

  for (int i = 0; i < sides.right.own_columns(); ++i) {
    if (dropped[i]) continue;
    auto field = padded(right->field(i), pads_right);
    if (std::ranges::any_of(left->GetAllFieldIndices(field->name()),
                            [&](int column) { return column < sides.left.own_columns(); })) {
      const std::string name = field->name() + options.suffix;
      field = field->WithName(options.numbers_clashes ? unused_name(name, columns, *right) : name);
    }
    columns.push_back({.field = field, .right = i});
  }
  return columns;
}

void Layout::select(const std::vector<Selection>& selections) {
  arrow::FieldVector fields = schema()->fields();
  std::vector<ResultColumn> kept;
  for (const int index : select_fields(fields, selections)) {
    kept.push_back(columns_[index]);
    kept.back().field = fields[kept.size() - 1];
  }
  columns_ = std::move(kept);
}

SchemaPtr Layout::schema() const {
  arrow::FieldVector fields;
  for (const ResultColumn& column : columns_) fields.push_back(column.field);
  return arrow::schema(std::move(fields));
}

ColumnList Layout::sources(int ResultColumn::* side) const {
  ColumnList list;
  for (const ResultColumn& column : columns_) {
    if (column.*side != no_column) list.push_back(column.*side);
  }
  return list;
}

void Layout::keep_indices(Side& side, int ResultColumn::* from) {
  const ColumnList matched_on = side.with_keys();
  for (const int source : sources(from)) {
    const SourcePtr indexed =
        std::ranges::count(matched_on, source) > 0 ? nullptr : side.source->with_indices(source);
    if (!indexed) continue;
    side.source = indexed;
    for (ResultColumn& column : columns_) {
      if (column.*from == source) column.field = column.field->WithType(side.field(source).type());
    }
  }
}

std::vector<ResultColumn> Layout::for_probes(bool build_left) const {
  std::vector<ResultColumn> columns = columns_;
  for (ResultColumn& column : columns) {
    // A probe row is always there, and is the cheaper to read.
    if (column.left == no_column || column.right == no_column) continue;
    if (!build_left) {
      column.right = no_column;
    } else if (column.same_on_both_sides) {
      column.left = no_column;
    }
  }
  return columns;
}

std::vector<ResultColumn> Layout::for_last_pass(bool build_left) const {
  std::vector<ResultColumn> columns = columns_;
  for (ResultColumn& column : columns) (build_left ? column.right : column.left) = no_column;
  return columns;
}

std::vector<int> select_fields(arrow::FieldVector& fields,
                               const std::vector<Selection>& selections) {
  const arrow::Schema all(fields);
  std::vector<int> picked = all_columns(all);
  if (!selections.empty()) {
    picked.clear();
    fields.clear();
  }
  for (const Selection& selection : selections) {
    picked.push_back(find_column(all.field_names(), selection.column, "the result"));
    fields.push_back(all.field(picked.back())->WithName(selection.name));
  }
  std::unordered_set<std::string_view> seen;
  for (const auto& field : fields) {
    if (seen.insert(field->name()).second) continue;
    throw Error(ErrorKind::wrong_call, "the result would have two columns named " +
                                           quote(field->name()) + advice("Rename one: with ") +
                                           option("select") + ", with " + option("suffix") +
                                           " in a join, or where it comes from");
  }
  return picked;
}

}  // namespace tenon::detail
