// Joins by time on the GPU. Run it in examples/data: device_time tables|asof|band
#include <iostream>
#include <memory>
#include <stdexcept>
#include <string_view>
#include <tenon/cuda/time.cuh>
#include <tenon/tenon.hpp>
#include <vector>

namespace {

void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

template <class T>
struct DeviceVector {
  explicit DeviceVector(const std::vector<T>& values) {
    void* memory = nullptr;
    check(cudaMalloc(&memory, values.size() * sizeof(T)));
    owner.reset(memory);
    span = {static_cast<T*>(memory), values.size()};
    check(cudaMemcpy(span.data(), values.data(), span.size_bytes(), cudaMemcpyHostToDevice));
  }

  std::vector<T> on_host() const {
    std::vector<T> values(span.size());
    check(cudaMemcpy(values.data(), span.data(), span.size_bytes(), cudaMemcpyDeviceToHost));
    return values;
  }

  std::unique_ptr<void, cudaError_t (*)(void*)> owner{nullptr, cudaFree};
  std::span<T> span;
};

void print_pairs(const tenon::cuda::Matches& matches, cudaStream_t stream) {
  const DeviceVector left_rows(std::vector<std::uint32_t>(matches.size(), 0));
  const DeviceVector right_rows(std::vector<std::uint32_t>(matches.size(), 0));
  matches.write(0, left_rows.span, right_rows.span);
  check(cudaStreamSynchronize(stream));

  const auto lefts = left_rows.on_host();
  const auto rights = right_rows.on_host();
  for (std::size_t i = 0; i < lefts.size(); ++i) {
    std::cout << "left " << lefts[i] << ", ";
    if (rights[i] == tenon::cuda::no_row)
      std::cout << "no partner\n";
    else
      std::cout << "right " << rights[i] << '\n';
  }
}

void priced_trades() {
  const auto trades = tenon::scan(tenon::open("trades.csv"))->to_device();
  const auto quotes = tenon::scan(tenon::open("quotes.csv"))->to_device();
  const auto priced = tenon::asof(trades, quotes, {.time = "at", .on = {"symbol"}})->to_device();

  ArrowDeviceArrayStream exported;  // another library could take this, or could have made it
  priced.export_stream(&exported);
  const auto imported = tenon::DeviceTable::import_stream(&exported);
  tenon::write(*tenon::scan(imported), "-");
}

void latest_quotes(cudaStream_t stream) {
  const DeviceVector<std::int32_t> trade_keys({1, 1, 2});
  const DeviceVector<std::int64_t> trade_times({3000, 9000, 5000});  // milliseconds
  const DeviceVector<std::int32_t> quote_keys({1, 1, 2});
  const DeviceVector<std::int64_t> quote_times({0, 2000, 4000});

  const tenon::cuda::Timed trades{.times = {trade_times.span}, .keys = {{trade_keys.span}}};
  const tenon::cuda::Timed quotes{.times = {quote_times.span}, .keys = {{quote_keys.span}}};
  print_pairs(tenon::cuda::asof(trades, quotes, {.tolerance = 2000}, stream), stream);
}

void sales_after_clicks(cudaStream_t stream) {
  const DeviceVector<std::int32_t> click_times({0, 15});  // minutes
  const DeviceVector<std::int32_t> sale_times({20, 40});

  const tenon::cuda::Timed clicks{.times = {click_times.span}};
  const tenon::cuda::Timed sales{.times = {sale_times.span}};
  const tenon::cuda::BandOptions options{.before = 0, .after = 30, .keep_order = true};
  print_pairs(tenon::cuda::band(clicks, sales, options, stream), stream);
}

}  // namespace

int main(int argc, char** argv) {
  const std::string_view example = argc == 2 ? argv[1] : "";
  try {
    cudaStream_t stream = nullptr;
    check(cudaStreamCreate(&stream));
    if (example == "tables")
      priced_trades();
    else if (example == "asof")
      latest_quotes(stream);
    else if (example == "band")
      sales_after_clicks(stream);
    else
      throw std::runtime_error("usage: device_time tables|asof|band");
    check(cudaStreamDestroy(stream));
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
