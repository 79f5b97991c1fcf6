#include "bench/workload.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <optional>
#include <random>

namespace tenon::bench {
namespace {

bool wrong = false;

/// The answer is known by construction, without any join.
Workload make_workload(const Shape& shape) {
  constexpr std::int64_t hot_rows = 8;
  std::mt19937_64 random(1);
  Workload load{.shape = shape, .build = {}, .probe = {}, .answer = {}};
  load.build.resize(shape.rows);
  std::iota(load.build.begin(), load.build.end(), 0);
  std::ranges::shuffle(load.build, random);
  if (shape.skewed) std::fill_n(load.build.begin(), hot_rows, load.build[0]);

  for (std::int64_t row = 0; row < shape.rows; ++row) {
    auto partner = static_cast<std::int64_t>(random() % shape.rows);
    if (std::cmp_greater_equal(random() % 100, shape.match_percent)) {
      load.probe.push_back(shape.rows + partner);
      continue;
    }
    const bool hot = shape.skewed && (partner < hot_rows || random() % 2 == 0);
    if (hot) partner = 0;
    load.probe.push_back(load.build[partner]);
    for (std::int64_t i = 0; i < (hot ? hot_rows : 1); ++i) load.answer.add(row, partner + i);
  }
  if (shape.keys == KeyKind::random) {
    // Each step can be undone, so equal keys stay equal, and only they.
    const auto scramble = [](std::uint64_t key) {
      key *= 0xBF58476D1CE4E5B9;
      return static_cast<std::int64_t>((key ^ key >> 29) * 0x94D049BB133111EB);
    };
    for (auto* keys : {&load.build, &load.probe})
      std::ranges::transform(*keys, keys->begin(), scramble);
  }
  return load;
}

const Workload& workload_for(const Shape& shape) {
  static std::optional<Workload> last;
  if (!last || last->shape != shape) last = make_workload(shape);
  return *last;
}

}  // namespace

std::string Shape::name() const {
  constexpr std::array kinds = {"dense", "random", "text"};
  return std::string(kinds.at(static_cast<std::size_t>(keys)))
      .append("/rows:")
      .append(std::to_string(rows))
      .append("/match:")
      .append(std::to_string(match_percent))
      .append(skewed ? "/skewed" : "/uniform");
}

benchmark::internal::Benchmark* add(const std::string& name,
                                    std::function<bool(benchmark::State&)> run) {
  const auto checked = [run = std::move(run)](benchmark::State& state) {
    if (run(state)) return;
    wrong = true;
    state.SkipWithError("wrong answer");
  };
  return benchmark::RegisterBenchmark(name.c_str(), checked)->Unit(benchmark::kMillisecond);
}

void add(const std::string& group, const Shape& shape, const std::string& step, Benchmark run,
         bool times_itself) {
  auto* added = add(group + '/' + shape.name() + '/' + step,
                    [shape, run = std::move(run)](benchmark::State& state) {
                      const bool right = run(state, workload_for(shape));
                      state.SetItemsProcessed(state.iterations() * 2 * shape.rows);
                      return right;
                    });
  times_itself ? added->UseManualTime() : added->UseRealTime();
}

bool any_was_wrong() { return wrong; }

}  // namespace tenon::bench
