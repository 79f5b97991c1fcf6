// Takes Google Benchmark's flags, and --rows=N (10 million) for the larger inputs.
#include <cstdlib>
#include <iostream>
#include <string_view>

#include "bench/workload.hpp"

namespace tenon::bench {
namespace {

void add_all(std::int64_t rows) {
  const Devices found = devices();
  benchmark::AddCustomContext(
      "GPU", found.gpus.empty() ? "none: " + found.why_no_gpu : found.gpus[0].name);
  const std::vector<Shape> shapes = {
      {KeyKind::dense, rows / 100, 90, false},  {KeyKind::dense, rows, 90, false},
      {KeyKind::dense, rows, 10, false},        {KeyKind::dense, rows, 90, true},
      {KeyKind::random, rows / 100, 90, false}, {KeyKind::random, rows, 90, false},
      {KeyKind::random, rows, 10, false},       {KeyKind::random, rows, 90, true},
      {KeyKind::text, rows / 10, 90, false}};
  for (const Shape& shape : shapes) {
    add_steps(Device::cpu, shape);
#ifdef TENON_HAS_CUDA
    if (found.gpus.empty()) continue;
    add_steps(Device::gpu, shape);
    if (shape.keys != KeyKind::text) add_device_spans(shape);
#endif
  }
  add_time_joins(Device::cpu, shapes[1]);
  add_graphs(Device::cpu, rows);
  if (found.gpus.empty()) return;
  add_time_joins(Device::gpu, shapes[1]);
  add_graphs(Device::gpu, rows);
}

}  // namespace
}  // namespace tenon::bench

int main(int argc, char** argv) try {
  benchmark::Initialize(&argc, argv);
  constexpr std::string_view flag = "--rows=";
  const bool sized = argc == 2 && std::string_view(argv[1]).starts_with(flag);
  const std::int64_t rows = sized ? std::strtoll(argv[1] + flag.size(), nullptr, 10) : 10'000'000;
  if (argc > (sized ? 2 : 1) || rows < 1000) {
    std::cerr << "usage: tenon_bench [--rows=N] [--benchmark_...], with N at least 1000\n";
    return 2;
  }
  tenon::bench::add_all(rows);
  const std::size_t ran = benchmark::RunSpecifiedBenchmarks();
  return ran == 0 || tenon::bench::any_was_wrong() ? 1 : 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
