// A full join, of which the rows that differ are kept.
#include <arrow/builder.h>

#include "host/api/joins.hpp"
#include "host/column/text.hpp"
#include "host/exec/plan/result.hpp"
#include "host/exec/plan/scan.hpp"
#include "host/ops/expr/functions.hpp"
#include "host/ops/join/pair_join.hpp"
#include "host/ops/join/validate.hpp"

namespace tenon::detail {
namespace {

constexpr const char* change_column = "_change";

/// Values with no order, or with no type in common, are compared by their text.
expr::Expr are_equal(const arrow::Field& a, const arrow::Field& b) {
  expr::Exprs both = {expr::column(a.name(), a.type()), expr::column(b.name(), b.type())};
  const auto is_flat = [](const expr::Expr& one) {
    return expr::family_of(one) != Family::nested && expr::family_of(one) != Family::interval;
  };
  if (std::ranges::all_of(both, is_flat) && in_one_type(both)) return not_distinct(both);
  for (expr::Expr& one : both) {
    one = expr::call("text", {one}, [](const expr::Values& values) {
      return arrow::Datum(to_text(expr::as_array(values[0], 1)));
    });
  }
  return not_distinct(both);
}

class Diff final : public Operator {
 public:
  Diff(const Input& old_rows, const Input& new_rows, const DiffOptions& options,
       ExecutionContext& exec)
      : sides_(old_rows, new_rows, options.on, {options.keys_as_text, options.normalize}),
        rules_{.nulls_equal = true, .as_text = options.keys_as_text} {
    sides_.left.role = "old";
    sides_.right.role = "new";
    const JoinOptions full{.how = How::full,
                           .keep_order = true,
                           .nulls_equal = true,
                           .keys_as_text = options.keys_as_text,
                           .suffix = options.suffix,
                           .indicator = change_column};
    joined_ = result_source(pair_join(exec.limits(), {sides_}, full, exec.for_input()), "both");
    pair_columns(
        Layout::every_column(sides_, {full.how, full.keys_as_text, full.suffix, {}}, &exec));

    arrow::FieldVector fields = joined_->schema()->fields();
    fields.pop_back();
    fields.insert(fields.begin(), {arrow::field(change_column, arrow::utf8()),
                                   arrow::field("_columns", arrow::utf8())});
    selected_ = select_fields(fields, options.select);
    schema_ = arrow::schema(std::move(fields));
  }

  std::string name() const override { return "diff" + sides_.name_keys(); }
  SchemaPtr schema() const override { return schema_; }
  std::vector<SourcePtr> inputs() const override { return {joined_}; }
  bool ordered() const override { return true; }
  bool holds_rows() const override { return false; }

  Pipelines start(ExecutionContext& exec, bool /*count_only*/) override {
    exec.profile().name_device("cpu");
    for (const int i : {0, 1}) {
      const Side& side = i == 0 ? sides_.left : sides_.right;
      require_unique_keys(side, rules_, "diff needs each key once", exec);
      if (!alone_[i].empty()) exec.profile().note("only " + side.label() + " has " + alone_[i]);
    }
    const Stage compare = [&](const BatchPtr& batch) { return Step{differing(batch, exec)}; };
    co_yield through(scan_rows(*joined_, all_columns(*joined_->schema()), exec), compare);
    exec.profile().note(summary());
  }

 private:
  struct Compared {
    std::string name;
    expr::Expr is_equal;
  };
  enum Change : std::uint8_t { added, removed, changed, unchanged };
  static constexpr std::array change_names = {"added", "removed", "changed", "unchanged"};

