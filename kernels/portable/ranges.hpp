// Every probe row gets a range of build rows. A join's kind only decides what a range gives.
#pragma once

#include <cstdint>

#include "kernels/portable/search.hpp"
#include "tenon/how.hpp"

namespace tenon::kernels {

inline constexpr Row no_row = 0xFFFFFFFF;

struct alignas(8) Range {
  Row first;
  Row count;
};

/// A join on equal codes. They are below `domain`, or equal to it for a row that matches nothing.
template <class Word>
struct EqualRule {
  using Code = Word;
  Code domain;
};

/// The result rows that a probe row gives.
enum class Emit : std::uint8_t { pairs, pairs_or_padding, if_matched, if_unmatched, nothing };

TENON_HOST_DEVICE constexpr Row emitted(Emit emit, Row partners) {
  switch (emit) {
    case Emit::pairs: return partners;
    case Emit::pairs_or_padding: return partners == 0 ? 1 : partners;
    case Emit::if_matched: return partners == 0 ? 0 : 1;
    case Emit::if_unmatched: return partners == 0 ? 1 : 0;
    default: return 0;
  }
}

/// 0 for a pair with both its rows, 1 with only a probe row, and 2 with only a build row.
TENON_HOST_DEVICE constexpr Row padded_side(Row probe_row, Row build_row) {
  return probe_row == no_row ? 2 : build_row == no_row ? 1 : 0;
}

/// The build rows that follow, alone, once every probe row has been seen.
enum class LastPass : std::uint8_t { none, matched, unmatched };

struct Matching {
  Emit emit = Emit::pairs;
  LastPass last_pass = LastPass::none;
  /// Pairs follow the probe rows' order. A row's partners are in build order either way.
  bool in_order = false;
  /// Ranges are counted, and never expanded.
  bool count_only = false;

  /// Whether result rows say which build rows their partners are.
  constexpr bool names_partners() const {
    return !count_only && (emit == Emit::pairs || emit == Emit::pairs_or_padding);
  }
};

constexpr bool has_right_columns(How how) { return how != How::semi && how != How::anti; }

/// Whether the left side may be the indexed one. The last pass is in build order, so semi and anti
/// keep left order from either side.
constexpr bool may_build_left(How how, bool keep_order) {
  return !keep_order || !has_right_columns(how);
}

constexpr Matching matching_for(How how, bool build_left, bool keep_order) {
  if (!has_right_columns(how)) {
    const bool semi = how == How::semi;
    if (build_left) return {Emit::nothing, semi ? LastPass::matched : LastPass::unmatched, false};
    return {semi ? Emit::if_matched : Emit::if_unmatched, LastPass::none, keep_order};
  }
  const bool keeps_probe = how == How::full || how == (build_left ? How::right : How::left);
  const bool keeps_build = how == How::full || how == (build_left ? How::left : How::right);
  return {keeps_probe ? Emit::pairs_or_padding : Emit::pairs,
          keeps_build ? LastPass::unmatched : LastPass::none, keep_order};
}

}  // namespace tenon::kernels
