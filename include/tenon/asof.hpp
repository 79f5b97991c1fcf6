#pragma once

#include "tenon/join.hpp"
#include "tenon/time.hpp"

namespace tenon {

/// The options from `nulls_equal` to `indicator` are those of `JoinOptions`.
struct AsofOptions {
  ColumnPair time = "";
  std::vector<ColumnPair> on = {};  ///< may be empty
  Direction direction = Direction::backward;
  /// The greatest distance of a partner, inclusive. Not negative.
  std::optional<Distance> tolerance = {};
  /// Equal times do not match.
  bool strict = false;
  How how = How::left;  ///< or `inner`
  bool nulls_equal = false;
  bool keys_as_text = false;
  std::string suffix = "_right";
  std::vector<Selection> select = {};
  std::optional<std::uint64_t> limit = {};
  std::optional<std::uint64_t> max_rows = {};
  Normalize normalize = {};
  /// A row gets the closest partner that passes.
  std::string condition = {};
  std::string indicator = {};
  /// Gives each left row its k closest, with a last column `rank` from 1.
  std::optional<std::uint32_t> k = {};
  /// Gives each left row once for each, matched at its time plus that, with a column `offset`.
  std::vector<Distance> offsets = {};
};

/// Gives each left row, in order, at most one right row with its key: the closest in time.
/// Neither input need be sorted. The right one is indexed, and the left streams past it.
std::shared_ptr<Rows> asof(const Input& left, const Input& right, const AsofOptions& options,
                           const Context& context = {});

}  // namespace tenon
