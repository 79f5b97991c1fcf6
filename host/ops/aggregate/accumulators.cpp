#include "host/ops/aggregate/accumulators.hpp"

#include <arrow/builder.h>
#include <arrow/util/bit_run_reader.h>
#include <arrow/util/bitmap_builders.h>
#include <arrow/util/decimal.h>

#include <cmath>

#include "host/column/byte_strings.hpp"
#include "host/column/convert.hpp"
#include "host/column/flatten.hpp"
#include "host/column/gather.hpp"
#include "host/column/sizes.hpp"
#include "host/ops/aggregate/group_table.hpp"
#include "host/ops/expr/casts.hpp"
#include "host/ops/expr/decimals.hpp"

namespace tenon::detail::expr {
namespace {

ArrayPtr operand_in(const arrow::RecordBatch& rows, const Expr& operand) {
  return rows.GetColumnByName(operand->name);
}

template <class Visit>
void for_each_valid(const arrow::Array& values, Visit visit) {
  if (values.null_count() == values.length()) return;
  arrow::internal::VisitSetBitRunsVoid(
      values.null_count() > 0 ? values.null_bitmap_data() : nullptr, values.offset(),
      values.length(), [&](std::int64_t first, std::int64_t count) {
        for (std::int64_t row = first; row < first + count; ++row) visit(row);
      });
}

template <class State>
ArrayPtr array_of_states(const TypePtr& type, std::span<const State> states,
                         std::span<const std::uint8_t> is_set) {
  const std::int64_t rows = std::ssize(states);
  const BufferPtr valid =
      std::ranges::count(is_set, 0) == 0
          ? nullptr
          : unwrap(arrow::internal::BytesToBits({is_set.begin(), is_set.end()}));
  const Vector<State> values(rows);
  std::ranges::copy(states, values.begin());
  return arrow::MakeArray(arrow::ArrayData::Make(type, rows, {valid, values.buffer()}));
}

class Count final : public Accumulator {
 public:
  explicit Count(Expr operand) : operand_(std::move(operand)) {}

  void add(const arrow::RecordBatch& rows, std::span<const Row> groups, Row count) override {
    counts_.resize(count);
    const auto add_one = [groups, counts = counts_.data()](std::size_t row) {
      ++counts[groups[row]];
    };
    if (operand_) return for_each_valid(*operand_in(rows, operand_), add_one);
    for (std::size_t row = 0; row < groups.size(); ++row) add_one(row);
  }
  ArrayPtr finish() override { return array_of_states<std::int64_t>(arrow::int64(), counts_, {}); }
  std::int64_t bytes() const override { return static_cast<std::int64_t>(8 * counts_.capacity()); }

 private:
  Expr operand_;
  Growing<std::int64_t> counts_;
};

/// Folds values of fixed width into states. The arrays have the types given, which may be wider
/// than the measure's own. `Fold` takes a state, whether it is set, and a value.
template <class Value, class State, class Fold>
class Folding final : public Accumulator {
 public:
  Folding(Measure measure, TypePtr value_type, TypePtr state_type)
      : measure_(std::move(measure)),
        value_type_(std::move(value_type)),
        state_type_(std::move(state_type)) {}

  void add(const arrow::RecordBatch& rows, std::span<const Row> groups, Row count) override {
    states_.resize(count);
    is_set_.resize(count);
    const ArrayPtr values = as_type(operand_in(rows, measure_.operand), value_type_);
    for_each_valid(*values, [groups, from = fixed_values(*values->data()), states = states_.data(),
                             is_set = is_set_.data()](std::size_t row) {
      const Row group = groups[row];
      Fold{}(states[group], is_set[group] == Flag::set, value_at<Value>(from, row));
      is_set[group] = Flag::set;
    });
  }

  ArrayPtr finish() override {
    if constexpr (std::is_same_v<State, Int128>) {
      constexpr Int128 bound = power_of_ten(38);
      for (const Int128 state : states_) require_digits(-bound < state && state < bound);
    }
    const std::span flags(reinterpret_cast<const std::uint8_t*>(is_set_.data()), is_set_.size());
    return as_type(array_of_states<State>(state_type_, states_, flags), measure_.column->type);
  }

  std::int64_t bytes() const override { return states_.capacity() * (sizeof(State) + 1); }

 private:
  /// No character type, so that the compiler knows what a store of one cannot change.
  enum class Flag : std::uint8_t { unset, set };

