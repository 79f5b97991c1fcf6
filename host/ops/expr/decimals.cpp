#include "host/ops/expr/decimals.hpp"

#include <arrow/scalar.h>
#include <arrow/util/bitmap_ops.h>

#include "host/column/gather.hpp"
#include "host/column/type_family.hpp"
#include "host/ops/expr/expression.hpp"

namespace tenon::detail::expr {
namespace {

/// An array, or a scalar that stands for each row.
class DecimalOperand {
 public:
  explicit DecimalOperand(const arrow::Datum& value)
      : array(as_array(value, 1)),
        is_scalar(value.is_scalar()),
        values_(fixed_values(*array->data())),
        step_(is_scalar ? 0 : array->type()->byte_width()),
        high_half_(array->type()->byte_width() - 8) {}

  /// An `int64` is its own high half, shifted.
  Int128 operator[](std::size_t row) const {
    const std::uint8_t* const at = values_ + row * step_;
    const std::int64_t high = value_at<std::int64_t>(at + high_half_, 0) >> (high_half_ ? 0 : 63);
    return Int128{high} << 64 | value_at<std::uint64_t>(at, 0);
  }

  /// Calls `visit` with a function that gives a row's low word, and sets bits in `excess` if that
  /// is not the whole value.
  template <class Visit>
  void with_words(Visit visit) const {
    const auto word_of = [](Int128 value, std::uint64_t& excess) {
      const auto low = static_cast<std::int64_t>(value);
      excess |= static_cast<std::int64_t>(value >> 64) ^ low >> 63;
      return low;
    };
    if (is_scalar) {
      visit([=, value = (*this)[0]](std::size_t, std::uint64_t& excess) {
        return word_of(value, excess);
      });
    } else if (high_half_ == 0) {
      visit([values = values_](std::size_t row, std::uint64_t&) {
        return value_at<std::int64_t>(values, row);
      });
    } else {
      visit([=, values = values_](std::size_t row, std::uint64_t& excess) {
        return word_of(value_at<Int128>(values, row), excess);
      });
    }
  }

  ArrayPtr array;
  bool is_scalar;

