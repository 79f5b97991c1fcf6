// The Backend over kernels/. Only codes go to the device, and only row numbers come back.
//
// Every call borrows a lane and waits for it before it returns, so what one call leaves on the
// device any other lane may read. Copies and kernels overlap across the workers' lanes.
#include "host/engine/backend.hpp"

#include "host/gpu/graph.hpp"
#include "host/gpu/lane.hpp"
#include "kernels/sorted_index.hpp"

namespace tenon::detail {
namespace {

using kernels::DeviceArray;

class GpuRanges final : public Ranges {
 public:
  GpuRanges(kernels::Runs runs, const Row* build_order, bool has_build_side, Lanes& lanes)
      : runs_(std::move(runs)),
        build_order_(build_order),
        has_build_side_(has_build_side),
        lanes_(lanes) {
    unmatched = runs_.unmatched;
  }

  std::uint64_t pairs() const override { return runs_.pairs; }

  Pairs expand(std::uint64_t first, std::size_t count) const override {
    const Pairs pairs{Vector<Row>(count), Vector<Row>(has_build_side_ ? count : 0)};
    lanes_.lease()->fetch_pairs(
        pairs.probe, pairs.build,
        [&](std::size_t done, std::size_t length, Row* probe, Row* build, kernels::Queue queue) {
          expand_runs(runs_, build_order_, first + done, length, probe, build, queue);
        });
    return pairs;
  }

 private:
  kernels::Runs runs_;
  const Row* build_order_;
  bool has_build_side_;
  Lanes& lanes_;
};

template <class Rule>
class GpuIndex final : public Index {
 public:
  GpuIndex(std::span<const std::uint64_t> codes, const Rule& rule, Matching matching, Lane& lane,
           Lanes& lanes)
      : rule_(rule),
        gives_pairs_(matching.names_partners()),
        index_(lane.upload(codes, rule), rule, matching, lane.queue()),
        lanes_(lanes) {
    lane.queue().wait();
  }

  std::unique_ptr<Ranges> probe(std::span<const std::uint64_t> codes) override {
    const auto lane = lanes_.lease();
    return std::make_unique<GpuRanges>(index_.probe(lane->upload(codes, rule_), lane->queue()),
                                       index_.build_order(), gives_pairs_, lanes_);
  }

  Vector<Row> last_pass() override {
    const auto lane = lanes_.lease();
    const kernels::RowList list = index_.last_pass(lane->queue());
    return lane->download(list.rows.span().first(list.count));
  }

 private:
  Rule rule_;
  bool gives_pairs_;
  kernels::SortedIndex<Rule> index_;
  Lanes& lanes_;
};

template <class Rule>
std::unique_ptr<Index> index_by(const Rule& rule, std::span<const std::uint64_t> codes,
                                Matching matching, Lanes& lanes) {
  return std::make_unique<GpuIndex<Rule>>(codes, rule, matching, *lanes.lease(), lanes);
}

Gpu describe(int device) {
  cudaDeviceProp properties{};
  kernels::check(cudaGetDeviceProperties(&properties, device), "describing itself");
  return {properties.name, properties.major * 10 + properties.minor, properties.totalGlobalMem};
}

class GpuBackend final : public Backend {
 public:
  GpuBackend(int device, const Limits& limits, std::int64_t memory, int threads)
      : name_("gpu: " + describe(device).name),
        limits_(limits),
        index_bytes_(memory / 2),
        worker_bytes_(memory / 2 / threads),
        lanes_(device, limits.gpu_staging_bytes) {}

  std::string name() const override { return name_; }
  std::string method(bool timed) const override {
    return timed ? "sort by partition, merge path, load-balanced expansion"
                 : "sort by partition, directory lookup, load-balanced expansion";
  }

  Appetite appetite(std::int64_t build_rows) const override {
    // A worker has the batch that it probes, and a few whose ranges wait to be expanded.
    const std::int64_t room = std::max<std::int64_t>(worker_bytes_ / 128, 1);
    const std::int64_t rows = std::min(
        room, std::clamp(build_rows, limits_.gpu_probe_rows_least, limits_.gpu_probe_rows_most));
    return {{rows, limits_.gpu_probe_bytes}, rows, std::min(room, limits_.gpu_window_rows)};
  }

