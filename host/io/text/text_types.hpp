// The type of a column of text. Arrow's own guess looks at the first block only, turns `007` into 7
// and passes large ids through a double; this one sees every value and loses no digit.
#pragma once

#include <array>

#include "host/base/common.hpp"
#include "host/io/text/spelling.hpp"

namespace tenon::detail {

/// Whether it is a number with a fraction or an exponent, which a column of doubles may have.
bool read_real(std::string_view text, double& number);

using ColumnTypes = decltype(ReadOptions::types);
/// Those of `types` that name one of `names`, by its very spelling.
ColumnTypes types_among(const std::vector<std::string>& names, const ColumnTypes& types);

/// How a column's text becomes values.
struct TextColumnType {
  TypePtr type;
  std::optional<Spelling> spelling = {};  ///< none if every value is plain already
  bool guessed = true;
  Message ambiguity = {};  ///< see `Source`

  /// Outside text, `NA`, `N/A`, `NULL` and their like are null.
  ArrayPtr parse(const ArrayPtr& values) const;
  /// Whether they can be read as `other` with nothing lost or gained.
  bool fits(const ArrayPtr& values, const TypePtr& other) const;
};

/// It follows two spellings at once: a decimal point with the month first, and a decimal comma with
/// the day first. Options make them alike.
class TypeGuess {
 public:
  /// Numbers are plain unless `either_mark` is set, or the options name one.
  TypeGuess(const ReadOptions& options, bool either_mark);

  void observe(std::string_view value);
  void observe(const arrow::StringArray& values);
  /// Observes what `other` has.
  void add(const TypeGuess& other);
  /// Whether no further value can change it.
  bool is_final() const { return words_ > most_stray_words; }
  bool has_words() const { return words_ > 0; }
  /// The word that makes text of a column of numbers or times, as a row of totals or units does.
  std::optional<std::string> stray_word() const;
  /// Whether a value was empty, or `NA` or its like.
  bool saw_missing() const;
  bool saw_times() const;
  /// The type, if no value needs to be respelt and none is ambiguous; else null.
  TypePtr plain_type() const;

  /// The types of a file's columns. One that could be read in both ways follows those that cannot.
  static std::vector<TextColumnType> settle(const std::vector<TypeGuess>& guesses,
                                            const std::vector<std::string>& names,
                                            const ReadOptions& options);

 private:
  static constexpr int most_stray_words = 2;

  /// The spellings in which the values are not text, as bits.
  int possible() const;
  void observe_text(std::string_view value);
  /// Why numbers were left as text, if they were.
  Message unread_numbers(const std::string& name) const;

  std::array<Spelling, 2> spellings_;
  std::array<unsigned, 2> seen_ = {0, 0};
  std::string ambiguous_example_;  // a value that the two read differently
  std::string marked_example_;     // a number with marks that neither reads
  std::string money_example_;
  std::string first_word_;  // other text
  std::int64_t words_ = 0;
  std::int64_t plain_values_ = 0;  // numbers and times
};

}  // namespace tenon::detail
