// The joins on time, and a user-defined join's callback stage alone.
#include <numeric>

#include "bench/tables.hpp"
#include "bench/workload.hpp"
#include "tenon/tenon.hpp"

namespace tenon::bench {
namespace {

/// Build row `v` has the time 10v, and probe row `v` is 3 later; both have the key `v % 1000`. So a
/// probe row's partner, within 5, is the one that the plain join gives it.
bool on_time(Device device, bool as_band, benchmark::State& state, const Workload& load) {
  const auto side = [](const std::vector<std::int64_t>& values, std::int64_t lag) {
    std::vector<std::int64_t> keys;
    std::vector<std::int64_t> times;
    for (const std::int64_t value : values) {
      keys.push_back(value % 1000);
      times.push_back(value * 10 + lag);
    }
    return table_of(std::move(keys), std::move(times));
  };
  const auto left = side(load.probe, 3);
  const auto right = side(load.build, 0);
  std::int64_t rows = 0;
  while (state.KeepRunning()) {
    const auto result =
        as_band ? band(left, right, {.time = "t", .on = {"k"}, .before = 5, .after = 5},
                       {.device = device})
                : asof(left, right, {.time = "t", .on = {"k"}, .tolerance = 5, .how = How::inner},
                       {.device = device});
    rows = result->to_table()->num_rows();
  }
  return std::cmp_equal(rows, load.answer.pairs);
}

/// Reads a column of each side, and emits a computed row for each right row.
struct Offsets : udf::Join {
  udf::Column<std::int64_t> origin, time;
  udf::Output<std::int64_t> offset;

  void setup(udf::Setup& s) override {
    origin = s.left["t"].as<std::int64_t>();
    time = s.right["t"].as<std::int64_t>();
    offset = s.add<std::int64_t>("offset");
  }
  void join(udf::Key /*key*/, udf::Group left, udf::Group right, udf::Out& out) override {
    const auto origins = left[origin].span();
    const std::int64_t sum = std::reduce(origins.begin(), origins.end());
    for (const std::int64_t value : right[time].span()) {
      out.set(offset, value - sum);
      out.emit();
    }
  }
};

/// Groups of 1 to 3 rows a side, on one thread. The time is that of the "call" step.
bool callback(benchmark::State& state, const Workload& load) {
  const auto side = [&](const std::vector<std::int64_t>& noise) {
    std::vector<std::int64_t> keys;
    for (std::int64_t key = 0; std::ssize(keys) < load.shape.rows; ++key)
      keys.insert(keys.end(), 1 + noise[key] % 3, key);
    keys.resize(load.shape.rows);
    return table_of(keys, keys);
  };
  const auto left = side(load.build);
  const auto right = side(load.probe);
  bool right_answer = true;
  while (state.KeepRunning()) {
    const auto rows = udj(left, right, UdjFunction::of<Offsets>(), {.on = {"k"}},
                          {.device = Device::cpu, .threads = 1});
    right_answer &= rows->to_table()->num_rows() == load.shape.rows;
    const Stats stats = rows->stats();
    state.SetIterationTime(std::ranges::find(stats.steps, "call", &Stats::Step::name)->seconds);
  }
  return right_answer;
}

}  // namespace

void add_time_joins(Device device, const Shape& shape) {
  const std::string group = device == Device::cpu ? "cpu" : "gpu/host";
  add(group, shape, "asof", std::bind_front(on_time, device, false));
  add(group, shape, "band", std::bind_front(on_time, device, true));
  if (device == Device::cpu) add(group, shape, "callback", callback, true);
}

}  // namespace tenon::bench
