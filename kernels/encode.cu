#include "kernels/encode.hpp"

#include <thrust/iterator/counting_iterator.h>
#include <thrust/tabulate.h>
#include <cub/device/device_reduce.cuh>

#include <limits>

#include "kernels/portable/ranges.hpp"
#include "kernels/portable/search.hpp"
#include "kernels/with_thrust.cuh"

namespace tenon::kernels {
namespace {

constexpr std::uint64_t all_ones = std::numeric_limits<std::uint64_t>::max();
constexpr std::uint64_t sign_bit = std::uint64_t{1} << 63;

/// Keys of any of the four types as unsigned words in the same order. The type is a run-time value,
/// so that each algorithm is compiled once.
struct Words {
  const void* values = nullptr;
  const std::uint8_t* validity;
  bool wide = false;
  bool is_signed = false;

  explicit Words(const cuda::Keys& keys) : validity(keys.validity) {
    std::visit(
        [this]<class Key>(std::span<const Key> span) {
          values = span.data();
          wide = sizeof(Key) == 8;
          is_signed = std::is_signed_v<Key>;
        },
        keys.values);
  }

  __device__ bool valid(Row row) const { return !validity || (validity[row / 8] >> (row % 8) & 1); }
  __device__ std::uint64_t operator[](Row row) const {
    if (wide) return static_cast<const std::uint64_t*>(values)[row] ^ (is_signed ? sign_bit : 0);
    return static_cast<const std::uint32_t*>(values)[row] ^ (is_signed ? sign_bit >> 32 : 0);
  }
};

struct Extremes {
  std::uint64_t least = all_ones;
  std::uint64_t most = 0;
};

struct ExtremesOf {
  Words words;
  std::uint64_t base;

  __device__ Extremes operator()(Row row) const {
    if (!words.valid(row)) return {};
    return {words[row] - base, words[row] - base};
  }
};

struct Widen {
  __device__ Extremes operator()(Extremes a, Extremes b) const {
    return {lesser(a.least, b.least), a.most < b.most ? b.most : a.most};
  }
};

template <class Code>
struct CodeOf {
  Words words;
  KeyRange range;

  __device__ Code operator()(std::ptrdiff_t index) const {
    const auto row = static_cast<Row>(index);
    return static_cast<Code>(words.valid(row) ? lesser(words[row] - range.base, range.domain)
                                              : range.domain);
  }
};

}  // namespace

std::size_t size_of(const cuda::Keys& keys) {
  return std::visit([](auto span) { return span.size(); }, keys.values);
}

KeyRange find_key_range(const cuda::Keys& keys, Queue queue) {
  const auto size = static_cast<Row>(size_of(keys));
  const DeviceArray<Extremes> result(1, queue);
  // One code must stay free for rows that match nothing. Keys that reach both ends of the word
  // leave none, so the ends are moved, by an odd step, until they fall between keys.
  for (std::uint64_t base = 0;; base += 0x9E3779B97F4A7C15) {
    with_scratch("finding the keys' range", queue, [&](void* scratch, std::size_t& bytes) {
      return cub::DeviceReduce::TransformReduce(
          scratch, bytes, thrust::counting_iterator<Row>(0), result.data(), size, Widen{},
          ExtremesOf{Words(keys), base}, Extremes{}, queue.stream);
    });
    const auto [least, most] = read_back(result.data(), queue);
    if (least > most) return {};
    if (most - least != all_ones) return {base + least, most - least + 1};
  }
}

template <class Code>
DeviceArray<Code> encode_keys(const cuda::Keys& keys, KeyRange range, Queue queue) {
  DeviceArray<Code> codes(size_of(keys), queue);
  with_thrust("encoding keys", queue, [&](auto policy) {
    thrust::tabulate(policy, codes.data(), codes.data() + codes.size(),
                     CodeOf<Code>{Words(keys), range});
  });
  return codes;
}

template DeviceArray<std::uint32_t> encode_keys(const cuda::Keys&, KeyRange, Queue);
template DeviceArray<std::uint64_t> encode_keys(const cuda::Keys&, KeyRange, Queue);

}  // namespace tenon::kernels
