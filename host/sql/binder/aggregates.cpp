#include "host/sql/binder/aggregates.hpp"

#include <arrow/builder.h>
#include <arrow/scalar.h>

#include <cmath>

#include "host/ops/expr/decimals.hpp"
#include "host/ops/functions/function_table.hpp"

namespace tenon::detail::sql {
namespace {

using Statistic = std::optional<double> (*)(const Moments&);

/// One of the products, over the count less `lost`.
template <int Product, int Lost, bool IsRoot = false>
std::optional<double> mean_product(const Moments& moments) {
  if (moments.count <= Lost) return {};
  const double mean = moments.products[Product] / (moments.count - Lost);
  return IsRoot ? std::sqrt(mean) : mean;
}

std::optional<double> correlation_of(const Moments& moments) {
  return moments.products[2] / std::sqrt(moments.products[0]) / std::sqrt(moments.products[1]);
}

const std::map<std::string, Statistic>& statistics() {
  static const std::map<std::string, Statistic> all = {{"corr", correlation_of},
                                                       {"covar_pop", mean_product<2, 0>},
                                                       {"covar_samp", mean_product<2, 1>},
                                                       {"stddev", mean_product<0, 1, true>},
                                                       {"stddev_pop", mean_product<0, 0, true>},
                                                       {"stddev_samp", mean_product<0, 1, true>},
                                                       {"var_pop", mean_product<0, 0>},
                                                       {"var_samp", mean_product<0, 1>},
                                                       {"variance", mean_product<0, 1>}};
  return all;
}

/// Those of each row alone.
arrow::Datum moments_of(const Values& values) {
  const std::int64_t rows = std::max(values[0].is_array() ? values[0].length() : 0,
                                     values[1].is_array() ? values[1].length() : 0) +
                            (values[0].is_scalar() && values[1].is_scalar());
  const arrow::DoubleArray x(as_array(values[0], rows)->data());
  const arrow::DoubleArray y(as_array(values[1], rows)->data());
  arrow::FixedSizeBinaryBuilder all(Moments::type());
  for (std::int64_t row = 0; row < rows; ++row) {
    const Moments own{1, {x.Value(row), y.Value(row)}};
    check(x.IsNull(row) || y.IsNull(row) ? all.AppendNull()
                                         : all.Append(reinterpret_cast<const char*>(&own)));
  }
  return unwrap(all.Finish());
}

class AggregateBinder {
 public:
  AggregateBinder(const AggregateCall& aggregate, const AddMeasure& add)
      : call_(aggregate), add_(add) {}

  Expr value() const {
    const std::string& name = call_.name;
    if (call_.operands.empty()) return count(nullptr);
    const Expr& operand = call_.operands[0];
    if (name == "count") return count(operand);
    if (name == "count_if")
      return count(first_that_holds({operand, operand, null_of(arrow::null())}));
    if (name == "avg" || name == "mean") return arithmetic("/", total(operand), count(operand));
    if (name == "sum") {
      const bool is_whole = family_of(operand) <= Family::integer &&
                            plain(operand)->type->id() != arrow::Type::UINT64;
      return is_whole ? converted(total(operand), arrow::int64()) : total(operand);
    }
    if (name.starts_with("bool_"))
      return extreme(name == "bool_or" ? "max" : "min", as_condition(operand));
    if (name == "first" || name == "last") {
      require_call(!call_.filter && !call_.is_distinct, name + " takes no FILTER and no DISTINCT");
      return add(name, plain(operand), plain(operand)->type);
    }
    if (name == "median" || name == "quantile_cont") return quantile();
    if (statistics().contains(name)) return statistic();
    return extreme(name == "max" ? name : "min", plain(operand));
  }

 private:
  Expr add(const std::string& function, const Expr& operand, const TypePtr& type,
           double fraction = 0) const {
    const bool is_distinct = call_.is_distinct && function != "min" && function != "max";
    return add_({column("", type), function, is_distinct ? groupable(operand) : operand,
                 is_distinct, fraction});
  }

  // Partial counts are summed, and the sum of none is null.
  Expr count(const Expr& operand) const {
    const Expr counted = operand ? add("count", plain(operand), arrow::int64())
                                 : add("count_all", nullptr, arrow::int64());
    return call("coalesce", {counted, integer_literal(0)}, computing("coalesce"));
  }

