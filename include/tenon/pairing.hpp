#pragma once

namespace tenon {

/// Which pairs (a, b) of a group's rows are made, with the rows numbered in the group's order.
enum class Pairing {
  distinct,  ///< a < b
  ordered,   ///< a != b
  all,
};

/// How pairs are shared out among threads. It changes speed, never the pairs.
enum class Hint {
  automatic,  ///< chosen from the group sizes
  uniform,    ///< a small group goes whole to one worker, warp or block
  skewed,     ///< equal shares of pairs, whatever the groups
};

}  // namespace tenon
