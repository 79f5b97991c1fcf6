#include "kernels/partition.hpp"

#include <cub/block/block_scan.cuh>
#include <cub/device/device_scan.cuh>

#include "kernels/portable/tiles.hpp"

namespace tenon::kernels {
namespace {

constexpr Row partition_threads = 512;
constexpr Row bins_each = 9;
constexpr Row block_bins = bins_each * partition_threads;
static_assert(block_bins >= 1 << partition_slot_bits);

/// A block's counting sort of up to `partition_rows` items, in shared memory.
struct BinnedItems {
  using Scan = cub::BlockScan<Row, partition_threads, cub::BLOCK_SCAN_WARP_SCANS>;
  Scan::TempStorage scan;
  Row bounds[block_bins + 1];
  std::uint16_t items[partition_rows];

  /// Returns whether any bin has more than `slot_rows`.
  template <class BinOf>
  __device__ bool sort(Row size, BinOf bin_of) {
    Row* const ends = bounds + 1;
    for (Row bin = threadIdx.x; bin <= block_bins; bin += partition_threads) bounds[bin] = 0;
    __syncthreads();
    for (Row i = threadIdx.x; i < size; i += partition_threads) atomicAdd(&ends[bin_of(i)], 1);
    __syncthreads();

    Row counts[bins_each];
    Row fullest = 0;
    for (Row i = 0; i < bins_each; ++i) {
      counts[i] = ends[threadIdx.x * bins_each + i];
      fullest = max(fullest, counts[i]);
    }
    Scan(scan).ExclusiveSum(counts, counts);
    for (Row i = 0; i < bins_each; ++i) ends[threadIdx.x * bins_each + i] = counts[i];
    __syncthreads();

    for (Row i = threadIdx.x; i < size; i += partition_threads)
      items[atomicAdd(&ends[bin_of(i)], 1)] = static_cast<std::uint16_t>(i);
    return __syncthreads_or(fullest > slot_rows);
  }
};

/// Partitions of 2^bits slots. The last, `count`, has the misses.
template <class Code>
struct Cutting {
  const Code* codes;
  Row rows;
  Slots<Code> slots;
  int bits;
  Row count = ((slots.count - 1) >> bits) + 1;

  __device__ Row of(Code key) const {
    return key == slots.last_key() ? count : static_cast<Row>(key >> slots.shift) >> bits;
  }

  // This block's tile of the rows.
  __device__ Row first() const { return blockIdx.x * partition_rows; }
  __device__ Row size() const { return lesser(partition_rows, rows - first()); }
  __device__ Code key(Row i) const { return slots.key_of(codes[first() + i]); }
};

template <class Code>
struct KeyedRows {
  Code* keys;
  Row* rows;

