#pragma once

#include "kernels/portable/timeline.hpp"

namespace tenon::kernels {

/// Spreads codes over one or two slots a row, by the top bits of their keys. A key is the code
/// itself, or where codes are sparse and their order is free, a hash that can be undone.
template <class Code>
struct Slots {
  Code miss;  ///< the greatest code. It matches nothing, and has the slot `count` to itself
  bool hashed;
  int shift = 0;
  Row count = 0;

  Slots(Code miss_code, std::uint64_t rows, bool any_order)
      : miss(miss_code), hashed(any_order && miss_code > most_for(rows)) {
    while (last_key() >> shift > most_for(rows)) ++shift;
    count = static_cast<Row>(last_key() >> shift) + 1;
  }

  TENON_HOST_DEVICE Code key_of(Code code) const {
    constexpr auto odd = static_cast<Code>(0xD6E8FEB89E3779B1);
    if (!hashed) return code;
    code = (code ^ miss) * odd;
    return ~((code ^ code >> sizeof(Code) * 4) * odd);
  }
  TENON_HOST_DEVICE Code last_key() const { return hashed ? ~Code{0} : miss; }
  TENON_HOST_DEVICE Row of(Code key) const {
    return key == last_key() ? count : static_cast<Row>(key >> shift);
  }

  /// The same slots, for codes that are keys already.
  Slots for_keys() const {
    Slots plain = *this;
    plain.miss = last_key();
    plain.hashed = false;
    return plain;
  }

 private:
  static Row most_for(std::uint64_t rows) { return lesser<std::uint64_t>(2 * rows + 16, 1U << 30); }
};

}  // namespace tenon::kernels
