#include <map>
#include <tao/pegtl/contrib/parse_tree.hpp>

#include "host/base/names.hpp"
#include "host/sql/parser/grammar.hpp"
#include "host/sql/parser/large_stack.hpp"

namespace tenon::detail::sql {
namespace {

/// A doubled mark stands for one.
std::string unquoted(std::string_view text) {
  const char mark = text.front();
  if (mark != '\'' && mark != '"' && mark != '`') return std::string(text);
  std::string value;
  for (std::size_t i = 1; i + 1 < text.size(); i += text[i] == mark ? 2 : 1) value += text[i];
  return value;
}

struct Parsed {
  Syntax syntax;
  int height = 0;  ///< in operations
};

/// Precedence climbing, over one chain.
class Climber {
 public:
  explicit Climber(std::vector<Parsed> chain) : chain_(std::move(chain)) {}

  /// Of operators that bind more tightly than `floor`.
  Parsed expression(int floor) {
    if (++depth_ > most_depth + 1) refuse_depth(chain_[next_].syntax.text);
    Parsed left = operand();
    while (next_ < chain_.size() && strength() > floor) left = extended(std::move(left));
    --depth_;
    return left;
  }

 private:
  enum Strength : std::uint8_t {
    either = 1,
    both,
    negation,
    comparison,
    joining,
    sum,
    product,
    casting
  };

  /// Of the operator that comes next.
  int strength() const {
    const std::string& symbol = chain_[next_].syntax.value;
    if (chain_[next_].syntax.says("::")) return casting;
    if (symbol == "or") return either;
    if (symbol == "and") return both;
    if (symbol == "||") return joining;
    if (symbol == "+" || symbol == "-") return sum;
    return symbol == "*" || symbol == "/" || symbol == "%" ? product : comparison;
  }

  static Parsed applied(std::string name, std::string_view text, Parsed first) {
    Parsed result{{Tag::operation, text, std::move(name)}};
    add(result, std::move(first));
    return result;
  }

  static void add(Parsed& operation, Parsed operand) {
    const std::string_view own = operation.syntax.text;
    const std::string_view added = operand.syntax.text;
    operation.syntax.text = {std::min(own.begin(), added.begin()),
                             std::max(own.end(), added.end())};
    operation.height = std::max(operation.height, operand.height + 1);
    if (operation.height > most_depth) refuse_depth(operation.syntax.text);
    operation.syntax.parts.push_back(std::move(operand.syntax));
  }

  Parsed operand() {
    Parsed first = std::move(chain_[next_++]);
    if (first.syntax.tag != Tag::keyword) return first;
    const std::string& symbol = first.syntax.value;
    return applied(symbol, first.syntax.text, expression(symbol == "not" ? negation : product));
  }

  static std::string suffix_name(const Syntax& suffix) {
    return suffix.says("in") ? "in" : "is " + suffix.parts.back().value;
  }

  Parsed extended(Parsed left) {
    const int own = strength();
    Parsed sign = std::move(chain_[next_++]);
    const std::string& symbol = sign.syntax.value;
    const bool negated = symbol == "not" || sign.syntax.says("not");
    // AND and OR take any number of operands, so that a long list of them is not deep.
    const bool goes_on =
        own <= both && left.syntax.tag == Tag::operation && left.syntax.value == symbol;
    const std::string name = sign.syntax.tag == Tag::suffix ? suffix_name(sign.syntax)
                             : negated                      ? chain_[next_++].syntax.value
                                                            : symbol;
    Parsed result = goes_on ? std::move(left) : applied(name, sign.syntax.text, std::move(left));
    for (Syntax& listed : sign.syntax.parts) {
      if (listed.tag != Tag::keyword) add(result, {std::move(listed), sign.height});
    }
    if (sign.syntax.tag != Tag::suffix) add(result, expression(own));
    if (own == casting) result.syntax.tag = Tag::cast;
    if (name.ends_with("like") && next_ < chain_.size() && chain_[next_].syntax.value == "escape") {
      ++next_;
      add(result, expression(own));
    }
    if (name == "escape") refuse(sign.syntax.text, "ESCAPE follows only the pattern of a LIKE");
    if (name == "between") {
      if (next_ == chain_.size() || strength() != both)
        refuse(sign.syntax.text, "BETWEEN needs its AND");
      ++next_;
      add(result, expression(own));
    }
    const std::string_view text = result.syntax.text;
    return negated ? applied("not", text, std::move(result)) : std::move(result);
  }

  std::vector<Parsed> chain_;
  std::size_t next_ = 0;
  int depth_ = 0;
};

/// What PEGTL's parse tree is made of. A node is finished as soon as its rule has matched.
struct TreeNode {
  const char* begin = nullptr;
  std::vector<std::unique_ptr<TreeNode>> children;
  Parsed parsed{{Tag::script, {}}};

  template <class Rule>
  void start(const grammar::Script& in) {
    begin = in.current();
  }
  template <class Rule>
  void success(const grammar::Script& in) {
    finish(Rule::tag, grammar::past_space({begin, in.current()}));
  }
  template <class Rule>
  void failure(const grammar::Script& /*in*/) {}
  void emplace_back(std::unique_ptr<TreeNode> child) { children.push_back(std::move(child)); }