 private:
  const std::uint8_t* values_;
  std::size_t step_;
  std::size_t high_half_;
};

/// A result with its length and validity, and no values yet.
std::shared_ptr<arrow::ArrayData> result_for(const DecimalOperand& a, const DecimalOperand& b,
                                             const TypePtr& type) {
  const std::int64_t rows = (a.is_scalar ? b : a).array->length();
  BufferPtr valid;
  for (const DecimalOperand* operand : {&a, &b}) {
    if (operand->array->null_count() == 0) continue;
    const BufferPtr own = operand->is_scalar ? unwrap(arrow::AllocateEmptyBitmap(rows))
                                             : aligned_validity(*operand->array);
    valid = !valid ? own
                   : unwrap(arrow::internal::BitmapAnd(arrow::default_memory_pool(), valid->data(),
                                                       0, own->data(), 0, rows, 0));
  }
  return arrow::ArrayData::Make(type, rows, {valid, nullptr});
}

/// False if a value does not fit a word.
template <class Combine>
bool on_words(const DecimalOperand& a, const DecimalOperand& b, std::span<Int128> results,
              Combine combine) {
  std::uint64_t all_excess = 0;
  a.with_words([&](auto x) {
    b.with_words([&all_excess, x, results, combine](auto y) {
      std::uint64_t excess = 0;
      for (std::size_t row = 0; row < results.size(); ++row) {
        const std::int64_t first = x(row, excess);
        results[row] = combine(first, y(row, excess), excess);
      }
      all_excess = excess;
    });
  });
  return all_excess == 0;
}

bool fits_word(Int128 value) { return value == static_cast<std::int64_t>(value); }

/// Of two values of at most 38 digits, each times its factor. False if it passes 128 bits.
bool exact_result(char sign, Int128 a, Int128 b, std::array<Int128, 2> factors, Int128& result) {
  if (sign == '*') return !__builtin_mul_overflow(a, b, &result);
  return !__builtin_mul_overflow(a, factors[0], &a) && !__builtin_mul_overflow(b, factors[1], &b) &&
         !__builtin_add_overflow(a, b, &result);
}

}  // namespace

arrow::Datum decimal_arithmetic(char sign, const arrow::Datum& left, const arrow::Datum& right,
                                const TypePtr& type) {
  const DecimalOperand a(left);
  const DecimalOperand b(right);
  const auto result = result_for(a, b, type);
  const Vector<Int128> values(result->length);
  result->buffers[1] = values.buffer();
  const auto factor = [&](const arrow::Datum& operand) {
    return sign == '*' ? 1 : power_of_ten(scale_of(*type) - scale_of(*operand.type()));
  };
  const std::array factors = {factor(left), sign == '-' ? -factor(right) : factor(right)};

  // Products of words are below 2^126, which has 38 digits.
  const auto product = [](std::int64_t x, std::int64_t y, std::uint64_t&) { return Int128{x} * y; };
  const auto sum = [f = static_cast<std::int64_t>(factors[0]),
                    g = static_cast<std::int64_t>(factors[1])](std::int64_t x, std::int64_t y,
                                                               std::uint64_t& excess) {
    if (__builtin_mul_overflow(x, f, &x) || __builtin_mul_overflow(y, g, &y) ||
        __builtin_add_overflow(x, y, &x)) [[unlikely]]
      excess = 1;
    return x;
  };
  const bool are_words =
      sign == '*' ? on_words(a, b, values, product)
                  : fits_word(factors[0]) && fits_word(factors[1]) && on_words(a, b, values, sum);
  for (std::int64_t row = 0; !are_words && row < result->length; ++row) {
    constexpr Int128 bound = power_of_ten(38);
    const bool fits = exact_result(sign, a[row], b[row], factors, values[row]) &&
                      values[row] < bound && values[row] > -bound;
    require_digits(fits || !result->IsValid(row));
  }
  return result;
}

arrow::Datum compare_decimals(std::string_view symbol, const arrow::Datum& left,
                              const arrow::Datum& right) {
  const DecimalOperand a(left);
  const DecimalOperand b(right);
  const auto result = result_for(a, b, arrow::boolean());
  const Vector<std::uint64_t> words(result->length / 64 + 1);
  result->buffers[1] = words.buffer();
  const auto mask = [&](char sign) { return -std::uint64_t{symbol.find(sign) != symbol.npos}; };
  const std::array masks = {mask('<'), mask('='), mask('>')};
  for (std::int64_t first = 0; first < result->length; first += 64) {
    std::uint64_t less = 0;
    std::uint64_t greater = 0;
    for (std::int64_t row = std::min(first + 64, result->length); row-- > first;) {
      less = 2 * less + (a[row] < b[row]);
      greater = 2 * greater + (b[row] < a[row]);
    }
    words[first / 64] = (less & masks[0]) | (~(less | greater) & masks[1]) | (greater & masks[2]);
  }
  return result;
}

ArrayPtr as_wider_decimal(const ArrayPtr& values, const TypePtr& type) {
  const arrow::DataType& own = *values->type();
  const auto whole_digits = [](const arrow::DataType& one) {
    return one.id() == arrow::Type::INT64
               ? 19
               : static_cast<const arrow::DecimalType&>(one).precision() - scale_of(one);
  };
  if (type->id() != arrow::Type::DECIMAL128 ||
      (own.id() != arrow::Type::DECIMAL128 && own.id() != arrow::Type::INT64) ||
      scale_of(own) < 0 || scale_of(own) > scale_of(*type) || scale_of(*type) > 38 ||
      whole_digits(own) > whole_digits(*type))
    return nullptr;
  if (own.id() == type->id() && scale_of(own) == scale_of(*type)) return unwrap(values->View(type));
  return decimal_arithmetic('+', values, arrow::Datum(std::int64_t{0}), type).make_array();
}

}  // namespace tenon::detail::expr
