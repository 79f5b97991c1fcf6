// Pairs within groups, and the graph algorithms, on the GPU. The lanes outlive what is made here.
#pragma once

#include "host/engine/backend.hpp"
#include "host/gpu/lane.hpp"

namespace tenon::detail {

std::unique_ptr<Ranges> gpu_cross(std::span<const Row> order, const PairSpace& space, Lanes& lanes);
std::unique_ptr<Triangles> gpu_triangles(const Adjacency& upward, Lanes& lanes);
std::unique_ptr<Similarities> gpu_similarities(const Paths& paths, Lanes& lanes);

}  // namespace tenon::detail