  Measure measure_;
  TypePtr value_type_;
  TypePtr state_type_;
  Growing<State> states_;
  std::vector<Flag> is_set_;
};

/// Integers are summed in 128 bits, which have room for 2^63 rows.
struct Adding {
  template <class State, class Value>
  void operator()(State& sum, bool /*is_set*/, const Value& value) const {
    sum += value;
  }
  void operator()(Int128& sum, bool /*is_set*/, Int128 value) const {
    require_digits(!__builtin_add_overflow(sum, value, &sum));
  }
  void operator()(Moments& all, bool /*is_set*/, const Moments& more) const { all.add(more); }
};

template <class Value>
bool comes_before(const Value& a, const Value& b) {
  if constexpr (std::is_floating_point_v<Value>) return a < b || (std::isnan(b) && !std::isnan(a));
  return a < b;
}

template <bool IsMost>
struct Choosing {
  template <class Value>
  void operator()(Value& best, bool is_set, const Value& value) const {
    if (!is_set || (IsMost ? comes_before(best, value) : comes_before(value, best))) best = value;
  }
};

class TextExtreme final : public Accumulator {
 public:
  explicit TextExtreme(Measure measure) : measure_(std::move(measure)) {}

  void add(const arrow::RecordBatch& rows, std::span<const Row> groups, Row count) override {
    best_.resize(count);
    const ArrayPtr values = operand_in(rows, measure_.operand);
    const ByteStrings texts(*values);
    for_each_valid(*values, [&, is_most = measure_.function == "max"](std::size_t row) {
      std::optional<std::string>& best = best_[groups[row]];
      if (best && (is_most ? texts[row] <= *best : texts[row] >= *best)) return;
      text_bytes_ += std::ssize(texts[row]) - (best ? std::ssize(*best) : 0);
      best = texts[row];
    });
  }

  ArrayPtr finish() override {
    arrow::LargeBinaryBuilder texts;
    for (const auto& best : best_) check(best ? texts.Append(*best) : texts.AppendNull());
    const TypePtr& type = measure_.column->type;
    return as_type(
        unwrap(unwrap(texts.Finish())
                   ->View(is_text(type->id()) ? arrow::large_utf8() : arrow::large_binary())),
        type);
  }

  std::int64_t bytes() const override {
    return text_bytes_ + static_cast<std::int64_t>(best_.capacity() * sizeof(best_[0]));
  }

 private:
  Measure measure_;
  std::vector<std::optional<std::string>> best_;
  std::int64_t text_bytes_ = 0;
};

/// The first or the last value, of any type. It keeps at most one row of each group from a batch.
class Outermost final : public Accumulator {
 public:
  explicit Outermost(Measure measure) : measure_(std::move(measure)) {}

  void add(const arrow::RecordBatch& rows, std::span<const Row> groups, Row count) override {
    places_.resize(count, no_row);
    std::vector<Row> picks;
    const bool is_first = measure_.function == "first";
    for (Row i = 0; i < groups.size(); ++i) {
      const Row row = is_first ? i : groups.size() - 1 - i;
      Row& place = places_[groups[row]];
      if (place != no_row && (is_first || place >= kept_rows_)) continue;
      place = kept_rows_ + picks.size();
      picks.push_back(row);
    }
    const TypePtr& type = measure_.column->type;
    const ArrayPtr kept =
        as_type(gather(flatten({operand_in(rows, measure_.operand)}, type), {picks}), type);
    kept_rows_ += picks.size();
    kept_bytes_ += byte_size(*kept->data(), 0, kept->length());
    kept_.push_back(kept);
  }

  ArrayPtr finish() override {
    const TypePtr& type = measure_.column->type;
    return as_type(gather(flatten(std::move(kept_), type), GatherMap::of(places_)), type);
  }

  std::int64_t bytes() const override {
    return kept_bytes_ + 256 * std::ssize(kept_) + 4 * std::ssize(places_);
  }

 private:
  Measure measure_;
  arrow::ArrayVector kept_;
  Row kept_rows_ = 0;
  std::int64_t kept_bytes_ = 0;
  std::vector<Row> places_;
};

/// Of doubles. Between two values it interpolates.
class Quantile final : public Accumulator {
 public:
  explicit Quantile(Measure measure) : measure_(std::move(measure)) {}

  void add(const arrow::RecordBatch& rows, std::span<const Row> groups, Row count) override {
    totals_.resize(count);
    const arrow::DoubleArray values(operand_in(rows, measure_.operand)->data());
    const ArrayPtr weights = measure_.weight ? operand_in(rows, measure_.weight) : nullptr;
    for_each_valid(values, [&](std::int64_t row) {
      const std::int64_t weight = weights ? weights->data()->GetValues<std::int64_t>(1)[row] : 1;
      entries_.push_back({groups[row], values.Value(row), weight});
      totals_[groups[row]] += weight;
    });
  }

  ArrayPtr finish() override {
    std::ranges::sort(entries_, [](const Entry& a, const Entry& b) {
      return a.group != b.group ? a.group < b.group : comes_before(a.value, b.value);
    });
    std::vector<double> results(totals_.size());
    std::vector<std::uint8_t> is_set(totals_.size());
    double passed = 0;
    for (std::size_t i = 0; i < entries_.size(); ++i) {
      const auto [group, value, weight] = entries_[i];
      if (i > 0 && group != entries_[i - 1].group) passed = 0;
      passed += static_cast<double>(weight);
      const double place = measure_.fraction * static_cast<double>(totals_[group] - 1);
      if (is_set[group] || place >= passed) continue;
      const double beyond = place - (passed - 1);
      results[group] = beyond > 0 ? std::lerp(value, entries_[i + 1].value, beyond) : value;
      is_set[group] = 1;
    }
    return array_of_states<double>(arrow::float64(), results, is_set);
  }