  explicit KeyedRows(const Sorted<Code>& arrays)
      : keys(arrays.codes.data()), rows(arrays.rows.data()) {}
};

/// Each tile claims its share of each partition, in whatever order the blocks come.
template <class Code>
__global__ __launch_bounds__(partition_threads) void count_partitions(Cutting<Code> cutting,
                                                                      Row* sizes, Row* shares) {
  __shared__ Row counts[block_bins];
  for (Row p = threadIdx.x; p <= cutting.count; p += partition_threads) counts[p] = 0;
  __syncthreads();
  for (Row i = threadIdx.x; i < cutting.size(); i += partition_threads)
    atomicAdd(&counts[cutting.of(cutting.key(i))], 1);
  __syncthreads();
  shares += std::size_t{blockIdx.x} * (cutting.count + 1);
  for (Row p = threadIdx.x; p <= cutting.count; p += partition_threads)
    shares[p] = counts[p] ? atomicAdd(&sizes[p], counts[p]) : 0;
}

/// A tile is sorted first, so that neighbouring threads write to neighbouring places.
template <class Code>
__global__ __launch_bounds__(partition_threads) void scatter_partitions(Cutting<Code> cutting,
                                                                        const Row* starts,
                                                                        const Row* shares,
                                                                        KeyedRows<Code> out,
                                                                        KeyedRows<Code> misses) {
  __shared__ BinnedItems tile;
  tile.sort(cutting.size(), [&](Row i) { return cutting.of(cutting.key(i)); });
  Row* const moves = tile.bounds;
  shares += std::size_t{blockIdx.x} * (cutting.count + 1);
  for (Row p = threadIdx.x; p <= cutting.count; p += partition_threads)
    moves[p] = starts[p] + shares[p] - tile.bounds[p];
  __syncthreads();
  for (Row place = threadIdx.x; place < cutting.size(); place += partition_threads) {
    const Code key = cutting.key(tile.items[place]);
    const Row p = cutting.of(key);
    const KeyedRows<Code> to = p == cutting.count ? misses : out;
    to.keys[place + moves[p]] = key;
    to.rows[place + moves[p]] = cutting.first() + tile.items[place];
  }
}

/// Returns where each partition starts.
template <class Code>
DeviceArray<Row> cut(const Cutting<Code>& cutting, const Sorted<Code>& out,
                     const Sorted<Code>& misses, Queue queue) {
  const auto tiles = static_cast<Row>(tiles_for(cutting.rows, partition_rows));
  DeviceArray<Row> starts(cutting.count + 1, queue);
  const DeviceArray<Row> shares(tiles * starts.size(), queue);
  starts.fill_bytes(0);
  count_partitions<<<tiles, partition_threads, 0, queue.stream>>>(cutting, starts.data(),
                                                                  shares.data());
  check(cudaGetLastError(), "counting partitions");
  with_scratch("placing partitions", queue, [&](void* scratch, std::size_t& bytes) {
    return cub::DeviceScan::ExclusiveSum(scratch, bytes, starts.data(), cutting.count + 1,
                                         queue.stream);
  });
  scatter_partitions<<<tiles, partition_threads, 0, queue.stream>>>(
      cutting, starts.data(), shares.data(), KeyedRows(out), KeyedRows(misses));
  check(cudaGetLastError(), "partitioning keys");
  return starts;
}

/// A counting sort by slot. Then each row counts the rows of its slot that go before it.
template <class Code>
__global__ __launch_bounds__(partition_threads) void sort_partitions(
    Cutting<Code> cutting, const Row* starts, KeyedRows<Code> in, KeyedRows<Code> out,
    Row* directory, bool* crowded) {
  __shared__ BinnedItems by_slot;
  const Row first = starts[blockIdx.x];
  const Row size = starts[blockIdx.x + 1] - first;
  const Code* const keys = in.keys + first;
  const Row* const rows = in.rows + first;
  const Row first_slot = blockIdx.x << cutting.bits;
  const auto slot_of = [&](Code key) {
    return static_cast<Row>(key >> cutting.slots.shift) - first_slot;
  };

  if (size > partition_rows || by_slot.sort(size, [&](Row i) { return slot_of(keys[i]); })) {
    *crowded = true;
    return;
  }

  for (Row place = threadIdx.x; place < size; place += partition_threads) {
    const Code key = keys[by_slot.items[place]];
    const Row row = rows[by_slot.items[place]];
    const Row begin = by_slot.bounds[slot_of(key)];
    const Row end = by_slot.bounds[slot_of(key) + 1];
    Row rank = first + begin;
#pragma unroll 1
    for (Row other = begin; other < end; ++other) {
      const Row i = by_slot.items[other];
      rank += keys[i] < key || (keys[i] == key && rows[i] < row);
    }
    if (!directory || cutting.slots.shift > 0) out.keys[rank] = key;
    out.rows[rank] = row;
  }
  if (!directory) return;
  const Row slots = lesser(Row{1} << cutting.bits, cutting.slots.count - first_slot);
  for (Row slot = threadIdx.x; slot <= slots; slot += partition_threads)
    directory[first_slot + slot] = first + by_slot.bounds[slot];
}

}  // namespace

template <class Code>
Sorted<Code> partition(std::span<const Code> codes, const Slots<Code>& slots, Queue queue) {
  Sorted<Code> out{{codes.size(), queue}, {codes.size(), queue}};
  const int bits = std::max(partition_slot_bits, bits_of(slots.count) - 9);
  if (!codes.empty())
    cut<Code>({codes.data(), static_cast<Row>(codes.size()), slots, bits}, out, out, queue);
  return out;
}

template <class Code>
std::optional<Sorted<Code>> sort_by_slots(std::span<const Code> codes, const Slots<Code>& slots,
                                          Row* directory, Queue queue) {
  // On average a partition is at most a third full, and a slot a quarter.
  const auto rows = static_cast<Row>(codes.size());
  if (rows == 0 || rows / slots.count >= slot_rows / 4) return {};
  const int bits = bits_of(std::uint64_t{slots.count} * (partition_rows / 3) / rows) - 1;
  const Cutting<Code> cutting{codes.data(), rows, slots, std::min(bits, partition_slot_bits)};
  if (cutting.count >= block_bins) return {};

  const Sorted<Code> partitioned{{rows, queue}, {rows, queue}};
  Sorted<Code> sorted{{rows, queue}, {rows, queue}};
  const DeviceArray<Row> starts = cut(cutting, partitioned, sorted, queue);
  DeviceArray<bool> crowded(1, queue);
  crowded.fill_bytes(0);
  sort_partitions<<<cutting.count, partition_threads, 0, queue.stream>>>(
      cutting, starts.data(), KeyedRows(partitioned), KeyedRows(sorted), directory, crowded.data());
  check(cudaGetLastError(), "sorting partitions");
  if (read_back(crowded.data(), queue)) return {};
  return sorted;
}

// NOLINTBEGIN(bugprone-macro-parentheses): it is a type
#define TENON_PARTITION(Code)                                                                   \
  template Sorted<Code> partition(std::span<const Code>, const Slots<Code>&, Queue);            \
  template std::optional<Sorted<Code>> sort_by_slots(std::span<const Code>, const Slots<Code>&, \
                                                     Row*, Queue)
// NOLINTEND(bugprone-macro-parentheses)
TENON_PARTITION(std::uint32_t);
TENON_PARTITION(std::uint64_t);
TENON_PARTITION(Wide);

}  // namespace tenon::kernels
