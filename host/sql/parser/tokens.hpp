// The grammar's terminals, as PEGTL rules. Each skips the space before it, and one that fails says
// what it wanted: the furthest failure is the syntax error.
#pragma once

#include <algorithm>
#include <set>
#include <tao/pegtl.hpp>

#include "host/ops/expr/functions.hpp"
#include "host/sql/parser/syntax.hpp"

namespace tenon::detail::sql::grammar {

using namespace tao::pegtl;

struct Script : memory_input<tracking_mode::lazy> {
  explicit Script(std::string_view text)
      : memory_input(text.data(), text.size(), ""),
        furthest(text.data()),
        latest(text.substr(0, 0)) {}

  const char* furthest;
  std::set<std::string_view> wanted;  ///< there
  std::string_view latest;            ///< the furthest token that matched
  int depth = 0;
};

template <std::size_t Size>
struct Spelling {
  constexpr Spelling(const char (&text)[Size]) { std::copy_n(text, Size, letters); }  // NOLINT
  constexpr operator std::string_view() const { return {letters, Size - 1}; }
  char letters[Size]{};  // NOLINT(modernize-avoid-c-arrays)
};

struct Space
    : star<sor<space, seq<two<'-'>, until<eolf>>, seq<string<'/', '*'>, until<string<'*', '/'>>>>> {
};
struct Letter : sor<identifier_first, range<'\x80', '\xFF'>> {};
struct Word : seq<Letter, star<sor<Letter, digit>>> {};
template <char Mark>
struct Quoted : seq<one<Mark>, star<sor<two<Mark>, not_one<Mark>>>, one<Mark>> {};
struct Digits : plus<digit> {};
struct Numeral : seq<sor<seq<Digits, opt<one<'.'>, star<digit>>>, seq<one<'.'>, Digits>>,
                     opt<one<'e', 'E'>, opt<one<'+', '-'>>, Digits>, not_at<Letter>> {};
struct Operator : sor<string<'<', '='>, string<'>', '='>, string<'<', '>'>, string<'!', '='>,
                      two<'|'>, two<'='>, two<':'>, any> {};

/// The length of what `Rule` matches at the start of `text`; 0 if it does not.
template <class Rule>
std::size_t length_of(std::string_view text) {
  memory_input<tracking_mode::lazy> in(text.data(), text.size(), "");
  return tao::pegtl::parse<Rule>(in) ? in.current() - text.data() : 0;
}

inline std::string_view past_space(std::string_view text) {
  return text.substr(length_of<Space>(text));
}

inline std::string word_at(std::string_view text) {
  return lower_case(text.substr(0, length_of<Word>(text)));
}

/// Whether `text` starts with a word that is no name unless it is quoted, or follows a dot or AS.
inline bool is_reserved(std::string_view text) {
  static const std::set<std::string> always = {
      "and",      "anti",  "as",        "asof",   "between", "case",  "cast",  "cross",
      "distinct", "else",  "end",       "except", "false",   "from",  "full",  "having",
      "in",       "inner", "intersect", "is",     "join",    "left",  "like",  "limit",
      "natural",  "not",   "null",      "on",     "or",      "outer", "right", "select",
      "semi",     "then",  "true",      "union",  "using",   "when",  "where", "with"};
  const std::string word = word_at(text);
  const bool starts_clause = (word == "group" || word == "order" || word == "sort") &&
                             word_at(past_space(text.substr(word.size()))) == "by";
  return starts_clause || always.contains(word);
}

/// `Measure` gives the token's length in a text that starts with it, or 0.
template <Spelling What, std::size_t (*Measure)(std::string_view)>
struct Token {
  using rule_t = Token;
  using subs_t = empty_list;

