#include "host/io/csv/csv_rows.hpp"
#include "host/io/text/text_types.hpp"

namespace tenon::detail {
namespace {

/// Lines of one kind.
struct LineCount {
  std::int64_t count = 0;
  std::int64_t first = 0;

  void add(std::int64_t more, std::int64_t line) {
    if (count == 0) first = line;
    count += more;
  }
  void add(const std::vector<CsvRows::Line>& lines) {
    if (!lines.empty()) add(std::ssize(lines), lines[0].number);
  }
  std::string text() const {
    return "line " + std::to_string(first) +
           (count > 1 ? " and " + std::to_string(count - 1) + " more" : "");
  }
};

/// What some blocks have shown.
struct CsvSurvey {
  std::vector<TypeGuess> guesses;
  std::vector<std::int64_t> bytes = std::vector<std::int64_t>(guesses.size());
  std::int64_t rows = 0;
  LineCount bad_rows = {};
  LineCount headers = {};
  LineCount empty_rows = {};
  LineCount doubtful_quotes = {};
  bool has_backslashed_quote = false;

  void observe(const CsvRows& block) {
    rows = block.size();
    for (int column = 0; column < std::ssize(guesses); ++column) {
      for (std::int64_t row = 0; row < rows; ++row) {
        const auto value = block.value(row, column);
        bytes[column] += 4 + (value ? std::ssize(*value) : 0);
        if (value && !guesses[column].is_final()) guesses[column].observe(*value);
      }
    }
    bad_rows.add(block.bad_rows);
    headers.add(block.repeated_headers);
    empty_rows.add(block.empty_rows);
    if (block.doubtful_quote) doubtful_quotes.add(1, block.doubtful_quote->number);
  }

  void add(const CsvSurvey& later) {
    for (std::size_t i = 0; i < guesses.size(); ++i) {
      guesses[i].add(later.guesses[i]);
      bytes[i] += later.bytes[i];
    }
    rows += later.rows;
    for (const auto kind : {&CsvSurvey::bad_rows, &CsvSurvey::headers, &CsvSurvey::empty_rows,
                            &CsvSurvey::doubtful_quotes})
      (this->*kind).add((later.*kind).count, (later.*kind).first);
    has_backslashed_quote |= later.has_backslashed_quote;
  }
};

/// In a quoted field, a backslash before a quote either ends the field or makes the row unsound.
bool has_unquoted_backslashed_quote(std::string_view text, char delimiter) {
  for (std::size_t at = 0; (at = text.find('\\', at)) != std::string_view::npos; ++at) {
    const std::string_view rest = text.substr(at + 1, 2);
    if (rest.size() == 2 && rest[0] == '"' &&
        std::string{delimiter, '"', '\r', '\n'}.find(rest[1]) == std::string::npos)
      return true;
  }
  return false;
}

class CsvReader final : public TextReader {
 public:
  CsvReader(FilePtr file, char usual_delimiter, const TextOptions& options)
      : TextReader(std::move(file), options), usual_delimiter_(usual_delimiter) {
    open(options);
    report(options);
  }

  SchemaPtr schema() const override {
    arrow::FieldVector fields;
    for (const Column& column : columns_) fields.push_back(field_of(column));
    return arrow::schema(std::move(fields));
  }
  std::int64_t bytes(int column) const override {
    const Column& own = columns_[column];
    const double scale = static_cast<double>(rows()) / static_cast<double>(survey_.rows + 1);
    return std::max<std::int64_t>(static_cast<double>(survey_.bytes[own.place]) * scale,
                                  own.text.type->byte_width() * rows());
  }
  Message ambiguity(int column) const override { return columns_[column].text.ambiguity; }

