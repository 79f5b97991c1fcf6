// An as-of join with a predicate. A row's closest candidates are tested, and a row that has too few
// that pass asks for four times as many. So the cost follows how far its partners lie.
#pragma once

#include "host/ops/probe/residual.hpp"

namespace tenon::detail {

/// A copy of the rows in which those that fail `own` have no time, and so are never tried. `own`
/// may be null.
Columns without_failing(const Predicate* own, const Side& side, Columns rows,
                        const Workers& workers);

/// The `closest` passing partners of each probe row, in order and ranked. `points` are those of the
/// rows, and `window` bounds the candidates that are held at once.
Pairs closest_passing(const Columns& probe, std::span<const std::uint64_t> points, Row closest,
                      PartnerIndex& index, Residual& residual, std::size_t window,
                      Residual::Cursor& counts, const Workers& workers);

}  // namespace tenon::detail
