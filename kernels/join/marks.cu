// A range marks only its first position, with its end. A running maximum of those ends then tells
// every position whether it was covered, so no thread ever walks a group.
#include "kernels/join/marks.hpp"

#include <thrust/iterator/counting_iterator.h>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_select.cuh>
#include <cuda/functional>

#include "kernels/runtime/calling_iterator.cuh"
#include "kernels/runtime/for_each.cuh"

namespace tenon::kernels {
namespace {

struct FlagRow {
  const Row* build_order;
  const Row* places;
  bool matched;
  bool* wanted;

  __device__ void operator()(std::ptrdiff_t position, Row furthest) const {
    const Row place = places ? places[position] : static_cast<Row>(position);
    wanted[build_order[place]] = (place < furthest) == matched;
  }
};

struct PaddedSide {
  const Row* probe_rows;
  const Row* build_rows;
  __device__ Row operator()(Row i) const { return padded_side(probe_rows[i], build_rows[i]); }
};

}  // namespace

DeviceArray<Row> padded_sides(std::span<const Row> probe_rows, std::span<const Row> build_rows,
                              Queue queue) {
  return tabulate<Row>("telling padded pairs", probe_rows.size(),
                       PaddedSide{probe_rows.data(), build_rows.data()}, queue);
}

RowList marked_rows(std::span<const Row> reach, const Row* build_order, bool matched, Queue queue,
                    const Row* places) {
  if (reach.empty()) return {};
  const auto size = static_cast<Row>(reach.size());
  const DeviceArray<bool> wanted(size, queue);
  const CallingIterator<Row, FlagRow> flag(FlagRow{build_order, places, matched, wanted.data()});
  with_scratch("spreading marks", queue, [&](void* scratch, std::size_t& bytes) {
    return cub::DeviceScan::InclusiveScan(scratch, bytes, reach.data(), flag,
                                          ::cuda::maximum<Row>{}, size, queue.stream);
  });

  DeviceArray<Row> rows(size, queue);
  const DeviceArray<Row> count(1, queue);
  with_scratch("listing marked rows", queue, [&](void* scratch, std::size_t& bytes) {
    return cub::DeviceSelect::Flagged(scratch, bytes, thrust::counting_iterator<Row>(0),
                                      wanted.data(), rows.data(), count.data(), size, queue.stream);
  });
  return {std::move(rows), read_back(count.data(), queue)};
}

}  // namespace tenon::kernels