  std::unique_ptr<FileReader> with_type(int column, const TypePtr& type) const override try {
    const Column& own = columns_[column];
    if (!own.text.guessed) return nullptr;
    if (type->id() != arrow::Type::STRING) {
      for_each_block([&](const TextBlock& block, const PaddedText& text) {
        const ArrayPtr values = CsvRows(rules_, block, text).strings(own.place);
        require_type(own, *values);
        if (!own.text.fits(values, type)) throw Misfit();
      });
    }
    auto copy = std::make_unique<CsvReader>(*this);
    copy->columns_[column].text = {type, own.text.spelling};
    copy->columns_[column].is_certain = true;
    return copy;
  } catch (const Misfit&) {
    return nullptr;
  }

 private:
  struct Column {
    int place;
    TextColumnType text;
    bool is_certain;  ///< or else its type is from a sample
  };
  struct Misfit : std::exception {};

  std::shared_ptr<arrow::Field> field_of(const Column& column) const {
    return arrow::field(rules_.dialect.names[column.place], column.text.type);
  }

  TextBlock whole_records(std::string_view text, bool is_end) const override {
    return rules_.dialect.syntax.whole_records(text, is_end);
  }

  bool has_backslashed_quote(const PaddedText& text) const {
    const CsvSyntax& syntax = rules_.dialect.syntax;
    return syntax.quote == '"' && syntax.escape == CsvSyntax::none &&
           has_unquoted_backslashed_quote(text.view(), syntax.delimiter);
  }

  void survey_rows(const TextOptions& options) {
    const CsvDialect& dialect = rules_.dialect;
    const CsvSurvey empty{{dialect.names.size(), {options, dialect.syntax.delimiter == ';'}}};
    survey_ = empty;
    survey(dialect.body, options, [&](TextBlock& block, const PaddedText& text) {
      CsvSurvey own = empty;
      own.has_backslashed_quote = has_backslashed_quote(text);
      own.observe(CsvRows(rules_, block, text));
      block.rows = own.rows;
      return [this, own = std::move(own)] { survey_.add(own); };
    });
  }

  /// A row that is spelt as the header is one only if it has words where the others have none.
  bool headers_stand_out() const {
    for (std::size_t i = 0; i < survey_.guesses.size(); ++i) {
      TypeGuess with_name = survey_.guesses[i];
      const TypePtr type = with_name.plain_type();
      with_name.observe(rules_.dialect.header[i]);
      if (with_name.has_words() &&
          (!type || !(type->Equals(arrow::utf8()) || type->Equals(arrow::null()))))
        return true;
    }
    return false;
  }

  bool find_columns(const TextOptions& options) override {
    rules_ = {CsvDialect::of(file_, options, usual_delimiter_), options.nulls, options.comments,
              options.bad_rows != nullptr};
    rules_.doubts_quotes = rules_.dialect.syntax.delimiter == '\t' && !options.quote;
    survey_rows(options);
    if (const LineCount headers = survey_.headers; headers.count > 0 && !headers_stand_out()) {
      rules_.skips_repeated_headers = false;
      survey_rows(options);
      survey_.headers = headers;
    }
    const std::vector<std::string>& names = rules_.dialect.names;
    const std::vector<TextColumnType> types = TypeGuess::settle(survey_.guesses, names, options);
    columns_.clear();
    bool is_plain = survey_.headers.count + survey_.empty_rows.count == 0 && !options.bad_rows;
    for (int i = 0; i < std::ssize(names); ++i) {
      // A spreadsheet saves the empty columns that were once touched.
      const TypePtr plain = survey_.guesses[i].plain_type();
      const bool is_padding = names[i].empty() && plain && plain->id() == arrow::Type::NA;
      is_plain &= plain && !is_padding && !survey_.guesses[i].stray_word();
      if (is_padding) continue;
      const bool is_given_text = !types[i].guessed && types[i].type->Equals(arrow::utf8());
      columns_.push_back({i, types[i], !is_sampled_ || is_given_text});
    }
    return is_plain || !is_sampled_;
  }

