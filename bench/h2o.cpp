// tenon's side of peers.py's in-memory races: h2o LEFT RIGHT KEY inner|left THREADS DEVICE
// Prints the result's size and sums, and the better time of two runs.
#include <arrow/array.h>

#include <chrono>
#include <cmath>
#include <iostream>

#include "tenon/tenon.hpp"

namespace {

std::int64_t sum_of(const arrow::ChunkedArray& column) {
  std::int64_t sum = 0;
  for (const auto& chunk : column.chunks()) {
    for (const arrow::DoubleArray values(chunk->data()); const auto value : values)
      sum += static_cast<std::int64_t>(std::floor(value.value_or(0)));
  }
  return sum;
}

void race(const std::vector<std::string>& given) {
  const auto load = [](const std::string& path) {
    return tenon::scan(tenon::open(path))->to_table();
  };
  const auto left = load(given.at(1));
  const auto right = load(given.at(2));
  const tenon::JoinOptions options{
      .on = {given.at(3)}, .how = given.at(4) == "left" ? tenon::How::left : tenon::How::inner};
  const tenon::Context context{
      .device = given.at(6) == "gpu" ? tenon::Device::gpu : tenon::Device::cpu,
      .threads = std::stoi(given.at(5))};

  std::shared_ptr<arrow::Table> rows;
  auto best = std::chrono::duration<double>::max();
  for (int run = 0; run < 2; ++run) {
    rows = nullptr;
    const auto start = std::chrono::steady_clock::now();
    rows = tenon::join(left, right, options, context)->to_table();
    best = std::min<std::chrono::duration<double>>(best, std::chrono::steady_clock::now() - start);
  }
  std::cout << "[\"" << rows->num_rows() << ' ' << rows->num_columns() << ' '
            << sum_of(*rows->GetColumnByName("v1")) << ' ' << sum_of(*rows->GetColumnByName("v2"))
            << "\", " << best.count() << "]\n";
}

}  // namespace

int main(int count, char** arguments) try {
  race({arguments, arguments + count});
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
