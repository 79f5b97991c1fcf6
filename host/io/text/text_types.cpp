#include "host/io/text/text_types.hpp"

#include <arrow/builder.h>
#include <arrow/util/value_parsing.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>

#include "host/base/memory.hpp"
#include "host/base/names.hpp"
#include "host/column/text.hpp"
#include "host/column/type_family.hpp"

namespace tenon::detail {
namespace {

/// What a value shows of its column. One value may show several.
enum Trait : unsigned {
  missing = 1U << 0,
  boolean = 1U << 1,
  integer = 1U << 2,
  negative = 1U << 3,
  past_double = 1U << 4,
  past_int64 = 1U << 5,
  real = 1U << 6,
  not_finite = 1U << 7,
  date = 1U << 8,
  local_time = 1U << 9,
  zoned_time = 1U << 10,
  nanoseconds = 1U << 11,
  past_nanoseconds = 1U << 12,
  text = 1U << 13,
  respelt = 1U << 14,
};

bool is_any(std::string_view value, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, value) != words.end();
}

bool is_missing(std::string_view value) {
  return is_any(value, {"", "NA", "NULL", "N/A", "n/a", "#N/A"});
}

template <class Number>
bool parses(std::string_view value, Number& number) {
  const auto [end, error] = std::from_chars(value.begin(), value.end(), number);
  return error == std::errc{} && end == value.end();
}

/// A double round-trips through 17 digits, so text with more says something that it cannot hold.
bool has_too_many_digits(std::string_view number) {
  constexpr std::size_t most = std::numeric_limits<double>::max_digits10;
  const auto* const lead = std::ranges::find_if(number, [](char c) { return c > '0'; });
  if (std::cmp_less_equal(number.end() - lead, most)) return false;
  number = number.substr(0, number.find_first_of("eE"));
  const std::size_t first = number.find_first_of("123456789");
  if (first == std::string_view::npos) return false;
  number = number.substr(first, number.find_last_of("123456789") + 1 - first);
  return std::cmp_greater(std::ranges::count_if(number, is_digit), most);
}

unsigned number_traits(std::string_view value) {
  const bool minus = value.starts_with('-');
  const std::string_view digits = value.substr(minus ? 1 : 0);
  if (digits.empty() || !(is_digit(digits[0]) || digits[0] == '.'))
    return is_any(digits, {"NaN", "nan", "Infinity", "inf", "Inf"}) ? not_finite : 0U;
  if (digits.size() > 1 && digits[0] == '0' && is_digit(digits[1])) return 0;
  if (std::ranges::all_of(digits, is_digit)) {
    constexpr std::uint64_t sign_bit = std::uint64_t{1} << 63;
    std::uint64_t size = 0;
    if (!parses(digits, size) || (minus && size > sign_bit)) return 0;
    return integer | (minus ? negative : 0U) | (size > sign_bit >> 10 ? past_double : 0U) |
           (!minus && size >= sign_bit ? past_int64 : 0U);
  }
  double number = 0;
  if (!parses(value, number) || has_too_many_digits(digits)) return 0;
  const bool spelt_out = digits.find_first_of("eE") == std::string_view::npos;
  return real | (spelt_out && std::abs(number) >= 0x1p53 ? past_double : 0U);
}

unsigned time_traits(std::string_view value) {
  std::int64_t ticks = 0;
  bool zoned = false;
  const auto parses_as = [&](arrow::TimeUnit::type unit) {
    return arrow::internal::ParseTimestampISO8601(value.data(), value.size(), unit, &ticks, &zoned);
  };
  const bool far = value < "1678" || value >= "2262";
  const bool coarse = parses_as(arrow::TimeUnit::MICRO);
  if (!coarse && (far || !parses_as(arrow::TimeUnit::NANO))) return 0;
  const unsigned kind = value.size() == std::size("YYYY-MM-DD") - 1 ? date
                        : zoned                                     ? zoned_time
                                                                    : local_time;
  return kind | (coarse ? 0U : nanoseconds) | (far ? past_nanoseconds : 0U);
}

unsigned traits_of(std::string_view value) {
  if (const unsigned number = number_traits(value)) return number;
  if (is_missing(value)) return missing;
  if (is_any(value, {"true", "false", "True", "False", "TRUE", "FALSE"})) return boolean;
  const unsigned time = time_traits(value);
  return time ? time : text;
}

/// The null type while there has been no value.
TypePtr type_with(unsigned seen) {
  const auto only = [&](unsigned needed, unsigned allowed) {
    return (seen & needed) != 0 && (seen & ~(needed | allowed | missing | respelt)) == 0;
  };
  if (seen == 0) return arrow::null();
  if (only(boolean, 0)) return arrow::boolean();
  if (only(integer, negative | past_double)) return arrow::int64();
  if (only(integer, past_double | past_int64)) return arrow::uint64();
  if (only(integer | real, negative | not_finite)) return arrow::float64();
  if (only(date, past_nanoseconds)) return arrow::date32();
  const bool fine = (seen & nanoseconds) != 0;
  const auto unit = fine ? arrow::TimeUnit::NANO : arrow::TimeUnit::MICRO;
  const unsigned span = fine ? nanoseconds : past_nanoseconds;
  if (only(local_time, date | span)) return arrow::timestamp(unit);
  if (only(zoned_time, span)) return arrow::timestamp(unit, "UTC");
  return arrow::utf8();
}

ArrayPtr respelt_values(const arrow::StringArray& values, const Spelling& spelling) {
  arrow::StringBuilder plain;
  std::string scratch;
  for (const auto value : values)
    check(value ? plain.Append(respell(*value, spelling, scratch)) : plain.AppendNull());
  return unwrap(plain.Finish());
}

ArrayPtr clock_times(const arrow::StringArray& values) {
  arrow::Time64Builder times(arrow::time64(arrow::TimeUnit::NANO), arrow::default_memory_pool());
  for (const auto value : values) {
    const std::optional<std::int64_t> time = value ? clock_time(*value) : std::nullopt;
    if (value && !time) throw Error(ErrorKind::bad_data, quote(*value) + " is no time of day");
    check(times.AppendOrNull(time));
  }
  return unwrap(times.Finish());
}

bool have_no_zone(const arrow::StringArray& times) {
  std::int64_t first = 0;
  while (first < times.length() && times.IsNull(first)) ++first;
  return first < times.length() && (time_traits(times.GetView(first)) & (date | local_time)) != 0;
}

ArrayPtr parse_plain(const ArrayPtr& values, const TypePtr& type) {
  const auto& strings = static_cast<const arrow::StringArray&>(*values);
  const Vector<std::uint8_t> valid(
      arrow::bit_util::BytesForBits(values->offset() + values->length()));
  std::ranges::fill(valid, 0);
  for (std::int64_t row = 0; row < values->length(); ++row) {
    arrow::bit_util::SetBitTo(valid.data(), values->offset() + row,
                              strings.IsValid(row) && !is_missing(strings.GetView(row)));
  }
  const auto present = values->data()->Copy();
  present->buffers[0] = valid.buffer();
  present->null_count = arrow::kUnknownNullCount;
  const arrow::StringArray known(present);
  const Family family = family_of(type);
  if (family == Family::time) return cast(clock_times(known), type);
  if (family == Family::zoned_timestamp && have_no_zone(known)) {
    const auto unit = static_cast<const arrow::TimestampType&>(*type).unit();
    return cast(cast(arrow::MakeArray(present), arrow::timestamp(unit)), type);
  }
  return cast(arrow::MakeArray(present), type);
}

}  // namespace

