// The type of a column of text. Arrow's own guess looks at the first block only, turns `007` into 7
// and passes large ids through a double; this one sees every value and loses no digit.
#pragma once

#include "host/engine/common.hpp"

namespace tenon::detail {

class TypeGuess {
 public:
  void observe(const arrow::StringArray& values);
  /// The null type while there has been no value.
  TypePtr type() const;
  /// Whether a value was `NA`, `NULL` or empty.
  bool saw_missing() const;

 private:
  unsigned seen_ = 0;
};

/// `values` as the type guessed for them. Outside text, `NA` and `NULL` are null.
ArrayPtr parse_as(const ArrayPtr& values, const TypePtr& type);

}  // namespace tenon::detail
