#include "host/ops/range/summary.hpp"

#include <arrow/util/bitmap_generate.h>
#include <arrow/util/decimal.h>

#include <cmath>

#include "host/column/convert.hpp"
#include "host/column/gather.hpp"
#include "host/column/sizes.hpp"
#include "host/column/type_family.hpp"
#include "host/ops/common/ordering.hpp"
#include "host/ops/expr/decimals.hpp"
#include "kernels/portable/range_summary.hpp"

namespace tenon::detail {
namespace {

using expr::Moments;
using kernels::Int128;
using kernels::Sum;

/// Owns the arrays of a `RangeSummary`.
template <class Fold>
class Folded {
 public:
  using Value = typename Fold::Value;

  /// `owner` keeps the values alive.
  Folded(std::span<const Value> values, std::shared_ptr<const void> owner, const Workers& workers)
      : owner_(std::move(owner)),
        summary_(values.data(), values.size()),
        table_(summary_.table_size(), workers.allocator()) {
    summary_.table = table_.data();
    const Vector<Value> prefixes(summary_.blocks, workers.allocator());
    const Vector<Value> suffixes(summary_.blocks, workers.allocator());
    for (int level = 0; level < summary_.levels; ++level) {
      workers.for_ranges(summary_.blocks, [&](Row begin, Row end) {
        const kernels::RangeSummary<Fold> own = summary_;
        for (Row i = begin; i < end; ++i) own.build(level, i, prefixes.data(), suffixes.data());
      });
    }
  }

  /// Of `leaf(row)`, which is called for the rows that are not null.
  template <class Leaf>
  static Folded of(const arrow::Array& column, Leaf leaf, const Workers& workers) {
    const Vector<Value> values(column.length(), workers.allocator());
    workers.for_ranges(values.size(), [&, has_nulls = column.null_count() > 0](Row begin, Row end) {
      for (Row row = begin; row < end; ++row)
        values[row] = has_nulls && column.IsNull(row) ? Fold::none() : leaf(row);
    });
    return {values, values.buffer(), workers};
  }

  /// `finish` of each range's fold.
  template <class Finish, class Result = std::decay_t<std::invoke_result_t<Finish, Value>>>
  Vector<Result> over(std::span<const Range> ranges, Finish finish) const {
    constexpr std::size_t ahead = 8;
    Vector<Result> results(ranges.size());
    const kernels::RangeSummary<Fold> own = summary_;
    for (std::size_t i = 0; i < ranges.size(); ++i) {
      if (i + ahead < ranges.size()) fetch(own, ranges[i + ahead]);
      results[i] = finish(ranges[i].count > 0 ? own.over(ranges[i]) : Fold::none());
    }
    return results;
  }

 private:
  static void fetch(const kernels::RangeSummary<Fold>& summary, Range range) {
    if (range.count == 0) return;
    const auto middle = summary.middle_of(range);
    constexpr Row block = kernels::RangeSummary<Fold>::block;
    for (const Row end : {range.first, range.first + range.count - 1}) {
      const auto* const bytes = reinterpret_cast<const char*>(summary.values + end / block * block);
      for (std::size_t line = 0; line < block * sizeof(Value); line += 64) prefetch(bytes + line);
    }
    prefetch(middle.earlier);
    prefetch(middle.later);
  }

  std::shared_ptr<const void> owner_;
  kernels::RangeSummary<Fold> summary_;
  Vector<Value> table_;
};

template <class Value>
ArrayPtr array_of(const TypePtr& type, const Vector<Value>& values, const BufferPtr& valid = {}) {
  return arrow::MakeArray(
      arrow::ArrayData::Make(type, std::ssize(values), {valid, values.buffer()}));
}

/// Of the rows, or of the values that are not null.
class Counts final : public Summary {
 public:
  Counts(const ArrayPtr& values, const Workers& workers) {
    if (values && values->null_count() > 0)
      known_ = Folded<Sum<Row>>::of(*values, [](Row) { return 1U; }, workers);
  }

  ArrayPtr over(std::span<const Range> ranges) const override {
    return array_of(arrow::int64(), counts(ranges));
  }