  std::int64_t bytes() const override { return std::ssize(entries_) * 48; }

 private:
  struct Entry {
    Row group;
    double value;
    std::int64_t weight;
  };

  Measure measure_;
  std::vector<Entry> entries_;
  std::vector<std::int64_t> totals_;
};

class EachValueOnce final : public Accumulator {
 public:
  explicit EachValueOnce(Measure measure) : operand_(measure.operand) {
    measure.is_distinct = false;
    measure.weight = nullptr;
    inner_ = of(measure);
  }

  void add(const arrow::RecordBatch& rows, std::span<const Row> groups, Row count) override {
    const ArrayPtr values = operand_in(rows, operand_);
    const auto numbers = std::make_shared<arrow::UInt32Array>(
        groups.size(), arrow::Buffer::Wrap(groups.data(), groups.size()));
    std::vector<Row> firsts = seen_.number({numbers, values}, rows.num_rows()).firsts;
    const BatchPtr fresh =
        with_column(*counted_rows(firsts.size()), operand_->name, gather(values, {firsts}));
    for (Row& row : firsts) row = groups[row];
    inner_->add(*fresh, firsts, count);
  }
  ArrayPtr finish() override { return inner_->finish(); }
  std::int64_t bytes() const override { return seen_.bytes() + inner_->bytes(); }

 private:
  Expr operand_;
  GroupTable seen_;
  std::unique_ptr<Accumulator> inner_;
};

template <class Value, class State = Value>
std::unique_ptr<Accumulator> sum_of(const Measure& measure, const TypePtr& value_type) {
  return std::make_unique<Folding<Value, State, Adding>>(measure, value_type, measure.column->type);
}

std::unique_ptr<Accumulator> sum_for(const Measure& measure) {
  const TypePtr& own = measure.operand->type;
  switch (measure.column->type->id()) {
    case arrow::Type::INT64: return sum_of<std::int64_t>(measure, own);
    case arrow::Type::DOUBLE: return sum_of<double>(measure, arrow::float64());
    case arrow::Type::DECIMAL256: return sum_of<arrow::BasicDecimal256>(measure, own);
    default:
      return own->id() == arrow::Type::DECIMAL128
                 ? sum_of<Int128>(measure, own)
                 : sum_of<std::int64_t, Int128>(measure, arrow::int64());
  }
}

template <class Value>
std::unique_ptr<Accumulator> extreme_of(const Measure& measure, const TypePtr& type) {
  if (measure.function == "max")
    return std::make_unique<Folding<Value, Value, Choosing<true>>>(measure, type, type);
  return std::make_unique<Folding<Value, Value, Choosing<false>>>(measure, type, type);
}

std::unique_ptr<Accumulator> extreme_for(const Measure& measure) {
  const TypePtr& type = measure.column->type;
  const Family family = family_of(type);
  if (family == Family::null) return std::make_unique<Outermost>(measure);
  if (family == Family::bytes) return std::make_unique<TextExtreme>(measure);
  if (family == Family::floating) return extreme_of<double>(measure, arrow::float64());
  if (type->id() == arrow::Type::UINT64) return extreme_of<std::uint64_t>(measure, type);
  if (family <= Family::integer) return extreme_of<std::int64_t>(measure, arrow::int64());
  switch (type->byte_width()) {
    case 4: return extreme_of<std::int32_t>(measure, type);
    case 8: return extreme_of<std::int64_t>(measure, type);
    case 16: return extreme_of<Int128>(measure, type);
    default: return extreme_of<arrow::BasicDecimal256>(measure, type);
  }
}

}  // namespace

void Moments::add(const Moments& other) {
  const double share = other.count / (count + other.count);
  const double x = other.means[0] - means[0];
  const double y = other.means[1] - means[1];
  const std::array<double, 3> between = {count * x * x, count * y * y, count * x * y};
  for (const int i : {0, 1, 2}) products[i] += other.products[i] + between[i] * share;
  means = {means[0] + x * share, means[1] + y * share};
  count += other.count;
}

std::unique_ptr<Accumulator> Accumulator::of(const Measure& measure) {
  const std::string& function = measure.function;
  if (measure.is_distinct) return std::make_unique<EachValueOnce>(measure);
  if (function.starts_with("count")) return std::make_unique<Count>(measure.operand);
  if (function == "sum") return sum_for(measure);
  if (function == "first" || function == "last") return std::make_unique<Outermost>(measure);
  if (function == "moments") return sum_of<Moments>(measure, Moments::type());
  if (function == "quantile") return std::make_unique<Quantile>(measure);
  return extreme_for(measure);
}

}  // namespace tenon::detail::expr