bool read_real(std::string_view text, double& number) {
  return number_traits(text) == real && parses(text, number);
}

ColumnTypes types_among(const std::vector<std::string>& names, const ColumnTypes& types) {
  ColumnTypes named;
  for (const auto& [name, type] : types) {
    const std::vector<int> columns = columns_named(names, name);
    if (columns.empty() || (columns.size() > 1 && names[columns[0]] != name)) continue;
    require_call(type != nullptr, "the type for column " + column_name(name) + " is null");
    if (names[columns[0]] == name || !types.contains(names[columns[0]]))
      named[names[columns[0]]] = type;
  }
  return named;
}

ArrayPtr TextColumnType::parse(const ArrayPtr& values) const {
  if (family_of(type) == Family::bytes) return cast(values, type);
  if (type->id() == arrow::Type::NA) return std::make_shared<arrow::NullArray>(values->length());
  return parse_plain(
      spelling ? respelt_values(arrow::StringArray(values->data()), *spelling) : values, type);
}

bool TextColumnType::fits(const ArrayPtr& values, const TypePtr& other) const try {
  const ArrayPtr parsed = TextColumnType{other, spelling}.parse(values);
  if (family_of(other) == Family::time) return is_text(type->id());
  // Only the user can say that a time with no zone is UTC.
  if (family_of(other) == Family::zoned_timestamp && !is_text(type->id()))
    return family_of(type) == Family::zoned_timestamp && cast(parse(values), other)->Equals(parsed);
  // What was guessed to be text has digits to lose, as 007 has.
  if (is_text(type->id())) return to_text(parsed)->Equals(cast(values, arrow::large_utf8()));
  return cast(parsed, type)->ApproxEquals(parse(values));
} catch (const Error&) {
  return false;
}

TypeGuess::TypeGuess(const ReadOptions& options, bool either_mark) {
  for (const int i : {0, 1}) {
    spellings_[i] = {options.decimal_mark.value_or(either_mark ? ".,"[i] : '\0'),
                     options.date_order.value_or(i ? DateOrder::day_first : DateOrder::month_first),
                     options.date_order.has_value()};
  }
}

