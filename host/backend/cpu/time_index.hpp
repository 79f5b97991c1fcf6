#pragma once

#include "host/backend/common/backend.hpp"

namespace tenon::detail {

std::unique_ptr<PartnerIndex> cpu_partner_index(const Points& points, const Timeline& line,
                                                Matching matching, const Limits& limits,
                                                const Workers& workers);
std::unique_ptr<BandIndex> cpu_time_index(const Points& points, const Timeline& line,
                                          Matching matching, const Limits& limits,
                                          const Workers& workers);
Order cpu_order(const Points& points, const Timeline& line, const Limits& limits,
                const Workers& workers);

}  // namespace tenon::detail
