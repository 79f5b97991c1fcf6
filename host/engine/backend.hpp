// The seam between operators and hardware: codes go in, and row numbers come out.
#pragma once

#include <memory>
#include <span>

#include "host/engine/graph.hpp"
#include "host/engine/limits.hpp"
#include "host/engine/order.hpp"
#include "host/engine/pair_space.hpp"
#include "host/engine/points.hpp"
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

  std::size_t size() const { return std::max(probe.size(), build.size()); }
  Pairs slice(std::size_t first, std::size_t count) const {
    return {probe.empty() ? probe : probe.slice(first, count),
            build.empty() ? build : build.slice(first, count), consecutive};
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
};

/// The build side's key groups. It outlives its ranges.
class Index {
 public:
  virtual ~Index() = default;
  /// Of codes or of points, as the index is. Thread-safe.
  virtual std::unique_ptr<Ranges> probe(std::span<const std::uint64_t> codes) = 0;
  /// The build rows of `Matching::last_pass`, ascending, once every probe is done.
  virtual Vector<Row> last_pass() = 0;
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
struct Appetite {
  BlockSize probe_least;
  std::int64_t probe_rows_most;
  std::int64_t pairs;
};

/// It outlives all that it makes.
class Backend {
 public:
  virtual ~Backend() = default;
  virtual std::string name() const = 0;
  /// How it joins, for a plan.
  virtual std::string method(bool timed) const = 0;
  virtual Appetite appetite(std::int64_t build_rows) const = 0;
  /// That it can index, or sort, at once.
  virtual std::int64_t most_rows() const = 0;
  virtual std::unique_ptr<Index> build(const Codes& codes, Matching matching,
                                       const Workers& workers) = 0;
  virtual std::unique_ptr<Index> build_timed(const Points& points, const Timeline& line,
                                             Matching matching, const Workers& workers) = 0;
  /// The rows in the stable order of their points, none of which is `nowhere`.
  virtual Order order(const Points& points, const Timeline& line, const Workers& workers) = 0;
  /// The pairs of `space`, which outlives them, as (probe, build). `order` has each member's row.
  virtual std::unique_ptr<Ranges> cross(const Vector<Row>& order, const PairSpace& space) = 0;
  virtual std::unique_ptr<Triangles> triangles(const Adjacency& upward) = 0;
  virtual std::unique_ptr<Similarities> similarities(const Paths& paths) = 0;
};

std::unique_ptr<Backend> cpu_backend(const Limits& limits);
/// On the calling thread's current CUDA device. `threads` will share its memory. Throws where it
/// cannot be used.
std::unique_ptr<Backend> gpu_backend(const Limits& limits, int threads);
/// Leaves `cpu_threads` unset.
Devices find_gpus();

}  // namespace tenon::detail
