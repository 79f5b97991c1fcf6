// Where a function finds its columns and declares its result. A wrong name or type fails here.
#pragma once

#include <string>

#include "tenon/udf/out.hpp"

namespace tenon::udf {

/// A column of an input, or of the key.
class Field {
 public:
  Field(const tenon_host& host, tenon_side side, std::int32_t index)
      : host_(&host), side_(side), index_(index) {}

  std::string name() const { return host_->schemas[side_].fields[index_].name; }
  /// As Arrow spells it, such as "timestamp[us]".
  std::string type() const { return host_->schemas[side_].fields[index_].type; }

  /// Binds it, to be read as `T`.
  template <class T>
  Column<T> as() const {
    return {side_,
            detail::granted(*host_, host_->bind(host_->self, side_, index_, detail::kind_of<T>()))};
  }

 private:
  friend class Setup;
  const tenon_host* host_;
  tenon_side side_;
  std::int32_t index_;
};

class Fields {
 public:
  Fields(const tenon_host& host, tenon_side side) : host_(&host), side_(side) {}

  Field operator[](const std::string& name) const {
    return {*host_, side_, detail::granted(*host_, host_->find(host_->self, side_, name.c_str()))};
  }
  /// The key columns, in the call's order.
  std::size_t keys() const { return host_->schemas[side_].keys; }
  Field key(std::size_t position) const { return at(0, position, keys(), "key"); }
  /// The other columns, in the input's order.
  std::size_t values() const { return host_->schemas[side_].count - keys(); }
  Field value(std::size_t position) const { return at(keys(), position, values(), "non-key"); }

 private:
  Field at(std::size_t first, std::size_t position, std::size_t count,
           const std::string& what) const {
    if (position < count) return {*host_, side_, static_cast<std::int32_t>(first + position)};
    const std::array<std::string, TENON_SIDES> sides = {"the left input", "the right input",
                                                        "the key"};
    throw std::out_of_range(sides[side_] + " needs " + std::to_string(position + 1) + " " + what +
                            " columns, and has " + std::to_string(count));
  }

  const tenon_host* host_;
  tenon_side side_;
};

/// Valid only during `setup`. Every worker's instance must declare the same.
class Setup {
 public:
  Setup(const tenon_host& host, Out* out)
      : left(host, TENON_LEFT),
        right(host, TENON_RIGHT),
        key(host, TENON_KEY),
        host_(host),
        out_(out) {}

  const Fields left;
  const Fields right;
  /// The key of whichever side has rows, under the left's names, in a type that holds both sides'.
  const Fields key;

  std::optional<std::string> attribute(const std::string& name) const {
    const char* value = host_.attribute(host_.self, name.c_str());
    return value ? std::optional<std::string>(value) : std::nullopt;
  }

  /// Declares the next result column: one of any type, copied from the rows that `emit` names.
  void copy(const Field& field) { copy(field.name(), field); }
  void copy(const std::string& name, const Field& field) {
    detail::granted(host_, host_.copy(host_.self, name.c_str(), field.side_, field.index_));
  }

  /// Declares the next result column: one that is computed. With `like`, it has that field's type,
  /// and integers are its ticks.
  template <class T>
  Output<T> add(const std::string& name, const std::optional<Field>& like = {}) {
    static_assert(!std::is_same_v<T, Time>, "add std::int64_t, like a time column");
    const std::int32_t index =
        detail::granted(host_, host_.add(host_.self, name.c_str(), detail::kind_of<T>(),
                                         like ? like->side_ : 0, like ? like->index_ : -1));
    out_->add_column();
    return {index};
  }

 private:
  const tenon_host& host_;
  Out* out_;
};

}  // namespace tenon::udf
