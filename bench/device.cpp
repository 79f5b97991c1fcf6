// Keys that are already on the GPU: each kernel and the whole join, beside a copy of the inputs
// (the most that the memory allows) and a plain Thrust join. CUDA events time them.
#include <limits>

#include "bench/thrust_join.hpp"
#include "bench/workload.hpp"
#include "host/gpu/lane.hpp"
#include "kernels/encode.hpp"
#include "kernels/sorted_index.hpp"
#include "tenon/cuda/join.cuh"

namespace tenon::bench {
namespace {

using kernels::check;
using kernels::DeviceArray;
using kernels::Row;

class OnDevice {
 public:
  OnDevice(benchmark::State& state, const Workload& load)
      : state_(state), load_(load), probe_(upload(load.probe)), build_(upload(load.build)) {
    cudaMemPool_t pool = nullptr;
    auto keep_all = std::numeric_limits<std::uint64_t>::max();
    check(cudaDeviceGetDefaultMemPool(&pool, 0), "finding its memory pool");
    check(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &keep_all),
          "keeping its memory");
  }

  bool copy() {
    const DeviceArray<std::int64_t> to(probe_.size(), queue_);
    time([&] {
      for (const auto* from : {&build_, &probe_}) {
        check(cudaMemcpyAsync(to.data(), from->data(), to.span().size_bytes(),
                              cudaMemcpyDeviceToDevice, queue_.stream),
              "copying");
      }
    });
    return read_back(&to.span().back(), queue_) == load_.probe.back();
  }

  bool plain_thrust() {
    DevicePairs pairs;
    time([&] { pairs = thrust_join(probe_.span(), build_.span(), queue_); });
    return is_right(pairs);
  }

  bool join() {
    DevicePairs pairs;
    time([&] {
      const cuda::Matches matches = cuda::join({probe_.span()}, {build_.span()}, {}, queue_.stream);
      pairs = {{matches.size(), queue_}, {matches.size(), queue_}};
      matches.write(0, pairs.probe.span(), pairs.build.span());
    });
    return is_right(pairs);
  }

  /// Runs the whole join, and repeats the one step that is timed.
  bool step(std::string_view timed) {
    const auto run = [&](std::string_view name, const std::function<void()>& work) {
      name == timed ? time(work) : work();
    };
    const kernels::KeyRange range = kernels::find_key_range({build_.span()}, queue_);
    return kernels::with_code_type(range.domain, [&]<class Code>(Code) {
      const kernels::EqualRule<Code> rule{static_cast<Code>(range.domain)};
      const auto codes = [&](const DeviceArray<std::int64_t>& keys) {
        return kernels::encode_keys<Code>({keys.span()}, range, queue_);
      };
      std::optional<kernels::Directory<Code>> build;
      kernels::Matched matched;
      kernels::Runs runs;
      run("sort", [&] { build.emplace(codes(build_), rule, queue_); });
      run("match", [&] { matched = build->match(codes(probe_), {}, nullptr, queue_); });
      run("scan", [&] { runs = scan_ranges(matched.ranges.span(), matched.rows.data(), queue_); });
      const DevicePairs pairs{{runs.pairs, queue_}, {runs.pairs, queue_}};
      run("expand", [&] {
        expand_runs(runs, build->order.data(), 0, runs.pairs, pairs.probe.data(),
                    pairs.build.data(), queue_);
      });
      return is_right(pairs);
    });
  }

 private:
  DeviceArray<std::int64_t> upload(const std::vector<std::int64_t>& keys) const {
    DeviceArray<std::int64_t> device(keys.size(), queue_);
    check(cudaMemcpyAsync(device.data(), keys.data(), device.span().size_bytes(),
                          cudaMemcpyHostToDevice, queue_.stream),
          "copying");
    return device;
  }

  void time(const std::function<void()>& work) {
    std::array<cudaEvent_t, 2> events{};
    for (cudaEvent_t& event : events) check(cudaEventCreate(&event), "making an event");
    work();  // loads the kernels, and fills the pool
    while (state_.KeepRunning()) {
      check(cudaEventRecord(events[0], queue_.stream), "recording an event");
      work();
      check(cudaEventRecord(events[1], queue_.stream), "recording an event");
      queue_.wait();
      float milliseconds = 0;
      check(cudaEventElapsedTime(&milliseconds, events[0], events[1]), "reading the clock");
      state_.SetIterationTime(milliseconds / 1000);
    }
    for (cudaEvent_t event : events) check(cudaEventDestroy(event), "ending an event");
  }

  bool is_right(const DevicePairs& pairs) {
    Answer answer;
    answer.add<Row>(lane_.download(pairs.probe.span()), lane_.download(pairs.build.span()));
    return answer == load_.answer;
  }

  benchmark::State& state_;
  const Workload& load_;
  detail::Lane lane_{nullptr, 1 << 20};
  kernels::Queue queue_ = lane_.queue();
  DeviceArray<std::int64_t> probe_;
  DeviceArray<std::int64_t> build_;
};

}  // namespace

void add_device_spans(const Shape& shape) {
  const auto add_one = [&](const char* name, const std::function<bool(OnDevice&)>& run) {
    const auto timed = [run](benchmark::State& state, const Workload& load) {
      OnDevice device(state, load);
      return run(device);
    };
    add("gpu/spans", shape, name, timed, true);
  };
  add_one("copy", &OnDevice::copy);
  add_one("thrust", &OnDevice::plain_thrust);
  add_one("join", &OnDevice::join);
  for (const char* step : {"sort", "match", "scan", "expand"}) {
    add_one(step, [step](OnDevice& device) { return device.step(step); });
  }
}

}  // namespace tenon::bench