  Expr total(const Expr& operand) const {
    require_call(is_number(operand) || family_of(operand) <= Family::boolean,
                 "cannot add up " + text_of(operand) + " (" + operand->type->ToString() + ")");
    const Expr values = plain(operand);
    if (family_of(values) == Family::floating) return add("sum", values, arrow::float64());
    if (family_of(values) != Family::decimal) {
      const bool fits_word = !call_.is_streamed && values->type->id() != arrow::Type::UINT64;
      return add("sum", converted(operand, fits_word ? arrow::int64() : arrow::decimal128(20, 0)),
                 arrow::decimal128(38, 0));
    }
    const auto& type = static_cast<const arrow::DecimalType&>(*values->type);
    if (type.byte_width() == 16 && (type.precision() <= 20 || !call_.is_streamed))
      return add("sum", values, arrow::decimal128(38, type.scale()));
    const Expr sum = add("sum", converted(values, arrow::decimal256(58, type.scale())),
                         arrow::decimal256(76, type.scale()));
    return type.precision() > 38 ? sum : converted(sum, arrow::decimal128(38, type.scale()));
  }

  Expr extreme(const std::string& function, const Expr& values) const {
    compared("<", values, values);  // refuses a type that has no order
    if (family_of(values) == Family::duration)
      return converted(extreme(function, converted(values, arrow::int64())), values->type);
    Expr best = add(function, values, values->type);
    if (!call_.is_streamed || function == "min" || family_of(values) != Family::floating)
      return best;
    return first_that_holds({add("max", is_nan(values), arrow::boolean()),
                             converted(string_literal("nan"), values->type), best});
  }

  Expr quantile() const {
    const Expr given = real_operand(
        call_.name, call_.operands.size() > 1 ? call_.operands[1] : number_literal("0.5"));
    const bool is_known = given->value.is_scalar() && given->value.scalar()->is_valid;
    const double fraction = is_known ? given->value.scalar_as<arrow::DoubleScalar>().value : -1;
    require_call(fraction >= 0 && fraction <= 1, "a quantile is a constant from 0 to 1");
    return add("quantile", real_operand(call_.name, call_.operands[0]), arrow::float64(), fraction);
  }

  Expr statistic() const {
    const Expr each = call("moments",
                           {real_operand(call_.name, call_.operands.front()),
                            real_operand(call_.name, call_.operands.back())},
                           moments_of);
    const auto finish = [of = statistics().at(call_.name)](const Values& values) {
      const ArrayPtr all = as_array(values[0], 1);
      arrow::DoubleBuilder results;
      for (std::int64_t row = 0; row < all->length(); ++row) {
        check(results.AppendOrNull(all->IsNull(row)
                                       ? std::nullopt
                                       : of(value_at<Moments>(fixed_values(*all->data()), row))));
      }
      return arrow::Datum(unwrap(results.Finish()));
    };
    return call(call_.name, {add("moments", each, Moments::type())}, finish);
  }

  const AggregateCall& call_;
  const AddMeasure& add_;
};

}  // namespace

const std::vector<std::string>& aggregate_names() {
  static const std::vector<std::string> names = [] {
    std::vector<std::string> all = {"any_value", "avg",      "bool_and",      "bool_or",
                                    "count",     "count_if", "max",           "mean",
                                    "median",    "min",      "quantile_cont", "sum"};
    for (const auto& entry : statistics()) all.push_back(entry.first);
    return all;
  }();
  return names;
}

Expr aggregate_value(AggregateCall aggregate, const AddMeasure& add) {
  const std::string& name = aggregate.name;
  Exprs& operands = aggregate.operands;
  const bool takes_two = name == "corr" || name.starts_with("covar") || name == "quantile_cont";
  require_call(operands.size() == (takes_two ? 2 : 1) || (name == "count" && operands.empty()),
               name + (takes_two ? " takes two values" : " takes one value"));
  if (aggregate.filter) {
    if (operands.empty()) operands = {integer_literal(1)};
    operands[0] = first_that_holds({aggregate.filter, operands[0], null_of(arrow::null())});
  }
  return AggregateBinder(aggregate, add).value();
}

}  // namespace tenon::detail::sql
