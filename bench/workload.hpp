// Keys to join, with the answer that every benchmark must reach.
#pragma once

#include <benchmark/benchmark.h>

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "tenon/context.hpp"

namespace tenon::bench {

enum class KeyKind : std::uint8_t { dense, random, text };

struct Shape {
  KeyKind keys;
  std::int64_t rows;  ///< on each side
  int match_percent;
  /// Half the matching probe rows have one key, which 8 build rows hold.
  bool skewed;

  bool operator==(const Shape&) const = default;
  std::string name() const;
};

/// The number of pairs, and a sum over them that does not depend on their order.
struct Answer {
  std::uint64_t pairs = 0;
  std::uint64_t sum = 0;

  template <class Row>
  void add(std::span<const Row> probe, std::span<const Row> build) {
    for (std::size_t i = 0; i < probe.size(); ++i) add(probe[i], build[i]);
  }
  void add(std::uint64_t probe, std::uint64_t build) {
    ++pairs;
    sum += (probe + 1) * (build * 0x9E3779B97F4A7C15 + 1);
  }
  bool operator==(const Answer&) const = default;
};

struct Workload {
  Shape shape;
  std::vector<std::int64_t> build;
  std::vector<std::int64_t> probe;
  Answer answer;
};

/// Returns whether the answer was right.
using Benchmark = std::function<bool(benchmark::State&, const Workload&)>;

/// Registers "GROUP/SHAPE/STEP", rated in input rows a second.
void add(const std::string& group, const Shape& shape, const std::string& step, Benchmark run,
         bool times_itself = false);
/// Registers a benchmark that makes its own input.
benchmark::internal::Benchmark* add(const std::string& name,
                                    std::function<bool(benchmark::State&)> run);
bool any_was_wrong();

void add_steps(Device device, const Shape& shape);
void add_time_joins(Device device, const Shape& shape);
void add_device_spans(const Shape& shape);
void add_graphs(Device device, std::int64_t rows);

}  // namespace tenon::bench
