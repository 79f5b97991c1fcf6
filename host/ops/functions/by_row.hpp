// Makes a SQL function of a C++ one that takes one row's values.
#pragma once

#include <arrow/builder.h>

#include "host/column/byte_strings.hpp"
#include "host/ops/functions/function_table.hpp"

namespace tenon::detail::expr {

/// An array of text or `int64`, or a scalar that stands for each row.
class RowOperand {
 public:
  explicit RowOperand(const arrow::Datum& value)
      : array_(as_array(value, 1)),
        step_(value.is_scalar() ? 0 : 1),
        has_nulls_(array_->null_count() > 0),
        values_(*array_) {}

  bool is_null(std::int64_t row) const { return has_nulls_ && array_->IsNull(row * step_); }

  template <class Value>
  Value at(std::int64_t row) const {
    const std::string_view bytes = values_[row * step_];
    if constexpr (std::is_same_v<Value, std::string_view>) {
      return bytes;
    } else {
      return *reinterpret_cast<const Value*>(bytes.data());
    }
  }

 private:
  ArrayPtr array_;
  std::int64_t step_;
  bool has_nulls_;
  ByteStrings values_;
};

/// `Arguments` are `string_view` or `int64_t`, and `each` gives a `Result`. A null gives a null.
template <class Result, class... Arguments, class Each>
Expr by_row(const std::string& name, Exprs operands, const Each& each) {
  constexpr std::array are_text = {std::is_same_v<Arguments, std::string_view>...};
  for (std::size_t i = 0; i < are_text.size(); ++i)
    operands[i] = (are_text[i] ? text_operand : integer_operand)(name, operands[i]);
  const auto apply = [each]<std::size_t... I>(std::index_sequence<I...>, const Values& values) {
    const std::array given = {RowOperand(values[I])...};
    const auto array = std::ranges::find_if(values, &arrow::Datum::is_array);
    const std::int64_t rows = array == values.end() ? 1 : array->length();
    typename arrow::CTypeTraits<Result>::BuilderType results;
    check(results.Reserve(rows));
    for (std::int64_t row = 0; row < rows; ++row) {
      const arrow::Status added =
          (given[I].is_null(row) || ...)
              ? results.AppendNull()
              : results.Append(each(given[I].template at<Arguments>(row)...));
      if (!added.ok()) check(added);
    }
    return arrow::Datum(unwrap(results.Finish()));
  };
  return call(name, std::move(operands),
              std::bind_front(apply, std::index_sequence_for<Arguments...>{}));
}

/// Whether a byte of UTF-8 is not the first of its character.
inline bool continues_character(char byte) { return (byte & 0xC0) == 0x80; }

/// The place that is `count` characters after `place`, or the text's end.
inline std::size_t past_characters(std::string_view text, std::size_t place, std::int64_t count) {
  for (; count > 0 && place < text.size(); --count) {
    ++place;
    while (place < text.size() && continues_character(text[place])) ++place;
  }
  return place;
}

inline std::int64_t character_count(std::string_view text) {
  return std::ssize(text) - std::ranges::count_if(text, continues_character);
}

}  // namespace tenon::detail::expr
