// Places and lengths count characters, from 1.
#include <arrow/compute/api_scalar.h>

#include "host/ops/functions/by_row.hpp"
#include "host/ops/functions/similarity.hpp"

namespace tenon::detail::expr {
namespace {

namespace cp = arrow::compute;
using Name = const std::string&;
using Piece = std::string_view;

/// Beyond every text's length, and safe to add up.
std::int64_t bounded(std::int64_t count) { return std::clamp(count, -(1L << 40), 1L << 40); }

/// The characters [first, end), from 0.
Piece characters_in(Piece text, std::int64_t first, std::int64_t end) {
  first = std::max<std::int64_t>(first, 0);
  const std::size_t start = past_characters(text, 0, first);
  return text.substr(start, past_characters(text, start, end - first) - start);
}

/// A negative start counts from the end, and a negative length goes back from the start.
Piece substring_of(Piece text, std::int64_t start, std::int64_t length) {
  const std::int64_t first =
      start < 0 ? character_count(text) + bounded(start) : bounded(start) - 1;
  const std::int64_t other = first + bounded(length);
  return characters_in(text, std::min(first, other), std::max(first, other));
}

Piece left_of(Piece text, std::int64_t count) {
  return characters_in(text, 0, count < 0 ? character_count(text) + count : count);
}

Piece right_of(Piece text, std::int64_t count) {
  return characters_in(text, count < 0 ? -bounded(count) : character_count(text) - count, 1L << 41);
}

std::string repeated_to(Piece text, std::int64_t characters) {
  if (characters > 1 << 24) throw Error(ErrorKind::limit, "the text would pass 2^24 characters");
  if (characters > 0 && text.empty()) throw Error(ErrorKind::bad_data, "the padding is empty");
  std::string all;
  for (const std::int64_t each = character_count(text); characters > 0; characters -= each + !each)
    all += left_of(text, characters);
  return all;
}

Expr padded(Name name, Exprs given) {
  given.resize(3, string_literal(" "));
  return by_row<std::string, Piece, std::int64_t, Piece>(
      name, given, [at_start = name == "lpad"](Piece text, std::int64_t length, Piece fill) {
        const std::string kept(characters_in(text, 0, bounded(length)));
        const std::string padding = repeated_to(fill, bounded(length) - character_count(kept));
        return at_start ? padding + kept : kept + padding;
      });
}

std::string replaced_in(Piece text, Piece old, Piece fresh) {
  std::string result;
  for (std::size_t place = 0; !old.empty() && (place = text.find(old)) != Piece::npos;) {
    result.append(text.substr(0, place)).append(fresh);
    text.remove_prefix(place + old.size());
  }
  return result.append(text);
}

/// A negative number counts from the end.
Piece split_part(Piece text, Piece separator, std::int64_t number) {
  if (separator.empty()) return number == 0 ? "" : substring_of(text, number, 1);
  std::vector<Piece> parts;
  for (std::size_t place = 0; (place = text.find(separator)) != Piece::npos;) {
    parts.push_back(text.substr(0, place));
    text.remove_prefix(place + separator.size());
  }
  parts.push_back(text);
  const std::int64_t place = number < 0 ? std::ssize(parts) + number : number - 1;
  return place >= 0 && place < std::ssize(parts) ? parts[place] : "";
}

std::int64_t place_in(Piece text, Piece sought) {
  const std::size_t place = text.find(sought);
  return place == Piece::npos ? 0 : 1 + character_count(text.substr(0, place));
}

Function of_text(const char* function, const TypePtr& type = nullptr) {
  return {1, 1, [=](Name name, const Exprs& given) {
            const Expr value = call(name, {text_operand(name, given[0])}, computing(function));
            return type ? converted(value, type) : value;
          }};
}

template <class Result, class... Arguments>
Function of_row(Result (*each)(Arguments...)) {
  using Kept = std::conditional_t<std::is_same_v<Result, Piece>, std::string, Result>;
  return {sizeof...(Arguments), sizeof...(Arguments), [each](Name name, const Exprs& given) {
            return by_row<Kept, Arguments...>(name, given, each);
          }};
}

Expr trimmed_text(Name name, Exprs given) {
  given.resize(2, string_literal(" "));
  return call(name, {text_operand(name, given[0]), given[1]},
              [trim = computing("utf8_" + name, cp::TrimOptions(text_constant(name, given[1])))](
                  const Values& values) { return trim({values[0]}); });
}

/// The pattern and what follows it are constants. The last may have the options i and g.
Expr by_regexp(Name name, Exprs given) {
  const bool replaces = name == "regexp_replace";
  given.resize(replaces ? 4 : 3, string_literal(""));
  const std::string flags = text_constant(name, given.back());
  require_call(flags.find_first_not_of(replaces ? "ig" : "i") == std::string::npos,
               name + " does not take the options " + quote(flags));
  std::string pattern = text_constant(name, given[1]);
  if (name == "regexp_full_match") pattern = "^(?:" + pattern + ")$";
  if (flags.find('i') != std::string::npos) pattern.insert(0, "(?i)");
  const Expression::Apply apply =
      replaces ? computing("replace_substring_regex",
                           cp::ReplaceSubstringOptions(pattern, text_constant(name, given[2]),
                                                       flags.find('g') == flags.npos ? 1 : -1))
               : computing("match_substring_regex", cp::MatchSubstringOptions(pattern));
  apply({arrow::Datum("")});  // Arrow compiles the pattern only for a row
  given[0] = text_operand(name, given[0]);
  return call(name, given, [apply](const Values& values) { return apply({values[0]}); });
}

Expr separated(Name name, const Exprs& given) {
  Exprs pieces;
  for (const Expr& one : std::span(given).subspan(1))
    pieces.push_back(operation("||", {given[0], one}));
  const Expr skipped = function("length", {text_operand(name, given[0])});
  return function("substring",
                  {function("concat", pieces), arithmetic("+", skipped, integer_literal(1))});
}

}  // namespace

FunctionTable text_functions() {
  const Function substring = {2, 3, [](Name name, Exprs given) {
                                given.resize(3, integer_literal(1L << 40));
                                return of_row(substring_of).make(name, given);
                              }};
  const auto repeat = [](Piece text, std::int64_t times) {
    return repeated_to(text, character_count(text) * std::clamp(times, 0L, 1L << 25));
  };
  return {
      {"char_length", of_text("utf8_length", arrow::int64())},
      {"concat",
       {1, Function::any_number,
        [](Name name, const Exprs& given) { return concatenated(name, given, true); }}},
      {"concat_ws", {2, Function::any_number, separated}},
      {"contains", of_row(+[](Piece text, Piece part) { return text.find(part) != Piece::npos; })},
      {"ends_with", of_row(+[](Piece text, Piece end) { return text.ends_with(end); })},
      {"instr", of_row(place_in)},
      {"jaro_similarity", of_row(jaro)},
      {"jaro_winkler_similarity", of_row(jaro_winkler)},
      {"left", of_row(left_of)},
      {"length", of_text("utf8_length", arrow::int64())},
      {"levenshtein", of_row(levenshtein)},
      {"lower", of_text("utf8_lower")},
      {"lpad", {2, 3, padded}},
      {"ltrim", {1, 2, trimmed_text}},
      {"position", of_row(+[](Piece sought, Piece text) { return place_in(text, sought); })},
      {"regexp_full_match", {2, 3, by_regexp}},
      {"regexp_matches", {2, 3, by_regexp}},
      {"regexp_replace", {3, 4, by_regexp}},
      {"repeat", of_row(+repeat)},
      {"replace", of_row(replaced_in)},
      {"reverse", of_text("utf8_reverse")},
      {"right", of_row(right_of)},
      {"rpad", {2, 3, padded}},
      {"rtrim", {1, 2, trimmed_text}},
      {"split_part", of_row(split_part)},
      {"starts_with", of_row(+[](Piece text, Piece start) { return text.starts_with(start); })},
      {"strlen", of_text("binary_length", arrow::int64())},
      {"strpos", of_row(place_in)},
      {"substr", substring},
      {"substring", substring},
      {"trim", {1, 2, trimmed_text}},
      {"upper", of_text("utf8_upper")}};
}

}  // namespace tenon::detail::expr