void TypeGuess::observe(std::string_view value) {
  if (const unsigned plain = traits_of(value);
      !(plain & text) && !(plain & real && spellings_[1].decimal_mark == ',')) {
    for (unsigned& seen : seen_) seen |= plain;
    plain_values_ += (plain & (missing | boolean)) == 0;
    return;
  }
  std::array<std::string, 2> scratch;
  const std::array forms = {respell(value, spellings_[0], scratch[0]),
                            respell(value, spellings_[1], scratch[1])};
  const std::array traits = {traits_of(forms[0]), traits_of(forms[1])};
  for (const int i : {0, 1}) seen_[i] |= traits[i] | (forms[i] == value ? 0U : respelt);
  if (ambiguous_example_.empty() && forms[0] != forms[1]) ambiguous_example_ = value;
  if (traits[0] & traits[1] & text) return observe_text(trimmed(value));
  ++plain_values_;
}

void TypeGuess::observe_text(std::string_view value) {
  std::array<std::string, 2> scratch;
  const std::string_view amount = without_currency(value, scratch[0]);
  const auto is_number = [&](char mark) {
    return (number_traits(respell(amount, {mark}, scratch[1])) & (integer | real)) != 0;
  };
  std::string& example = amount == value ? marked_example_ : money_example_;
  if (!is_number('.') && !is_number(',')) {
    if (words_++ == 0) first_word_ = value;
  } else if (example.empty()) {
    example = value;
  }
}

void TypeGuess::observe(const arrow::StringArray& values) {
  for (std::int64_t row = 0; row < values.length() && !is_final(); ++row) {
    if (values.IsValid(row)) observe(values.GetView(row));
  }
}

void TypeGuess::add(const TypeGuess& other) {
  for (const int i : {0, 1}) seen_[i] |= other.seen_[i];
  if (words_ == 0) first_word_ = other.first_word_;
  words_ += other.words_;
  plain_values_ += other.plain_values_;
  for (const auto example :
       {&TypeGuess::ambiguous_example_, &TypeGuess::marked_example_, &TypeGuess::money_example_}) {
    if ((this->*example).empty()) this->*example = other.*example;
  }
}

std::optional<std::string> TypeGuess::stray_word() const {
  if (words_ == 0 || is_final() || plain_values_ <= 2 * words_) return {};
  return first_word_;
}

bool TypeGuess::saw_missing() const { return (seen_[0] & missing) != 0; }

bool TypeGuess::saw_times() const {
  return ((seen_[0] | seen_[1]) & (date | local_time | zoned_time)) != 0;
}

int TypeGuess::possible() const {
  return !is_text(type_with(seen_[0])->id()) + 2 * !is_text(type_with(seen_[1])->id());
}

TypePtr TypeGuess::plain_type() const {
  if (words_ > 0) return arrow::utf8();
  const bool is_plain = !(seen_[0] & (respelt | text)) && !(possible() & 2 && seen_[1] & respelt);
  return is_plain ? type_with(seen_[0]) : nullptr;
}

Message TypeGuess::unread_numbers(const std::string& name) const {
  if (words_ > 0 || saw_times()) return {};
  const Message subject = "column " + column_name(name) + " has numbers such as ";
  if (!money_example_.empty()) {
    return subject + money_example_ + ", with a currency sign" + advice("Read them with ") +
           option("types") + " and " + option("decimal_mark");
  }
  if (marked_example_.empty() || spellings_[0].decimal_mark) return {};
  return subject + marked_example_ + ", with a thousands mark or a decimal comma" +
         advice("Say which with ") + option("decimal_mark");
}

std::vector<TextColumnType> TypeGuess::settle(const std::vector<TypeGuess>& guesses,
                                              const std::vector<std::string>& names,
                                              const ReadOptions& options) {
  std::array<int, 2> shown = {0, 0};  // by numbers, and by dates
  for (const TypeGuess& guess : guesses) shown[guess.saw_times()] |= guess.possible() % 3;

  const ColumnTypes given_types = types_among(names, options.types);
  std::vector<TextColumnType> types;
  for (const TypeGuess& guess : guesses) {
    const std::string& name = names[types.size()];
    int choice = guess.possible();
    Message ambiguity = guess.unread_numbers(name);
    if (choice == 3 && !guess.ambiguous_example_.empty()) {
      choice = shown[guess.saw_times()] % 3;
      if (choice == 0) {
        ambiguity = "column " + column_name(name) + " has values such as " +
                    guess.ambiguous_example_ + ", which can be read in two ways" +
                    advice("Say which with ") +
                    option(guess.saw_times() ? "date_order" : "decimal_mark");
      }
    }
    Spelling spelling = guess.spellings_[choice == 2];
    if (const auto given = given_types.find(name); given != given_types.end()) {
      spelling.has_currency = !guess.money_example_.empty();
      if (!ambiguity.empty() && family_of(given->second) != Family::bytes &&
          !(spelling.has_currency && options.decimal_mark))
        throw Error(ErrorKind::wrong_call, ambiguity);
      types.push_back({given->second, spelling, false});
    } else if (options.all_text) {
      types.push_back({arrow::utf8(), {}, false});
    } else {
      const unsigned seen = guess.seen_[choice == 2];
      types.push_back({choice ? type_with(seen) : arrow::utf8(),
                       seen & respelt ? std::optional(spelling) : std::nullopt, true, ambiguity});
    }
  }
  return types;
}

}  // namespace tenon::detail
