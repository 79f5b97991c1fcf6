// An Avro schema in Arrow's terms.
#pragma once

#include <vector>

#include "host/io/json/json.hpp"

namespace tenon::detail {

struct AvroType {
  enum class Kind : std::uint8_t {
    null,
    boolean,
    integer,
    long_integer,
    single,
    real,
    bytes,
    string,
    fixed,
    enumeration,
    array,
    map,
    record,
    choice
  };

  Kind kind;
  TypePtr arrow;
  /// A record's fields, a union's branches, or the items of an array or map.
  std::vector<std::shared_ptr<const AvroType>> children = {};
  std::int64_t size = 0;  ///< a fixed's bytes, or an enum's symbols
  /// A union of null and one other type is that type; any other is a struct of member0, member1...
  bool is_optional = false;
  std::size_t nodes = 1;
  std::vector<std::string> symbols = {};

  // The rest is for reading values that another schema wrote.
  struct Field {
    std::vector<std::string> names;  ///< its own, and then its aliases
    std::optional<Json> usual;       ///< its default
  };
  std::vector<Field> fields = {};
  std::string name = {};  ///< without its namespace
  std::string usual_symbol = {};

  static std::shared_ptr<const AvroType> parse(std::string_view json);
};

/// Reads Avro's binary form, and fails at damage or at the end of `bytes`.
class AvroBytes {
 public:
  explicit AvroBytes(std::string_view bytes) : rest_(bytes) {}

  std::string_view rest() const { return rest_; }
  std::int64_t number();
  std::string_view take(std::int64_t bytes);
  std::int64_t number_within(std::int64_t least, std::int64_t end);
  std::int32_t integer();
  bool boolean();
  void skip(const AvroType& type);

  /// Calls `item` for each item of an array or map.
  template <class Item>
  void for_items(Item item) {
    for (std::int64_t count = 0; (count = number()) != 0;) {
      if (count < 0) number();  // its size in bytes
      for (; count != 0; count += count < 0 ? 1 : -1) {
        spend();
        item();
      }
    }
  }
  /// Counts an item. Nulls take no bytes, so the bytes alone do not bound their number.
  void spend() {
    if (--items_left_ < 0) fail();
  }
  [[noreturn]] static void fail();

 private:
  std::string_view rest_;
  std::int64_t items_left_ = std::ssize(rest_) + (1 << 20);
};

}  // namespace tenon::detail
