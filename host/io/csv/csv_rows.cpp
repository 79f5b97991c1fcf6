#include "host/io/csv/csv_rows.hpp"

#include <arrow/builder.h>

#include <ranges>

#include "host/io/text/plain_numbers.hpp"
#include "host/io/text/text_types.hpp"

namespace tenon::detail {
namespace {

bool has_backslashed_quote(std::string_view line, const CsvSyntax& syntax) {
  return syntax.escape == CsvSyntax::none && syntax.quote != CsvSyntax::none &&
         line.find(std::string{'\\', static_cast<char>(syntax.quote)}) != std::string_view::npos;
}

Message if_backslashes_escape() {
  return advice("If a backslash makes a quote plain, give ") + option("escape", "\\");
}

bool read_unusual(std::string_view /*text*/, std::int64_t& /*number*/) { return false; }
bool read_unusual(std::string_view text, double& number) { return read_real(text, number); }

/// Whether each of several lines has the table's width, with its quotes as plain text.
bool spans_rows(std::string_view record, char delimiter, std::size_t width) {
  const auto is_row = [&](auto line) {
    return std::ranges::count(line, delimiter) + 1UL == width || std::ranges::size(line) == 0;
  };
  return record.find('\n') != std::string_view::npos &&
         std::ranges::all_of(std::views::split(record, '\n'), is_row);
}

}  // namespace

std::string excerpt(std::string_view line) {
  std::size_t size = std::min(line.find_first_of("\r\n"), std::size_t{100});
  while (size < line.size() && (line[size] & 0xC0) == 0x80) --size;
  return quote(line.substr(0, size));
}

CsvRows::CsvRows(const CsvRules& rules, const TextBlock& block, const PaddedText& text)
    : rules_(rules),
      text_(text.data()),
      cursor_(text, rules.dialect.syntax),
      width_(rules.dialect.names.size()),
      counted_(text_),
      line_(block.first_line) {
  const CsvDialect& dialect = rules.dialect;
  const bool may_be_plain = !dialect.syntax.spaced && rules.comments.empty();
  // A row that starts as the header does gets a closer look.
  const char unusual =
      dialect.header.empty() ? '\n' : (dialect.header[0] + dialect.syntax.delimiter)[0];
  bool has_escapes = dialect.syntax.escape != CsvSyntax::none;
  const std::size_t room = std::min<std::size_t>(block.rows, block.size / width_) + 1;
  fields_ = Vector<CsvField>(room * width_);
  for (std::vector<CsvField> own;; own.clear()) {
    if (may_be_plain)
      rows_ +=
          cursor_.plain_records(fields_.data() + rows_ * width_, width_, room - rows_, unusual);
    if (cursor_.ended()) break;
    const CsvRecord record = cursor_.next(own);
    has_escapes |= record.has_quoted_field;
    if (record.has_quoted_field) check_quotes(record);
    if (!is_row(record, own)) continue;
    if (std::cmp_equal(rows_, room))
      throw Error(ErrorKind::bad_data, "it changed while it was being read");
    std::ranges::copy(own, &fields_[rows_++ * width_]);
  }
  if (has_escapes || !rules.nulls.empty()) settle_values(fields_.first(rows_ * width_));
}

CsvRows::Line CsvRows::line_of(const CsvRecord& record) {
  line_ += lines_in({std::exchange(counted_, record.text.begin()), record.text.begin()});
  return {line_, record.text};
}

bool CsvRows::is_header(std::span<const CsvField> fields) const {
  const auto is_name = [&](CsvField field, const std::string& name) {
    std::string_view value = cursor_.view(field);
    if (!value.starts_with(byte_order_mark)) return value == name;
    return trimmed(value.substr(byte_order_mark.size()), "\"") == name;
  };
  return std::ranges::equal(fields, rules_.dialect.header, is_name);
}

bool CsvRows::is_row(const CsvRecord& record, std::span<const CsvField> fields) {
  if (record.text.empty() || is_comment(record.text, rules_.comments)) return false;
  if (fields.size() == width_ && record.text.size() + 1 == width_) {
    (rules_.sets_bad_rows_aside ? bad_rows : empty_rows).push_back(line_of(record));
    return !rules_.sets_bad_rows_aside;
  }
  if (fields.size() == width_) {
    if (!rules_.skips_repeated_headers || !is_header(fields)) return true;
    (rules_.sets_bad_rows_aside && width_ > 1 ? bad_rows : repeated_headers)
        .push_back(line_of(record));
    return false;
  }
  if (trimmed(record.text, " \t\x1A").empty()) return false;
  const Line line = bad_rows.emplace_back(line_of(record));
  if (rules_.sets_bad_rows_aside) return false;
  const CsvDialect& dialect = rules_.dialect;
  throw Error(ErrorKind::bad_data,
              "line " + std::to_string(line.number) + " has " + std::to_string(fields.size()) +
                  (fields.size() == 1 ? " field" : " fields") + ", and the " +
                  (dialect.header.empty() ? "first" : "header") + " has " + std::to_string(width_) +
                  ": " + excerpt(record.text) +
                  (has_backslashed_quote(record.text, dialect.syntax)
                       ? if_backslashes_escape()
                       : advice("Set such rows aside with ") + option("bad_rows")));
}

void CsvRows::check_quotes(const CsvRecord& record) {
  const CsvSyntax& syntax = rules_.dialect.syntax;
  const bool is_doubtful =
      rules_.doubts_quotes && spans_rows(record.text, syntax.delimiter, width_);
  if (record.fault == CsvRecord::Fault::none && !is_doubtful) return;
  const Line line = line_of(record);
  const bool is_sound = record.fault == CsvRecord::Fault::none;
  if (is_sound && width_ == 1) {
    if (!doubtful_quote) doubtful_quote = line;
    return;
  }
  Message cause =
      at_line(line.number) +
      (is_sound ? "a quote takes in lines that look like rows: "
       : record.fault == CsvRecord::Fault::open_quote ? "a quote is never closed: "
                                                      : "text follows a closing quote: ") +
      excerpt(record.text);
  if (has_backslashed_quote(record.text, syntax) && !is_sound)
    throw Error(ErrorKind::bad_data, cause + if_backslashes_escape());
  cause = cause + advice("If quotes are plain text here, give ") + option("quote", "none");
  throw Error(ErrorKind::bad_data,
              is_sound ? cause + ", and if not, " + option("quote", "\"") : cause);
}

void CsvRows::settle_values(std::span<CsvField> fields) {
  for (CsvField& field : fields) {
    if (!field.is_quoted && std::ranges::count(rules_.nulls, cursor_.view(field)) > 0) {
      field.size = 0;
    } else if (field.is_escaped) {
      field.size = cursor_.unescape(field, text_ + field.start);
    }
  }
}

ArrayPtr CsvRows::strings(int column) const {
  std::int64_t bytes = 0;
  for (std::int64_t row = 0; row < rows_; ++row) bytes += fields_[row * width_ + column].size;
  arrow::StringBuilder strings;
  check(strings.Reserve(rows_));
  check(strings.ReserveData(bytes + 1));
  for (std::int64_t row = 0; row < rows_; ++row) {
    const auto text = value(row, column);
    text ? strings.UnsafeAppend(*text) : strings.UnsafeAppendNull();
  }
  return unwrap(strings.Finish());
}

template <class Number>
ArrayPtr CsvRows::numbers(int column, const TypePtr& type) const {
  const Vector<Number> numbers(rows_);
  Vector<std::uint8_t> valid;
  std::int64_t nulls = 0;
  for (std::int64_t row = 0; row < rows_; ++row) {
    if (const auto text = value(row, column)) {
      if (read_plain(*text, numbers[row]) || read_unusual(*text, numbers[row])) continue;
      return nullptr;
    }
    if (nulls++ == 0) std::ranges::fill(valid = Vector<std::uint8_t>(rows_ / 8 + 1), 0xFF);
    arrow::bit_util::ClearBit(valid.data(), row);
    numbers[row] = 0;
  }
  return arrow::MakeArray(
      arrow::ArrayData::Make(type, rows_, {valid.buffer(), numbers.buffer()}, nulls));
}

ArrayPtr CsvRows::plain_numbers(int column, const TypePtr& type) const {
  if (type->id() == arrow::Type::INT64) return numbers<std::int64_t>(column, type);
  return type->id() == arrow::Type::DOUBLE ? numbers<double>(column, type) : nullptr;
}

}  // namespace tenon::detail
