// Counts each side's keys, and joins the counts. The join itself, and each remedy, is only counted.
#include "host/api/join_call.hpp"
#include "host/column/text.hpp"
#include "host/exec/plan/result.hpp"
#include "host/ops/aggregate/aggregate.hpp"
#include "host/ops/common/option_names.hpp"
#include "host/ops/expr/functions.hpp"

namespace tenon::detail {
namespace {

using expr::Expr;

/// The keys with the most weight, and of those the first in the order of their text.
class TopKeys {
 public:
  static constexpr std::size_t most = 5;

  bool may_take(long double weight) const {
    return kept_.size() < most || -weight <= std::prev(kept_.end())->first.first;
  }
  void offer(long double weight, const Diagnosis::Key& key) {
    kept_.emplace(std::pair(-weight, key.text), key);
    if (kept_.size() > most) kept_.erase(std::prev(kept_.end()));
  }
  std::vector<Diagnosis::Key> keys() const {
    std::vector<Diagnosis::Key> all;
    all.reserve(kept_.size());
    for (const auto& entry : kept_) all.push_back(entry.second);
    return all;
  }

 private:
  std::map<std::pair<long double, std::string>, Diagnosis::Key> kept_;
};

/// One side's columns in a batch of the joined counts: its keys, and then their rows.
class CountedKeys {
 public:
  CountedKeys(const Side& side, std::span<const ArrayPtr> columns)
      : fields_(side.fields(side.keys)),
        keys_(columns.first(fields_.size())),
        rows_(columns[fields_.size()]->data()) {
    for (const ArrayPtr& key : keys_) texts_.push_back(to_json(key));
  }

  std::uint64_t rows(std::int64_t i) const { return rows_.IsValid(i) ? rows_.Value(i) : 0; }
  bool has_null(std::int64_t i) const {
    return std::ranges::any_of(keys_, [=](const ArrayPtr& key) { return key->IsNull(i); });
  }
  std::string text(std::int64_t i) const {
    std::string all;
    for (std::size_t key = 0; key < texts_.size(); ++key)
      all.append(key > 0 ? ", " : "")
          .append(fields_[key]->name())
          .append(" = ")
          .append(texts_[key]->GetView(i));
    return all;
  }

 private:
  arrow::FieldVector fields_;
  std::span<const ArrayPtr> keys_;
  arrow::Int64Array rows_;
  std::vector<Text> texts_;
};

class Diagnoser {
 public:
  Diagnoser(const Input& left, const Input& right, JoinCall call, Context context)
      : inputs_{left, right}, call_(std::move(call)), context_(std::move(context)) {
    context_.on_no_match = nullptr;
    context_.progress = nullptr;
    JoinOptions& options = call_.options;
    options.select.clear();
    options.limit = options.max_rows = {};
    options.validate = Validate::none;
    options.agg = options.indicator = "";
  }

  Diagnosis diagnosis() && {
    ExecutionContext holding(context_, {});
    for (const Input& input : inputs_) Side{Source::of(input), ""}.hold(holding);
    const Sides sides = comparable_sides();
    report_.join = join_title(name_of(call_.options.how), call_.time);
    count_result();
    context_.notice = nullptr;  // the inputs have been told of once
    describe(sides.left, report_.left);
    describe(sides.right, report_.right);
    if (!sides.left.keys.empty()) compare_keys(sides);
    if (report_.left.unmatched_keys > 0) try_remedies(sides);
    return std::move(report_);
  }

 private:
  Sides comparable_sides() {
    try {
      return call_.sides_of(inputs_[0], inputs_[1]);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::wrong_call) throw;
      report_.refusal = error.message();
    }
    // Any other fault comes again.
    call_.options.keys_as_text = true;
    return call_.sides_of(inputs_[0], inputs_[1]);
  }

  void count_result() {
    Context counting = context_;
    counting.count_unmatched = true;
    const std::shared_ptr<Rows> rows = call_.rows({}, inputs_[0], inputs_[1], counting);
    report_.result_rows = rows->count();
    if (const std::optional<Stats::Unmatched> unmatched = rows->stats().unmatched) {
      report_.left.unmatched_rows = unmatched->left;
      report_.right.unmatched_rows = unmatched->right;
    }
  }

  /// The result of `group_by`, whose columns stand for `value` of the side's `columns`.
  template <class Value, class Grouping>
  std::shared_ptr<Rows> grouped(const Side& side, const std::vector<int>& columns, Value value,
                                Grouping group_by) const {
    expr::Projection projection;
    arrow::FieldVector given;
    expr::Exprs made;
    for (const int column : columns) {
      const std::string number = std::to_string(given.size());
      const Expr own = value(expr::column(number, side.field(column).type()));
      given.push_back(arrow::field(number, side.field(column).type()));
      projection.assignments.push_back(
          {made.emplace_back(expr::column(side.role + number, own->type)), own});
    }
    projection.kept = expr::grouped_schema(made, {});
    const auto values = project_within({}, column_view(side.source, columns, arrow::schema(given)),
                                       projection, context_);
    return expr::aggregate_within({}, result_source(values, side.label()), group_by(made),
                                  context_);
  }

  void describe(const Side& side, Diagnosis::Side& report) const {
    report.name = side.source->name();
    report.rows = side.source->extent({}).rows;
    for (const auto& key : side.fields(side.keys))
      report.keys.push_back(key->name() + " (" + key->type()->ToString() + ")");
    if (side.time == no_column) return;
    const auto extremes = [](const expr::Exprs& times) {
      return expr::GroupBy{{},
                           {{expr::column("min", times.front()->type), "min", times.front()},
                            {expr::column("max", times.back()->type), "max", times.back()}}};
    };
    const auto table = grouped(side, side.times(), expr::plain, extremes)->to_table();
    report.first_time = to_text(table->column(0)->chunk(0))->GetString(0);
    report.last_time = to_text(table->column(1)->chunk(0))->GetString(0);
  }