  std::int64_t most_rows() const override {
    constexpr std::int64_t bytes_per_row = 40;  // see kernels/sorted_index.hpp
    return std::min(limits_.build_rows, index_bytes_ / bytes_per_row);
  }

  std::unique_ptr<Index> build(const Codes& codes, Matching matching, const Workers&) override {
    return kernels::with_code_type(codes.domain, [&]<class Code>(Code) -> std::unique_ptr<Index> {
      return index_by(kernels::EqualRule<Code>{static_cast<Code>(codes.domain)}, codes.values,
                      matching, lanes_);
    });
  }

  std::unique_ptr<Index> build_timed(const Points& points, const Timeline& line, Matching matching,
                                     const Workers&) override {
    return with_point_type(line, [&]<class Point>(Point) {
      return index_by(kernels::TimeRule<Point>(line), points, matching, lanes_);
    });
  }

  Order order(const Points& points, const Timeline& line, const Workers&) override {
    const auto sorted = with_point_type(line, [&]<class Point>(Point) {
      const auto lane = lanes_.lease();
      const kernels::TimeRule<Point> rule(line);
      auto rows = sort_for(rule, lane->upload(points, rule), lane->queue()).rows;
      lane->queue().wait();
      return std::make_shared<DeviceArray<Row>>(std::move(rows));
    });
    const Vector<Row> rows(sorted->size());
    std::vector<Row> cuts = {0};
    while (cuts.back() < rows.size())
      cuts.push_back(std::min<std::size_t>(cuts.back() + limits_.gpu_window_rows, rows.size()));
    return {rows, cuts, [=, this](std::size_t i) {
              lanes_.lease()->download(sorted->span().subspan(cuts[i], cuts[i + 1] - cuts[i]),
                                       &rows[cuts[i]]);
            }};
  }

  std::unique_ptr<Ranges> cross(const Vector<Row>& order, const PairSpace& space) override {
    return gpu_cross(order, space, lanes_);
  }
  std::unique_ptr<Triangles> triangles(const Adjacency& upward) override {
    return gpu_triangles(upward, lanes_);
  }
  std::unique_ptr<Similarities> similarities(const Paths& paths) override {
    return gpu_similarities(paths, lanes_);
  }

 private:
  std::string name_;
  Limits limits_;
  std::int64_t index_bytes_;
  std::int64_t worker_bytes_;
  Lanes lanes_;
};

}  // namespace

Devices find_gpus() {
  Devices found;
  int count = 0;
  if (const cudaError_t status = cudaGetDeviceCount(&count); status != cudaSuccess || count == 0) {
    static_cast<void>(cudaGetLastError());
    found.why_no_gpu = status == cudaErrorInsufficientDriver
                           ? "there is no NVIDIA driver, or it is too old for CUDA " +
                                 std::to_string(CUDART_VERSION / 1000)
                           : cudaGetErrorString(status == cudaSuccess ? cudaErrorNoDevice : status);
    return found;
  }
  for (int device = 0; device < count; ++device) found.gpus.push_back(describe(device));
  return found;
}

std::unique_ptr<Backend> gpu_backend(const Limits& limits, int threads) {
  if (const Devices found = find_gpus(); found.gpus.empty()) {
    throw Error(ErrorKind::device,
                "no GPU can be used: " + found.why_no_gpu + ". Try --device cpu");
  }
  int device = 0;
  kernels::check(cudaGetDevice(&device), "being selected");
  kernels::check(kernels::can_launch(), "loading this build's kernels");
  std::size_t free = 0;
  std::size_t total = 0;
  kernels::check(cudaMemGetInfo(&free, &total), "describing itself");
  return std::make_unique<GpuBackend>(device, limits,
                                      std::min<std::int64_t>(free, limits.gpu_bytes), threads);
}

}  // namespace tenon::detail
