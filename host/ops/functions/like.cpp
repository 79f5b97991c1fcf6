// Arrow makes a regular expression of most patterns, which is several times as slow as searching
// for their parts, and takes no pattern from a column.
#include "host/ops/functions/by_row.hpp"

namespace tenon::detail::expr {
namespace {

class LikePattern {
 public:
  LikePattern(std::string_view pattern, std::string_view escape) {
    if (character_count(escape) > 1)
      throw Error(ErrorKind::bad_data, "ESCAPE takes one character, not " + quote(escape));
    for (std::size_t place = 0; place < pattern.size();) {
      const bool is_escaped = !escape.empty() && pattern.substr(place).starts_with(escape);
      if (is_escaped) place += escape.size();
      if (place == pattern.size())
        throw Error(ErrorKind::bad_data, "a pattern cannot end in its escape character");
      const std::size_t end = past_characters(pattern, place, 1);
      add(pattern.substr(place, end - place), is_escaped);
      place = end;
    }
  }

  /// The first place that suits a middle part is as good as any later one.
  bool matches(std::string_view text) const {
    std::size_t place = parts_.front().end_if_at(text, 0);
    if (parts_.size() == 1) return place == text.size();
    for (std::size_t i = 1; i + 1 < parts_.size() && place != none; ++i)
      place = parts_[i].end_of_first(text, place);
    if (place == none) return false;
    std::size_t start = text.size();
    for (std::int64_t left = parts_.back().characters; left > 0;) {
      if (start == place) return false;
      left -= !continues_character(text[--start]);
    }
    return parts_.back().end_if_at(text, start) == text.size();
  }

 private:
  static constexpr std::size_t none = std::string_view::npos;

  /// What stands between two %: pieces of text with a _ between them.
  struct Part {
    std::vector<std::string> pieces = {""};
    std::int64_t characters = 0;

    std::size_t end_if_at(std::string_view text, std::size_t place) const {
      for (const std::string& piece : pieces) {
        if (&piece != pieces.data()) {
          if (place == text.size()) return none;
          place = past_characters(text, place, 1);
        }
        if (!text.substr(place).starts_with(piece)) return none;
        place += piece.size();
      }
      return place;
    }

    std::size_t end_of_first(std::string_view text, std::size_t place) const {
      for (; (place = text.find(pieces[0], place)) != none; ++place) {
        if (place < text.size() && continues_character(text[place])) continue;
        if (const std::size_t end = end_if_at(text, place); end != none) return end;
      }
      return none;
    }
  };

  void add(std::string_view character, bool is_plain) {
    if (character == "%" && !is_plain) return parts_.resize(parts_.size() + 1);
    ++parts_.back().characters;
    if (character == "_" && !is_plain) {
      parts_.back().pieces.emplace_back();
    } else {
      parts_.back().pieces.back() += character;
    }
  }

  std::vector<Part> parts_ = std::vector<Part>(1);
};

}  // namespace

Expr like(const Exprs& operands, bool ignores_case) {
  using Text = std::string_view;
  Exprs given = operands;
  given.resize(3, string_literal(""));
  for (Expr& operand : given) {
    operand = text_operand("LIKE", operand);
    if (ignores_case) operand = function("lower", {operand});
  }
  const auto is_known = [](const Expr& one) {
    return one->value.is_scalar() && one->value.scalar()->is_valid;
  };
  if (!is_known(given[1]) || !is_known(given[2])) {
    return by_row<bool, Text, Text, Text>("LIKE", given, [](Text text, Text pattern, Text escape) {
      return LikePattern(pattern, escape).matches(text);
    });
  }
  const LikePattern pattern(text_constant("LIKE", given[1]), text_constant("LIKE", given[2]));
  given.resize(operands.size());
  return by_row<bool, Text>("LIKE", given, [pattern](Text text) { return pattern.matches(text); });
}

}  // namespace tenon::detail::expr
