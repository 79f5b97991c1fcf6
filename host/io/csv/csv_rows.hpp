// One block of CSV as rows of fields, and what is wrong with its other lines.
#pragma once

#include "host/io/csv/csv_dialect.hpp"

namespace tenon::detail {

struct CsvRules {
  CsvDialect dialect;
  std::vector<std::string> nulls;
  std::vector<std::string> comments;
  bool sets_bad_rows_aside = false;
  bool skips_repeated_headers = true;
  /// Tab-separated text often has quotes that are plain text.
  bool doubts_quotes = false;
};

/// The start of a line, in quotes, for a message.
std::string excerpt(std::string_view line);

class CsvRows {
 public:
  /// It unescapes the fields in place, and throws at a line that is not sound.
  CsvRows(const CsvRules& rules, const TextBlock& block, const PaddedText& text);

  std::int64_t size() const { return rows_; }
  /// None for a null.
  std::optional<std::string_view> value(std::int64_t row, int column) const {
    const CsvField field = fields_[row * width_ + column];
    if (field.size == 0 && !field.is_quoted) return {};
    return cursor_.view(field);
  }
  ArrayPtr strings(int column) const;
  /// Null unless every value is plainly a number of that type.
  ArrayPtr plain_numbers(int column, const TypePtr& type) const;

  struct Line {
    std::int64_t number;
    std::string_view text;
  };
  std::vector<Line> bad_rows;
  std::vector<Line> repeated_headers;
  /// Of delimiters alone. They are kept, as that is how a row of nulls is written.
  std::vector<Line> empty_rows;
  /// A quoted field of a lone column that spans lines.
  std::optional<Line> doubtful_quote;

 private:
  /// Of a record at or after the last one that was asked for.
  Line line_of(const CsvRecord& record);
  bool is_row(const CsvRecord& record, std::span<const CsvField> fields);
  bool is_header(std::span<const CsvField> fields) const;
  void check_quotes(const CsvRecord& record);
  void settle_values(std::span<CsvField> fields);
  template <class Number>
  ArrayPtr numbers(int column, const TypePtr& type) const;

  const CsvRules& rules_;
  char* text_;
  CsvCursor cursor_;
  std::size_t width_;
  Vector<CsvField> fields_;
  std::int64_t rows_ = 0;
  const char* counted_;  // how far `line_` has counted
  std::int64_t line_;
};

}  // namespace tenon::detail