  Input counted_keys(const Side& side) const {
    const auto as_key = [&](const Expr& key) {
      if (!call_.options.keys_as_text) return groupable(key);
      return expr::call("text", {key}, [](const expr::Values& values) {
        return arrow::Datum(to_text(expr::as_array(values[0], 1)));
      });
    };
    return grouped(side, side.keys, as_key, [&](const expr::Exprs& keys) {
      return expr::GroupBy{keys, {{expr::column(side.role, arrow::int64()), "count_all"}}};
    });
  }

  void compare_keys(const Sides& sides) {
    const std::size_t keys = sides.left.keys.size();
    JoinOptions full{.how = How::full, .nulls_equal = call_.options.nulls_equal};
    for (std::size_t i = 0; i < keys; ++i)
      full.on.emplace_back(sides.left.role + std::to_string(i),
                           sides.right.role + std::to_string(i));
    const auto counts =
        JoinCall(full).rows({}, counted_keys(sides.left), counted_keys(sides.right), context_);
    while (const BatchPtr batch = unwrap(counts->Next())) {
      const std::span<const ArrayPtr> columns = batch->columns();
      const std::array<CountedKeys, 2> both = {
          {{sides.left, columns}, {sides.right, columns.subspan(keys + 1)}}};
      for (std::int64_t row = 0; row < batch->num_rows(); ++row) tally(both, row);
    }
    report_.left.misses = misses_[0].keys();
    report_.right.misses = misses_[1].keys();
    const bool multiplies =
        kernels::has_right_columns(call_.options.how) && !(call_.time && call_.time->is_asof());
    if (multiplies) report_.heaviest = heaviest_.keys();
  }

  void tally(const std::array<CountedKeys, 2>& both, std::int64_t row) {
    const std::array rows = {both[0].rows(row), both[1].rows(row)};
    const auto offer = [&](TopKeys& top, long double weight, int side) {
      if (top.may_take(weight)) top.offer(weight, {both[side].text(row), rows[0], rows[1]});
    };
    for (const int i : {0, 1}) {
      Diagnosis::Side& side = i == 0 ? report_.left : report_.right;
      const bool has_null = both[i].has_null(row);
      side.null_keys += has_null ? rows[i] : 0;
      if (rows[i] == 0 || (has_null && !call_.options.nulls_equal)) continue;
      ++side.distinct_keys;
      if (rows[1 - i] > 0) continue;
      ++side.unmatched_keys;
      offer(misses_[i], rows[i], i);
    }
    if (const long double pairs = static_cast<long double>(rows[0]) * rows[1]; pairs > 1)
      offer(heaviest_, pairs, 0);
  }

  void try_remedies(const Sides& sides) {
    const JoinOptions& given = call_.options;
    const JoinOptions semi{.on = given.on,
                           .how = How::semi,
                           .nulls_equal = given.nulls_equal,
                           .keys_as_text = given.keys_as_text,
                           .normalize = given.normalize};
    const auto matched = [&](const JoinOptions& options) {
      return JoinCall(options).rows({}, inputs_[0], inputs_[1], context_)->count();
    };
    const std::uint64_t before = matched(semi);
    std::uint64_t best = before;
    const auto try_one = [&](const JoinOptions& options, const Message& name,
                             std::uint64_t to_beat) {
      const std::uint64_t rows = matched(options);
      if (rows > to_beat) report_.remedies.push_back({name, rows - before});
      best = std::max(best, rows);
    };
    const auto has_text = [](const Side& side) {
      return std::ranges::count(side.key_types(), Family::bytes,
                                [](const TypePtr& type) { return family_of(type); });
    };
    if (has_text(sides.left) > 0) {
      JoinOptions all = semi;
      for (const auto& [name, member] : names_of(Normalize{})) {
        JoinOptions one = semi;
        one.normalize.*member = all.normalize.*member = true;
        if (!(semi.normalize.*member)) try_one(one, option("normalize", name), before);
      }
      try_one(all, option("normalize", "case,space,unicode"), best);
    }
    JoinOptions as_text = semi;
    as_text.keys_as_text = true;
    if (!semi.keys_as_text && has_text(sides.left) < std::ssize(semi.on))
      try_one(as_text, option("keys_as_text"), before);
  }

  std::array<Input, 2> inputs_;
  JoinCall call_;
  Context context_;
  Diagnosis report_;
  std::array<TopKeys, 2> misses_;
  TopKeys heaviest_;
};

}  // namespace
}  // namespace tenon::detail

namespace tenon {

Diagnosis diagnose(const Input& left, const Input& right, const JoinOptions& options,
                   const Context& context) {
  return detail::Diagnoser(left, right, options, context).diagnosis();
}

Diagnosis diagnose(const Input& left, const Input& right, const AsofOptions& options,
                   const Context& context) {
  return detail::Diagnoser(left, right, options, context).diagnosis();
}

Diagnosis diagnose(const Input& left, const Input& right, const BandOptions& options,
                   const Context& context) {
  return detail::Diagnoser(left, right, options, context).diagnosis();
}

Diagnosis diagnose(const Input& left, const Input& right, const OverlapOptions& options,
                   const Context& context) {
  return detail::Diagnoser(left, right, options, context).diagnosis();
}

}  // namespace tenon
