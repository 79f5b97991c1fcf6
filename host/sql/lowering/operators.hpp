// Small operators that only SQL has.
#pragma once

#include "host/exec/plan/source.hpp"

namespace tenon::detail::sql {

/// The rows of each input in turn. They have one schema.
std::shared_ptr<Rows> union_within(const Limits& limits, std::vector<SourcePtr> inputs,
                                   const Context& context);
/// All but the first `skipped` rows.
std::shared_ptr<Rows> offset_within(const Limits& limits, SourcePtr input, std::uint64_t skipped,
                                    const Context& context);

}  // namespace tenon::detail::sql
