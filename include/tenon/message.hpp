#pragma once

#include <concepts>
#include <functional>
#include <string>
#include <vector>

namespace tenon {

/// Text for a user, kept in parts, so that a program need not parse it and can spell options its
/// own way.
class Message {
 public:
  enum class Kind {
    text,
    option,    ///< by its C++ name, such as "max_rows" or "count()"
    column,    ///< a column's name
    file,      ///< a path or an address
    position,  ///< where in a text file the fault lies
    advice,    ///< ends the cause. The parts from here on say what to do
  };
  struct Part {
    Kind kind;
    std::string text;
    std::string value = {};  ///< of an option, if one is meant

    bool operator==(const Part&) const = default;
  };
  /// Gives the text of an option.
  using Spelling = std::function<std::string(const Part&)>;

  Message() = default;
  explicit Message(Part part) : parts_{std::move(part)} {}
  template <std::convertible_to<std::string> Text>
  Message(const Text& text) : Message(Part{Kind::text, text}) {}

  const std::vector<Part>& parts() const { return parts_; }
  bool empty() const { return parts_.empty(); }
  bool operator==(const Message&) const = default;

  friend Message operator+(Message first, const Message& second) {
    first.parts_.insert(first.parts_.end(), second.parts_.begin(), second.parts_.end());
    return first;
  }

  /// Leaves out the parts of one kind. With `Kind::advice`, only the cause remains.
  Message without(Kind kind) const {
    Message rest;
    for (const Part& part : parts_) {
      if (part.kind == kind && kind == Kind::advice) break;
      if (part.kind != kind) rest.parts_.push_back(part);
    }
    return rest;
  }

  /// With no `spelling`, options have their C++ names.
  std::string text(const Spelling& spelling = {}) const {
    std::string all;
    for (const Part& part : parts_) {
      switch (part.kind) {
        case Kind::option: all += spelling ? spelling(part) : in_cpp(part); break;
        case Kind::column: all.append("'").append(part.text).append("'"); break;
        case Kind::advice: all.append(". ").append(part.text); break;
        default: all += part.text;
      }
    }
    return all;
  }

 private:
  static std::string in_cpp(const Part& option) {
    if (option.text == "window") return "`before` and `after`";  // C++ has no shorthand for both
    if (option.text == "span") return "`left_span` and `right_span`";
    std::string text = "`" + option.text;
    return text.append(option.value.empty() ? "" : " = ").append(option.value).append("`");
  }

  std::vector<Part> parts_;
};

}  // namespace tenon
