// The two ways from a code to its group. Both are cut into partitions that are built apart, each
// while it is in cache, and both are read with a prefetch some rows ahead.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <span>
#include <vector>

#include "host/engine/dictionary.hpp"
#include "host/engine/memory.hpp"

namespace tenon::detail {

using kernels::Range;

/// For dense codes: the code is the slot. It takes 8 bytes a possible code.
class DirectTable {
 public:
  DirectTable(std::uint64_t domain, int partition_bits)
      : domain_(domain),
        shift_(std::max(0, static_cast<int>(std::bit_width(domain)) - partition_bits)) {}

  std::size_t partition_of(std::uint64_t code) const { return code >> shift_; }

  /// The slot after the last stays empty, and answers every miss.
  void allocate(std::span<const Row> /*partition_starts*/) {
    ranges_ = Vector<Range>(domain_ + 1);
    ranges_.back() = {};
  }

  void clear(std::size_t partition) const {
    const auto edge = [&](std::uint64_t p) {
      return ranges_.data() + std::min(domain_, p << shift_);
    };
    std::fill(edge(partition), edge(partition + 1), Range{});
  }

  Range& entry(std::uint64_t code) const { return ranges_[code]; }
  void look_ahead(std::uint64_t code) const { prefetch(&ranges_[std::min(code, domain_)]); }
  Range find(std::uint64_t code) const { return ranges_[std::min(code, domain_)]; }

 private:
  std::uint64_t domain_;
  int shift_;
  Vector<Range> ranges_;
};

/// For the rest: each key once beside its range, in buckets of one cache line, which a lookup
/// searches without a branch. A full bucket spills into the next. It takes 32 bytes a build row.
class HashTable {
 public:
  explicit HashTable(int partition_bits) : partition_bits_(partition_bits) {}

  std::size_t partition_of(std::uint64_t code) const { return partition_of_hash(hash(code)); }

  /// Each partition gets a table of its own, at most half full.
  void allocate(std::span<const Row> partition_starts) {
    for (std::size_t p = 0; p < partition_starts.size(); ++p) {
      starts_.push_back(partition_starts[p] / (Bucket::slots / 2) + p);
    }
    buckets_ = Vector<Bucket>(starts_.back());
  }

  void clear(std::size_t partition) const {
    std::fill(buckets_.data() + starts_[partition], buckets_.data() + starts_[partition + 1], Bucket{});
  }

  Range& entry(std::uint64_t code) const {
    const auto [bucket, slot] = slot_for(code);
    bucket->codes[slot] = code;
    return bucket->ranges[slot];
  }
  void look_ahead(std::uint64_t code) const { prefetch(&buckets_[home(hash(code))]); }
  Range find(std::uint64_t code) const {
    const auto [bucket, slot] = slot_for(code);
    return bucket->ranges[slot];
  }

 private:
  struct alignas(64) Bucket {
    static constexpr int slots = 4;
    std::array<std::uint64_t, slots> codes = {no_code, no_code, no_code, no_code};
    std::array<Range, slots> ranges = {};
  };

  static std::uint64_t hash(std::uint64_t code) {
    code *= 0x9E3779B97F4A7C15;
    return (code ^ code >> 32) * 0xD6E8FEB86659FD93;
  }
  std::size_t partition_of_hash(std::uint64_t hash) const {
    return hash >> 32 << partition_bits_ >> 32;
  }

  /// The hash's top bits pick the partition, and the next 32 a bucket in it.
  std::uint64_t home(std::uint64_t hash) const {
    const std::uint64_t* bounds = &starts_[partition_of_hash(hash)];
    return bounds[0] + ((hash << partition_bits_ >> 32) * (bounds[1] - bounds[0]) >> 32);
  }

  /// The slot that holds `code`, or the empty one where it would go.
  std::pair<Bucket*, int> slot_for(std::uint64_t code) const {
    const std::uint64_t mixed = hash(code);
    const std::uint64_t* bounds = &starts_[partition_of_hash(mixed)];
    for (std::uint64_t place = home(mixed);; place = place + 1 == bounds[1] ? bounds[0] : place + 1) {
      Bucket& bucket = buckets_[place];
      unsigned fitting = 0;
      for (int slot = 0; slot < Bucket::slots; ++slot) {
        fitting |= (unsigned{bucket.codes[slot] == code} | unsigned{bucket.codes[slot] == no_code}) << slot;
      }
      if (fitting != 0) [[likely]] return {&bucket, std::countr_zero(fitting)};
    }
  }

  int partition_bits_;
  std::vector<std::uint64_t> starts_;
  Vector<Bucket> buckets_;
};

}  // namespace tenon::detail