  void finish(Tag tag, std::string_view text) {
    std::vector<Parsed> parts;
    for (const auto& child : std::exchange(children, {})) parts.push_back(std::move(child->parsed));
    if (tag == Tag::chain) {
      parsed = Climber(std::move(parts)).expression(0);
      if (parsed.syntax.tag == Tag::operation) parsed.syntax.text = text;  // with its brackets
      return;
    }
    // Brackets around one value make no row.
    if (tag == Tag::tuple && parts.size() == 1) {
      parsed = std::move(parts[0]);
      return;
    }
    parsed = {{tag, text}};
    if (tag <= Tag::number)
      parsed.syntax.value = tag == Tag::keyword ? lower_case(text) : unquoted(text);
    if (tag == Tag::operation) parsed.syntax.value = std::exchange(parts, {})[0].syntax.value;
    const bool is_one_select = tag == Tag::query && std::ranges::none_of(parts, [](auto& part) {
                                 return part.syntax.tag == Tag::set_operation;
                               });
    for (Parsed& part : parts) {
      parsed.height = std::max(parsed.height, part.height);
      if (is_one_select && part.syntax.tag == Tag::select) {
        std::ranges::move(part.syntax.parts, std::back_inserter(parsed.syntax.parts));
      } else {
        parsed.syntax.parts.push_back(std::move(part.syntax));
      }
    }
  }
};

template <class Rule>
    struct IsTagged : std::bool_constant < requires {
  Rule::tag;
}>{};

std::string in_capitals(std::string_view word) {
  std::string shown(word);
  std::ranges::transform(shown, shown.begin(), [](unsigned char c) { return std::toupper(c); });
  return shown;
}

/// " Did you mean ...?" of a word and the keywords that were wanted.
std::string near_keyword(const grammar::Script& in, std::string_view word) {
  std::vector<std::string> keywords;
  for (const std::string_view what : in.wanted) {
    if (!what.starts_with("a ")) keywords.push_back(in_capitals(what));
  }
  return word.size() > 3 && !grammar::is_reserved(word) ? suggestion(keywords, word) : "";
}

/// What was wanted, if that is short to say.
std::string expectation(const grammar::Script& in) {
  std::string listed;
  for (const std::string_view what : in.wanted) {
    listed.append(listed.empty() ? "" : " or ");
    listed.append(what.starts_with("a ") ? std::string(what) : quote(in_capitals(what)));
  }
  return in.wanted.size() <= 5 ? " Expected " + listed + "." : "";
}

[[noreturn]] void refuse_syntax(const grammar::Script& in) {
  using namespace grammar;
  const std::string_view rest(in.furthest, in.end());
  if (rest.empty()) refuse(rest, "the text ends too soon." + expectation(in));
  const std::string_view found = rest.substr(
      0, length_of<sor<Word, Numeral, Quoted<'\''>, Quoted<'"'>, Quoted<'`'>, Operator>>(rest));
  if (found == "'" || found == "\"" || found == "`") refuse(rest, "this quote is never closed");
  if (rest.starts_with("/*")) refuse(rest, "this comment is never closed");
  if (lower_case(in.latest) == "distinct" && lower_case(found) == "on")
    refuse(in.latest, "this SQL has no DISTINCT ON. QUALIFY with row_number() does that");
  for (const std::string_view word : {found, in.latest}) refuse_if_left_out(word);
  // A misspelt keyword may have passed for an alias.
  for (const std::string_view word : {found, in.latest}) {
    if (const std::string near = near_keyword(in, word); !near.empty())
      refuse(word, quote(word) + " cannot stand here." + near);
  }
  const bool may_be_name = in.wanted.contains("a name") && is_reserved(found);
  refuse(rest, quote(found.substr(0, 40)) + " cannot stand here." +
                   (may_be_name ? " As a name, it goes in \"quotes\"." : expectation(in)));
}

template <class Rule>
Syntax parse_as(std::string_view text) {
  grammar::Script in(text);
  const auto root = tao::pegtl::parse_tree::parse<Rule, TreeNode, IsTagged>(in);
  if (!root) refuse_syntax(in);
  root->finish(Tag::script, text);
  return std::move(root->parsed.syntax);
}

}  // namespace

void refuse_if_left_out(std::string_view word) {
  static const std::map<std::string, std::string> features = [] {
    std::map<std::string, std::string> all = {{"[", "lists"},
                                              {"{", "structs"},
                                              {"list", "lists"},
                                              {"array", "lists"},
                                              {"array_agg", "lists"},
                                              {"list_value", "lists"},
                                              {"struct", "structs"},
                                              {"struct_pack", "structs"},
                                              {"sets", "GROUPING SETS"},
                                              {"recursive", "WITH RECURSIVE"},
                                              {"similar", "SIMILAR TO"},
                                              {"positional", "POSITIONAL JOIN"},
                                              {"groups", "GROUPS frames"},
                                              {"within", "WITHIN GROUP"},
                                              {"ignore", "IGNORE NULLS"}};
    for (const char* own : {"alter",    "collate", "copy",    "cube",   "delete",     "describe",
                            "drop",     "exclude", "fetch",   "glob",   "grouping",   "merge",
                            "pivot",    "pragma",  "rollup",  "sample", "string_agg", "tablesample",
                            "try_cast", "unnest",  "unpivot", "update", "view"})
      all[own] = in_capitals(own);
    return all;
  }();
  if (const auto found = features.find(lower_case(word)); found != features.end())
    refuse(word, "this SQL has no " + found->second);
}

Syntax parse(std::string_view text, Form form) {
  constexpr std::array parsers = {parse_as<grammar::Statements>, parse_as<grammar::LoneCondition>,
                                  parse_as<grammar::LoneItems>};
  return on_large_stack([&] { return parsers.at(static_cast<std::size_t>(form))(text); });
}

}  // namespace tenon::detail::sql