  /// A bit for each range, set if it has a value.
  BufferPtr validity(std::span<const Range> ranges) const {
    BufferPtr bits = unwrap(arrow::AllocateEmptyBitmap(std::ssize(ranges)));
    const Vector<std::int64_t> all = counts(ranges);
    arrow::internal::GenerateBitsUnrolled(bits->mutable_data(), 0, std::ssize(all),
                                          [next = all.data()]() mutable { return *next++ > 0; });
    return bits;
  }

 private:
  Vector<std::int64_t> counts(std::span<const Range> ranges) const {
    if (known_) return known_->over(ranges, [](Row count) { return std::int64_t{count}; });
    Vector<std::int64_t> lengths(ranges.size());
    std::ranges::transform(ranges, lengths.begin(), &Range::count);
    return lengths;
  }

  std::optional<Folded<Sum<Row>>> known_;
};

using Folding = std::function<ArrayPtr(std::span<const Range>)>;

class FunctionSummary final : public Summary {
 public:
  FunctionSummary(Folding folding, TypePtr type)
      : folding_(std::move(folding)), type_(std::move(type)) {}
  ArrayPtr over(std::span<const Range> ranges) const override {
    return as_type(folding_(ranges), type_);
  }

 private:
  Folding folding_;
  TypePtr type_;
};

/// Folds a column of `Stored` values, and gives arrays of `type`.
template <class Fold, class Stored = typename Fold::Value>
Folding folding(const ArrayPtr& values, const TypePtr& type, const Workers& workers) {
  using Value = typename Fold::Value;
  const std::uint8_t* const from = expr::fixed_values(*values->data());
  const auto leaf = [from](Row row) { return Value{expr::value_at<Stored>(from, row)}; };
  // Fresh pages cost more than the folding does, so a column that can serve as it is does.
  const bool serves =
      std::is_same_v<Stored, Value> && alignof(Value) <= 8 && values->null_count() == 0;
  const std::span in_place(reinterpret_cast<const Value*>(from), values->length());
  return
      [type, counts = Counts(values, workers),
       folded = serves ? Folded<Fold>(in_place, values, workers)
                       : Folded<Fold>::of(*values, leaf, workers)](std::span<const Range> ranges) {
        return array_of(type, folded.over(ranges, std::identity{}), counts.validity(ranges));
      };
}

struct MergedMoments {
  using Value = Moments;
  static Moments none() { return {}; }
  static Moments both(Moments a, const Moments& b) {
    if (a.count == 0) return b;
    if (b.count > 0) a.add(b);
    return a;
  }
};

int precision_of(const TypePtr& decimal) {
  return static_cast<const arrow::DecimalType&>(*decimal).precision();
}

Folding sum_of(const ArrayPtr& values, const TypePtr& type, const Workers& workers) {
  constexpr int most_digits = 28;  // so 2^31 of them have a sum of 38 digits
  const auto as = [&](const TypePtr& own) { return cast(values, own, workers.allocator()); };
  if (type->id() == arrow::Type::DOUBLE)
    return folding<Sum<double>, double>(as(type), type, workers);
  if (values->type_id() == arrow::Type::INT64)
    return folding<Sum<Int128>, std::int64_t>(values, type, workers);
  if (type->id() == arrow::Type::DECIMAL128 && precision_of(values->type()) <= most_digits)
    return folding<Sum<Int128>, Int128>(values, type, workers);
  const TypePtr wide = arrow::decimal256(76, scale_of(*type));
  return folding<Sum<arrow::BasicDecimal256>, arrow::BasicDecimal256>(as(wide), wide, workers);
}

template <class Number, bool IsMost>
struct Extreme {
  using Value = Number;
  static Value none() {
    using Limits = std::numeric_limits<Number>;
    if constexpr (Limits::has_infinity) return IsMost ? -Limits::infinity() : Limits::infinity();
    return IsMost ? Limits::lowest() : Limits::max();
  }
  static Value both(Value a, Value b) { return IsMost ? std::max(a, b) : std::min(a, b); }
};

/// A NaN is greater than every number. This takes several times as long.
template <bool IsMost>
struct ExtremeWithNan {
  using Value = double;
  static Value none() {
    return IsMost ? Extreme<double, true>::none() : std::numeric_limits<double>::quiet_NaN();
  }
  static Value both(Value a, Value b) {
    return std::isnan(IsMost ? b : a) ? b : Extreme<double, IsMost>::both(a, b);
  }
};

template <class Number>
Folding extreme_as(const ArrayPtr& values, bool is_most, const Workers& workers) {
  const auto either = [&]<class Most, class Least>(Most, Least) {
    return is_most ? folding<Most>(values, values->type(), workers)
                   : folding<Least>(values, values->type(), workers);
  };
  if constexpr (std::is_floating_point_v<Number>) {
    const std::span all(values->data()->GetValues<double>(1), values->length());
    if (std::ranges::any_of(all, [](double one) { return std::isnan(one); }))
      return either(ExtremeWithNan<true>{}, ExtremeWithNan<false>{});
  }
  return either(Extreme<Number, true>{}, Extreme<Number, false>{});
}

/// For text and long decimals. A word is a value's rank, and then its place.
Folding extreme_by_rank(const ArrayPtr& values, bool is_most, const Workers& workers) {
  const auto word_of = [flip = is_most ? 0 : ~std::uint64_t{0}, ranks = ranks_of(values, workers)](
                           Row row) { return (ranks->Value(row) ^ flip) << 32 | (row + 1); };
  return [values, folded = Folded<kernels::Greatest>::of(*values, word_of, workers)](
             std::span<const Range> ranges) {
    const auto place_of = [](std::uint64_t word) { return static_cast<Row>(word) - 1; };
    return gather(values, GatherMap::of(folded.over(ranges, place_of)));
  };
}

Folding extreme_of(const ArrayPtr& values, bool is_most, const Workers& workers) {
  const TypePtr& type = values->type();
  const Family family = family_of(type);
  const auto as = [&](const TypePtr& own) { return cast(values, own, workers.allocator()); };
  if (family == Family::floating) return extreme_as<double>(as(arrow::float64()), is_most, workers);
  if (type->id() == arrow::Type::UINT64) return extreme_as<std::uint64_t>(values, is_most, workers);
  if (family <= Family::integer)
    return extreme_as<std::int64_t>(as(arrow::int64()), is_most, workers);
  if (type->id() == arrow::Type::DECIMAL128) return extreme_as<Int128>(values, is_most, workers);
  if (family == Family::bytes || family == Family::decimal)
    return extreme_by_rank(values, is_most, workers);
  return type->byte_width() == 4 ? extreme_as<std::int32_t>(values, is_most, workers)
                                 : extreme_as<std::int64_t>(values, is_most, workers);
}

Folding value_at_end(const ArrayPtr& values, bool last) {
  return [=](std::span<const Range> ranges) {
    const Vector<Row> places(ranges.size());
    std::ranges::transform(ranges, places.begin(),
                           [=](Range range) { return kernels::end_of(range, last); });
    return gather(values, GatherMap::of(places));
  };
}

Folding folding_for(const expr::Measure& measure, const ArrayPtr& values, const Workers& workers) {
  const std::string& function = measure.function;
  const TypePtr& type = measure.column->type;
  if (function == "sum") return sum_of(values, type, workers);
  if (function == "moments") return folding<MergedMoments, Moments>(values, type, workers);
  if (function == "first" || function == "last" || family_of(type) == Family::null)
    return value_at_end(values, function == "last");
  return extreme_of(values, function == "max", workers);
}

}  // namespace

std::unique_ptr<Summary> Summary::of(const expr::Measure& measure, const ArrayPtr& values,
                                     const Workers& workers) {
  if (measure.function.starts_with("count")) return std::make_unique<Counts>(values, workers);
  return std::make_unique<FunctionSummary>(folding_for(measure, values, workers),
                                           measure.column->type);
}

// The table has up to 26 entries for 32 rows. Ranks, and the widest sums, take the most.
std::int64_t Summary::bytes_per_row(const expr::Measure& measure) {
  if (!measure.operand || measure.function == "first" || measure.function == "last") return 0;
  if (measure.function == "count") return 12;
  const int width = measure.column->type->byte_width();
  return std::int64_t{2} * (4 + (width < 0 ? 24 : width == 16 ? 32 : std::max(width, 8)));
}

}  // namespace tenon::detail