  static bool match(Script& in) {
    const std::string_view rest = past_space({in.current(), in.size()});
    if (const std::size_t length = Measure(rest); length > 0) {
      if (rest.data() >= in.latest.data()) in.latest = rest.substr(0, length);
      in.bump(rest.data() + length - in.current());
      return true;
    }
    if (rest.data() > in.furthest) in.wanted.clear();
    in.furthest = std::max(in.furthest, rest.data());
    if (rest.data() == in.furthest) in.wanted.insert(What);
    return false;
  }
};

template <Spelling Text>
std::size_t spelt_length(std::string_view rest) {
  constexpr std::string_view text = Text;
  const bool is_word = text[0] >= 'a' && text[0] <= 'z';
  if (lower_case(rest.substr(0, text.size())) != text) return 0;
  return (is_word ? length_of<Word>(rest) : length_of<Operator>(rest)) == text.size() ? text.size()
                                                                                      : 0;
}

inline std::size_t any_name_length(std::string_view rest) {
  return length_of<sor<Word, Quoted<'"'>, Quoted<'`'>>>(rest);
}
inline std::size_t name_length(std::string_view rest) {
  return is_reserved(rest) ? 0 : any_name_length(rest);
}
inline std::size_t function_name_length(std::string_view rest) {
  const std::string word = word_at(rest);
  const bool is_call = past_space(rest.substr(word.size())).starts_with('(');
  return is_call && (word == "left" || word == "right") ? word.size() : name_length(rest);
}
inline std::size_t unit_length(std::string_view rest) {
  return expr::time_step(word_at(rest)) ? length_of<Word>(rest) : 0;
}

/// What matches it becomes a node of the tree.
template <Tag Kind, class... Rules>
struct Part : seq<Rules...> {
  static constexpr Tag tag = Kind;
};

/// Keywords or symbols, in a row, that leave no trace.
template <Spelling... Texts>
struct Skip : seq<Token<Texts, spelt_length<Texts>>...> {};
/// One of these keywords or symbols, which is kept.
template <Spelling... Texts>
struct Keep : Part<Tag::keyword, sor<Token<Texts, spelt_length<Texts>>...>> {};

struct Name : Part<Tag::name, Token<"a name", name_length>> {};
struct AnyName : Part<Tag::name, Token<"a name", any_name_length>> {};
struct FunctionName : Part<Tag::name, Token<"a name", function_name_length>> {};
struct Unit : Part<Tag::name, Token<"a unit of time", unit_length>> {};
struct String : Part<Tag::string, Token<"a string", length_of<Quoted<'\''>>>> {};
struct Number : Part<Tag::number, Token<"a number", length_of<Numeral>>> {};

/// Whether a query starts here, just inside a bracket. It looks ahead, since trying a query and
/// then an expression at each level would take exponential time.
struct AtQuery {
  using rule_t = AtQuery;
  using subs_t = empty_list;

  static bool match(Script& in) {
    const std::string_view start = past_space({in.current(), in.size()});
    std::string_view rest = start;
    for (int depth = 0; depth < most_depth && rest.starts_with('('); ++depth)
      rest = past_space(rest.substr(1));
    const std::string word = word_at(rest);
    if (word != "select" && word != "with" &&
        !(word == "values" && past_space(rest.substr(word.size())).starts_with('(')))
      return false;
    if (!start.starts_with('(')) return true;
    const std::string next = word_at(past_brackets(start));
    return next == "union" || next == "intersect" || next == "except" || next == "limit" ||
           (next == "order" && is_reserved(past_brackets(start)));
  }

  static std::string_view past_brackets(std::string_view rest) {
    int depth = 0;
    do {
      depth += rest[0] == '(' ? 1 : rest[0] == ')' ? -1 : 0;
      rest = past_space(
          rest.substr(length_of<sor<Word, Quoted<'\''>, Quoted<'"'>, Quoted<'`'>, any>>(rest)));
    } while (depth > 0 && !rest.empty());
    return rest;
  }
};

/// Every way in which the grammar recurses passes through here.
template <class Rule>
struct Nested {
  using rule_t = Nested;
  using subs_t = type_list<Rule>;

  template <apply_mode Apply, rewind_mode Rewind, template <class...> class Action,
            template <class...> class Control, class... States>
  static bool match(Script& in, States&&... states) {
    if (++in.depth > most_depth) refuse_depth({in.current(), in.size()});
    const bool matched =
        Control<Rule>::template match<Apply, Rewind, Action, Control>(in, states...);
    --in.depth;
    return matched;
  }
};

}  // namespace tenon::detail::sql::grammar
