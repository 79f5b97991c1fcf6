// Outside memory, a stream's state is entries: keys and values of bytes, in the order of the keys.
// docs/checkpoints.md has their layout.
#pragma once

#include <functional>
#include <optional>

#include "host/base/ordered_bytes.hpp"
#include "kernels/portable/timeline.hpp"

namespace tenon::detail {

/// The least key after all those that start with `prefix`.
inline std::string end_of_prefix(std::string prefix) {
  prefix.erase(prefix.find_last_not_of('\xFF') + 1);
  prefix.back() = static_cast<char>(static_cast<unsigned char>(prefix.back()) + 1);
  return prefix;
}

/// Returns whether to go on.
using VisitEntry = std::function<bool(std::string_view key, std::string_view value)>;

/// Changes to entries, in the order in which they apply.
class Changes {
 public:
  void put(std::string_view key, std::string_view value) { add(key, value); }
  void erase(std::string_view key) { add(key, {}); }
  std::string_view bytes() const { return bytes_; }
  void clear() { bytes_.clear(); }

  /// Calls `visit(key, value)` on what `bytes` gave. An erased key has no value.
  template <class Visit>
  static void for_each(std::string_view bytes, Visit visit) {
    while (!bytes.empty()) {
      const std::string_view key = take_sized(bytes).value();
      visit(key, take_sized(bytes));
    }
  }

 private:
  void add(std::string_view key, std::optional<std::string_view> value) {
    append_sized(bytes_, key);
    append_sized(bytes_, value);
  }

  std::string bytes_;
};

}  // namespace tenon::detail