  /// Finds the columns that both sides have, which are no keys, and names the others.
  void pair_columns(const std::vector<ResultColumn>& result) {
    const auto is_key = [](const Side& side, int column) {
      return std::ranges::any_of(side.keys, [&](int key) { return side.written(key) == column; });
    };
    std::vector<std::string> names;
    std::vector<const ResultColumn*> unpaired;
    for (const ResultColumn& column : result) {
      if (column.left != no_column || is_key(sides_.right, column.right)) continue;
      names.push_back(sides_.right.field(column.right).name());
      unpaired.push_back(&column);
    }
    const auto list = [](std::string& all, const std::string& name) {
      all.append(all.empty() ? "" : ", ").append(quote(name));
    };
    for (const ResultColumn& column : result) {
      if (column.left == no_column || is_key(sides_.left, column.left)) continue;
      const std::string& name = column.field->name();
      const std::vector<int> twins = columns_named(names, name);
      if (twins.size() != 1 || !unpaired[twins[0]]) {
        list(alone_[0], name);
        continue;
      }
      compared_.push_back({name, are_equal(*column.field, *unpaired[twins[0]]->field)});
      unpaired[twins[0]] = nullptr;
    }
    for (std::size_t i = 0; i < names.size(); ++i) {
      if (unpaired[i]) list(alone_[1], names[i]);
    }
    changed_rows_ = std::vector<std::atomic<std::uint64_t>>(compared_.size());
  }

  BatchPtr differing(const BatchPtr& rows, ExecutionContext& exec) {
    const auto timer = exec.time("compare", rows->num_rows());
    const arrow::StringArray sides(rows->columns().back()->data());
    std::vector<std::string> names(rows->num_rows());
    for (std::size_t i = 0; i < compared_.size(); ++i) {
      const arrow::BooleanArray is_equal(evaluate(compared_[i].is_equal, rows)->data());
      std::uint64_t count = 0;
      for (std::int64_t row = 0; row < rows->num_rows(); ++row) {
        if (is_equal.Value(row) || sides.Value(row) != "both") continue;
        names[row].append(",").append(compared_[i].name);
        ++count;
      }
      changed_rows_[i] += count;
    }

    std::vector<Row> kept;
    std::array<std::uint64_t, 4> counts = {};
    arrow::StringBuilder changes;
    arrow::StringBuilder columns;
    for (Row row = 0; row < names.size(); ++row) {
      const std::string_view side = sides.Value(row);
      const Change change = side == "right"      ? added
                            : side == "left"     ? removed
                            : names[row].empty() ? unchanged
                                                 : changed;
      ++counts[change];
      if (change == unchanged) continue;
      kept.push_back(row);
      check(changes.Append(change_names[change]));
      check(change == changed ? columns.Append(names[row].substr(1)) : columns.AppendNull());
    }
    for (std::size_t i = 0; i < counts.size(); ++i) counts_[i] += counts[i];
    exec.announce_result_rows(kept.size());

    arrow::ArrayVector all = take_rows(*rows, kept)->columns();
    all.insert(all.begin(), {unwrap(changes.Finish()), unwrap(columns.Finish())});
    return arrow::RecordBatch::Make(schema_, std::ssize(kept), Columns{all}.pick(selected_));
  }

  std::string summary() const {
    std::string columns;
    for (std::size_t i = 0; i < compared_.size(); ++i) {
      if (changed_rows_[i] > 0)
        columns += (columns.empty() ? " (" : ", ") + quote(compared_[i].name) + " in " +
                   std::to_string(changed_rows_[i]);
    }
    const auto count = [&](Change change) {
      return std::to_string(counts_[change]) + ' ' + change_names[change];
    };
    return count(added) + ", " + count(removed) + ", " + count(changed) + columns +
           (columns.empty() ? ", " : "), ") + count(unchanged);
  }

  Sides sides_;
  KeyRules rules_;
  SourcePtr joined_;
  std::vector<Compared> compared_;
  std::array<std::string, 2> alone_;
  std::vector<int> selected_;
  SchemaPtr schema_;
  std::array<std::atomic<std::uint64_t>, 4> counts_ = {};
  std::vector<std::atomic<std::uint64_t>> changed_rows_;
};

}  // namespace

std::shared_ptr<Rows> diff_within(const Limits& limits, const Input& old_rows,
                                  const Input& new_rows, const DiffOptions& options,
                                  const Context& context) {
  require_call(!options.on.empty(), "diff needs a key" + advice("Name it with ") + option("on"));
  return result_of<Diff>(limits, context, options, old_rows, new_rows);
}

}  // namespace tenon::detail

std::shared_ptr<tenon::Rows> tenon::diff(const Input& old_rows, const Input& new_rows,
                                         const DiffOptions& options, const Context& context) {
  return detail::diff_within({}, old_rows, new_rows, options, context);
}
