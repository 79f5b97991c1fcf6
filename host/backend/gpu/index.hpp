// A join's index on the GPU. The device must outlive it.
#pragma once

#include "host/backend/gpu/device.hpp"

namespace tenon::detail {

/// `window` is the most pairs that the join asks for at once.
std::unique_ptr<Index> gpu_index(const Codes& codes, Matching matching, std::size_t window,
                                 const GpuDevice& device, const Workers& workers);
std::unique_ptr<PartnerIndex> gpu_partner_index(const Points& points, const Timeline& line,
                                                Matching matching, const GpuDevice& device,
                                                const Workers& workers);
std::unique_ptr<BandIndex> gpu_time_index(const Points& points, const Timeline& line,
                                          Matching matching, std::size_t window,
                                          const GpuDevice& device, const Workers& workers);

}  // namespace tenon::detail