  void report(const TextOptions& options) const {
    const auto note = [&](const Message& message) {
      options.notice(message.text(options.spelling));
    };
    for (const std::string& line : rules_.dialect.title)
      note("the line " + quote(line) + " above the header was taken for a title");
    if (survey_.headers.count > 0 && rules_.skips_repeated_headers) {
      note("the header is repeated at " + survey_.headers.text() + ", and was skipped there");
    } else if (survey_.headers.count > 0 && columns_.size() > 1) {
      note("the header is repeated at " + survey_.headers.text() + ", and was kept as a row" +
           advice("Set it aside with ") + option("bad_rows"));
    }
    if (survey_.empty_rows.count > 0)
      note("delimiters alone were read as a row of nulls at " + survey_.empty_rows.text() +
           advice("Set such rows aside with ") + option("bad_rows"));
    for (const Column& column : columns_) {
      if (const auto word = survey_.guesses[column.place].stray_word(); word && column.text.guessed)
        note("column " + column_name(field_of(column)->name()) + " is text because of " +
             excerpt(*word) + ", as in a row of totals or units" +
             advice("Remove that row, or give ") + option("nulls") + " or " + option("types"));
    }
    if (survey_.doubtful_quotes.count > 0)
      note("a quote at line " + std::to_string(survey_.doubtful_quotes.first) +
           " takes in the lines after it" + advice("If quotes are plain text here, give ") +
           option("quote", "none"));
    if (survey_.has_backslashed_quote)
      note("a backslash before a quote was kept" + advice("If it is an escape, give ") +
           option("escape", "\\"));
    if (survey_.bad_rows.count == 0) return;
    for_each_block([&](const TextBlock& block, const PaddedText& text) {
      for (const CsvRows rows(rules_, block, text); const auto& [line, row] : rows.bad_rows)
        options.bad_rows({options.file, line, row});
    });
    note(std::to_string(survey_.bad_rows.count) +
         (survey_.bad_rows.count > 1 ? " bad rows were" : " bad row was") + " set aside");
  }

  void require_type(const Column& column, const arrow::Array& values) const {
    if (column.is_certain) return;
    TypeGuess guess = survey_.guesses[column.place];
    const TypePtr before = guess.plain_type();
    guess.observe(static_cast<const arrow::StringArray&>(values));
    if (!before->Equals(guess.plain_type())) throw unlike_survey();
  }

  ArrayPtr values_of(const Column& column, const CsvRows& rows) const {
    const TextColumnType& text = column.text;
    if (!text.spelling || text.spelling->decimal_mark != ',') {
      if (ArrayPtr numbers = rows.plain_numbers(column.place, text.type)) return numbers;
    }
    const ArrayPtr strings = rows.strings(column.place);
    require_type(column, *strings);
    return with_error_context("column " + column_name(rules_.dialect.names[column.place]),
                              [&] { return text.parse(strings); });
  }

  BatchPtr parse(const TextBlock& block, const PaddedText& text,
                 const ColumnList& columns) const override {
    // The user should hear of these.
    if (is_sampled_ && !survey_.has_backslashed_quote && has_backslashed_quote(text))
      throw unlike_survey();
    const CsvRows rows(rules_, block, text);
    if (is_sampled_ && (rows.doubtful_quote || !rows.empty_rows.empty())) throw unlike_survey();
    arrow::FieldVector fields;
    arrow::ArrayVector arrays;
    for (const int column : columns) {
      fields.push_back(field_of(columns_[column]));
      arrays.push_back(values_of(columns_[column], rows));
    }
    return arrow::RecordBatch::Make(arrow::schema(std::move(fields)), rows.size(),
                                    std::move(arrays));
  }

  char usual_delimiter_;
  CsvRules rules_;
  CsvSurvey survey_;
  std::vector<Column> columns_;
};

}  // namespace

std::unique_ptr<FileReader> csv_reader(FilePtr file, char usual_delimiter,
                                       const TextOptions& options) {
  return std::make_unique<CsvReader>(std::move(file), usual_delimiter, options);
}

}  // namespace tenon::detail
