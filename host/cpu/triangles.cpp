// Marks a vertex's neighbours in a table, and looks their neighbours up in it. Vertices are
// numbered by degree, so nearly all lookups fall in the table's last few cache lines.
#include <atomic>

#include "host/cpu/graph.hpp"
#include "host/engine/pool.hpp"

namespace tenon::detail {
namespace {

class CpuTriangles final : public Triangles {
 public:
  explicit CpuTriangles(Adjacency upward) : graph_(std::move(upward)), tallies_(graph_.vertices()) {
    std::ranges::fill(tallies_, 0);
  }

  std::uint64_t count(Range vertices) override {
    std::uint64_t total = 0;
    with_marks(flags_, vertices, [&](Row a, const std::uint8_t* marks) {
      for (const Row b : graph_.of(a)) {
        Row closed = 0;
#pragma GCC unroll 4
        for (const Row c : graph_.of(b)) closed += marks[c];
        total += closed;
      }
    });
    return total;
  }

  Vector<Triangle> list(Range vertices) override {
    const Vector<Triangle> found(count(vertices) + 1);
    Triangle* next = found.data();
    with_marks(flags_, vertices, [&](Row a, const std::uint8_t* marks) {
      for (const Row b : graph_.of(a)) {
        for (const Row c : graph_.of(b)) {
          *next = {a, b, c};
          next += marks[c];
        }
      }
    });
    return found.slice(0, found.size() - 1);
  }

  // A mark also counts its vertex's triangles, so the shared counts grow once an arc.
  void tally(Range vertices) override {
    with_marks(counters_, vertices, [&](Row a, Row* marks) {
      std::uint64_t own = 0;
      for (const Row b : graph_.of(a)) {
        Row closed = 0;
        for (const Row c : graph_.of(b)) {
          const Row hit = marks[c] != 0;
          marks[c] += hit;
          closed += hit;
        }
        marks[b] += closed;
        own += closed;
      }
      add(a, own);
      for (const Row b : graph_.of(a)) add(b, marks[b] - 1);
    });
  }

  Vector<std::uint64_t> tallies() override { return tallies_; }

 private:
  /// Calls `visit(a, marks)` while the neighbours of `a` are marked with 1.
  template <class Mark, class Visit>
  void with_marks(Pool<std::vector<Mark>>& pool, Range vertices, Visit visit) const {
    const auto table = pool.lease(graph_.vertices());
    Mark* const marks = table->data();
    for (Row a = vertices.first; a < vertices.first + vertices.count; ++a) {
      if (graph_.degree(a) < 2) continue;
      for (const Row b : graph_.of(a)) marks[b] = 1;
      visit(a, marks);
      for (const Row b : graph_.of(a)) marks[b] = 0;
    }
  }

  void add(Row vertex, std::uint64_t triangles) const {
    if (triangles)
      std::atomic_ref(tallies_[vertex]).fetch_add(triangles, std::memory_order_relaxed);
  }

  Adjacency graph_;
  Vector<std::uint64_t> tallies_;
  Pool<std::vector<std::uint8_t>> flags_;
  Pool<std::vector<Row>> counters_;
};

}  // namespace

std::unique_ptr<Triangles> cpu_triangles(const Adjacency& upward) {
  return std::make_unique<CpuTriangles>(upward);
}

}  // namespace tenon::detail
