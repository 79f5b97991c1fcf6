// The Backend over kernels/. Only codes go to the device, and only row numbers come back. Copies
// and kernels overlap across the workers' streams.
#include "host/backend/common/backend.hpp"

#include <bit>

#include "host/backend/gpu/graph.hpp"
#include "host/backend/gpu/index.hpp"
#include "kernels/sort/sort.hpp"

namespace tenon::detail {
namespace {

class GpuBackend final : public Backend {
 public:
  GpuBackend(int number, const Limits& limits, int threads)
      : limits_(limits), threads_(threads), device_(number, limits) {}

  std::string name() const override {
    const kernels::DeviceResources& gpu = device_.started();
    return (gpu.device() ? "gpu " + std::to_string(gpu.device()) : "gpu") + ": " + gpu.name();
  }
  std::string method(const std::optional<kernels::TimeOptions>& time) const override {
    if (time && (time->pick == kernels::Pick::overlap || time->closest > 0))
      return "radix sort, binary search, a thread for each pair";
    return time ? "sort by partition, merge path, load-balanced expansion"
                : "sort by partition, directory lookup, load-balanced expansion of repeated keys";
  }

  BatchSizing batch_sizing(std::int64_t swept_rows) const override {
    device_.started();
    // Half the memory is the workers'. Each has the batch that it probes, and a few whose ranges
    // wait to be expanded.
    const std::int64_t room = std::max<std::int64_t>(device_.memory() / 2 / threads_ / 128, 1);
    const std::int64_t wanted = std::bit_ceil<std::uint64_t>(swept_rows);
    const std::int64_t rows = std::min(
        room, std::clamp(wanted, limits_.gpu_probe_rows_least, limits_.gpu_probe_rows_most));
    // A batch may end with part of a read, so that a short row group is a batch as it stands.
    const std::int64_t least = rows - std::min(rows, limits_.block_rows) * 3 / 4;
    return {{least, limits_.gpu_probe_bytes}, rows, std::min(room, limits_.gpu_window_rows)};
  }

  std::int64_t most_rows() const override {
    constexpr std::int64_t bytes_per_row = 40;  // see kernels/join/sorted_index.hpp
    return std::min(limits_.build_rows, device_.memory() / 2 / bytes_per_row);
  }

  std::unique_ptr<Index> build(const Codes& codes, Matching matching,
                               const Workers& workers) override {
    return gpu_index(codes, matching, batch_sizing(0).pairs, device_, workers);
  }

  std::unique_ptr<PartnerIndex> build_listed(const Points& points, const Timeline& line,
                                             Matching matching, const Workers& workers) override {
    return gpu_partner_index(points, line, matching, device_, workers);
  }

  std::unique_ptr<BandIndex> build_timed(const Points& points, const Timeline& line,
                                         Matching matching, const Workers& workers) override {
    return gpu_time_index(points, line, matching, batch_sizing(0).pairs, device_, workers);
  }

  Order order(const Points& points, const Timeline& line, const Workers& workers) override {
    const auto sorted = with_point_type(line, [&]<class Point>(Point) {
      const GpuStream stream = device_.stream();
      auto rows = sort_for(kernels::TimeRule<Point>(line),
                           stream.upload(points_in<Point>(points), workers), stream.queue())
                      .rows;
      stream.queue().wait();
      return std::make_shared<kernels::DeviceArray<Row>>(std::move(rows));
    });
    const Vector<Row> rows(sorted->size(), workers.allocator());
    std::vector<Row> cuts = {0};
    while (cuts.back() < rows.size())
      cuts.push_back(std::min<std::size_t>(cuts.back() + limits_.gpu_window_rows, rows.size()));
    return {rows, cuts, [=, this](std::size_t i) {
              device_.stream().download(sorted->span().subspan(cuts[i], cuts[i + 1] - cuts[i]),
                                        &rows[cuts[i]]);
            }};
  }

  std::unique_ptr<Ranges> cross(const Vector<Row>& order, const PairSpace& space) override {
    return gpu_cross(order, space, device_);
  }
  std::unique_ptr<Triangles> triangles(const Adjacency& upward) override {
    return gpu_triangles(upward, device_);
  }
  std::unique_ptr<Similarities> similarities(const Paths& paths) override {
    return gpu_similarities(paths, device_);
  }

 private:
  Limits limits_;
  int threads_;
  GpuDevice device_;
};

}  // namespace

std::unique_ptr<Backend> gpu_backend(const Limits& limits, int threads, std::optional<int> gpu) {
  return std::make_unique<GpuBackend>(gpu ? *gpu : current_gpu(), limits, threads);
}

int current_gpu() {
  int number = 0;
  // Where this fails, so does the device's start, which says why.
  static_cast<void>(cudaGetDevice(&number));
  return number;
}

}  // namespace tenon::detail
