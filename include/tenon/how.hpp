#pragma once

namespace tenon {

/// Which rows a join keeps.
enum class How {
  inner,  ///< matching pairs
  left,   ///< and left rows with no partner, padded with nulls
  right,  ///< and right rows with no partner
  full,   ///< and both
  semi,   ///< left rows that have a partner, once each
  anti,   ///< left rows that have none
};

}  // namespace tenon
