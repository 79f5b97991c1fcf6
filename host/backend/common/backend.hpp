// The seam between operators and hardware: codes go in, and row numbers come out.
#pragma once

#include <future>
#include <memory>
#include <span>

#include "host/backend/common/graph.hpp"
#include "host/backend/common/order.hpp"
#include "host/backend/common/pair_space.hpp"
#include "host/base/limits.hpp"
#include "host/keys/points.hpp"
#include "tenon/context.hpp"

namespace tenon::detail {

using kernels::Emit;
using kernels::LastPass;
using kernels::Matching;

/// Result rows as row numbers. The last pass has no `probe` rows, and `build` means nothing (and
/// may be empty) where a probe row is emitted for its own sake, as in semi and anti.
struct Pairs {
  Vector<Row> probe;
  Vector<Row> build;  ///< `no_row` pads
  /// The probe rows are consecutive, so their columns need no copy.
  bool consecutive = false;
  /// Of the k closest: each pair's place among its probe row's, from 0. `no_row` pads.
  Vector<Row> ranks = {};

  std::size_t size() const { return std::max(probe.size(), build.size()); }
  Pairs slice(std::size_t first, std::size_t count) const {
    const auto part = [=](const Vector<Row>& rows) {
      return rows.empty() ? rows : rows.slice(first, count);
    };
    return {part(probe), part(build), consecutive, part(ranks)};
  }
};

/// One probe batch's partners, not yet expanded. It stays on its device.
class Ranges {
 public:
  virtual ~Ranges() = default;
  virtual std::uint64_t pairs() const = 0;
  /// Pairs `first .. first + count`. Thread-safe.
  virtual Pairs expand(std::uint64_t first, std::size_t count) const = 0;

  Row unmatched = 0;  ///< probe rows
  /// So many of the first pairs have come back from the device already. They are free to `expand`,
  /// in windows that do not reach past them.
  std::uint64_t fetched = 0;
};

/// A probe batch on its way to a device.
class StagedProbe {
 public:
  virtual ~StagedProbe() = default;
  /// Sets the codes of the rows from `first_row` on. Different rows may be set side by side.
  virtual void fill(std::size_t first_row, std::span<const std::uint64_t> codes) = 0;
  /// Once every row is set.
  virtual std::unique_ptr<Ranges> match() = 0;
};

/// The build side's key groups. The index must outlive its ranges and staged probes.
class Index {
 public:
  virtual ~Index() = default;
  /// Of codes or of points, as the index is. Thread-safe.
  virtual std::unique_ptr<Ranges> probe(std::span<const std::uint64_t> codes) = 0;
  /// For a batch that several workers fill. Null where the index is on the host.
  virtual std::unique_ptr<StagedProbe> stage(std::size_t /*rows*/) { return nullptr; }
  /// The build rows that every probe passes over, however short it is.
  virtual std::int64_t swept_rows() const { return 0; }
  /// The build rows of `Matching::last_pass`, ascending, once every probe is done.
  virtual Vector<Row> last_pass() = 0;
};

/// Of points. It also gives each row's partners as they stand in the sorted rows.
class BandIndex : public Index {
 public:
  /// The build rows by key and time. Those that can match nothing are last, or left out.
  virtual Vector<Row> order() = 0;
  /// Thread-safe.
  virtual Vector<Range> ranges(std::span<const std::uint64_t> points) = 0;
};

class PartnerRanges : public Ranges {
 public:
  /// A range for each probe row, of which only the `count` of its partners means anything.
  virtual Vector<Range> lengths() const = 0;
};

/// For a timeline whose match `lists_partners`. Its pairs are in probe order.
class PartnerIndex : public Index {
 public:
  explicit PartnerIndex(const Timeline& line) : closest_(line.match.closest) {}

  std::unique_ptr<Ranges> probe(std::span<const std::uint64_t> points) final {
    return probe_for(points, closest_);
  }
  /// With another number of the closest.
  virtual std::unique_ptr<PartnerRanges> probe_for(std::span<const std::uint64_t> points,
                                                   Row closest) = 0;

 private:
  Row closest_;
};

/// The rows of a last pass, from a flag for each build row.
template <class Flags>
Vector<Row> last_pass_rows(const Flags& matched, LastPass pass) {
  const Vector<Row> rows(matched.size() + 1);
  std::size_t end = 0;
  for (std::size_t row = 0; row < matched.size(); ++row) {
    rows[end] = static_cast<Row>(row);
    end += matched[row] == (pass == LastPass::matched);
  }
  return rows.slice(0, end);
}

/// How much a backend wants at a time.
struct BatchSizing {
  BlockSize probe_least;
  std::int64_t probe_rows_most;
  std::int64_t pairs;
};

/// The backend must outlive all that it makes. Its device may still be starting: every call but
/// `method` and `most_rows` waits for that, and throws if it failed.
class Backend {
 public:
  virtual ~Backend() = default;
  virtual std::string name() const = 0;
  /// How it joins, for a plan.
  virtual std::string method(const std::optional<kernels::TimeOptions>& time) const = 0;
  /// See `Index::swept_rows`.
  virtual BatchSizing batch_sizing(std::int64_t swept_rows) const = 0;
  /// That it can index, or sort, at once. The number falls when the device's memory becomes known.
  virtual std::int64_t most_rows() const = 0;
  virtual std::unique_ptr<Index> build(const Codes& codes, Matching matching,
                                       const Workers& workers) = 0;
  virtual std::unique_ptr<BandIndex> build_timed(const Points& points, const Timeline& line,
                                                 Matching matching, const Workers& workers) = 0;
  virtual std::unique_ptr<PartnerIndex> build_listed(const Points& points, const Timeline& line,
                                                     Matching matching, const Workers& workers) = 0;
  /// The rows in the stable order of their points, none of which is `nowhere`.
  virtual Order order(const Points& points, const Timeline& line, const Workers& workers) = 0;
  /// The pairs of `space`, which outlives them, as (probe, build). `order` has each member's row.
  virtual std::unique_ptr<Ranges> cross(const Vector<Row>& order, const PairSpace& space) = 0;
  virtual std::unique_ptr<Triangles> triangles(const Adjacency& upward) = 0;
  virtual std::unique_ptr<Similarities> similarities(const Paths& paths) = 0;
};

std::unique_ptr<Backend> cpu_backend(const Limits& limits);
/// On that GPU, or else on the calling thread's current one. `threads` will share its memory.
std::unique_ptr<Backend> gpu_backend(const Limits& limits, int threads,
                                     std::optional<int> gpu = {});
/// The CUDA device that is current on this thread, or 0 where there is none.
int current_gpu();
/// For the command, where no other code uses CUDA. Threads then stay on the device that they last
/// worked on, since going back to device 0 would start that device too.
void leave_gpu_selected();
/// Starts the GPU on a thread of its own, which the future's destructor waits for. A failure is
/// left for the first backend to report.
std::future<void> start_gpu(int gpu);
/// Leaves `cpu_threads` unset.
Devices find_gpus();

}  // namespace tenon::detail
