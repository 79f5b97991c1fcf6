// A probe batch is one round trip. Workers write its codes into pinned memory. The copy to the
// device, the kernels, and the copy back of the totals and the first pairs are then queued
// together, and waited for once. Only pairs beyond those take a trip of their own.
#include "host/backend/gpu/index.hpp"

#include "kernels/join/sorted_index.hpp"

namespace tenon::detail {
namespace {

using kernels::DeviceArray;

/// Narrows codes on their way to the device; `no_code` becomes the domain.
template <class Code>
void to_device_codes(const kernels::EqualRule<Code>& rule, std::span<const std::uint64_t> codes,
                     Code* out) {
  std::ranges::transform(codes, out, [domain = std::uint64_t{rule.domain}](std::uint64_t code) {
    return static_cast<Code>(std::min(code, domain));
  });
}

template <class Point>
void to_device_codes(const kernels::TimeRule<Point>& /*rule*/, std::span<const std::uint64_t> words,
                     Point* out) {
  std::ranges::copy(points_in<Point>(words), out);
}

class GpuRanges final : public Ranges {
 public:
  /// Waits for `stream`, and brings back up to `expected` pairs with the totals.
  GpuRanges(kernels::Matched matched, std::size_t expected, const Row* build_order,
            Matching matching, const GpuDevice& device, const GpuStream& stream)
      : matched_(std::move(matched)),
        build_order_(build_order),
        names_partners_(matching.names_partners()),
        device_(device) {
    const kernels::Queue queue = stream.queue();
    const bool ready = matched_.has_pairs();
    if (ready) expected = std::min(expected, matched_.probe_rows.size());
    const Vector<kernels::Totals> totals = stream.pinned<kernels::Totals>(1);
    head_ = {stream.pinned<Row>(expected), stream.pinned<Row>(names_partners_ ? expected : 0),
             ready && matching.emit == Emit::pairs_or_padding};

    const DeviceArray<Row> expanded_probe(ready ? 0 : head_.probe.size(), queue);
    const DeviceArray<Row> expanded_build(ready ? 0 : head_.build.size(), queue);
    Row* const probe = (ready ? matched_.probe_rows : expanded_probe).data();
    Row* const build = (ready ? matched_.build_rows : expanded_build).data();
    if (!ready) expand_runs(matched_.runs, build_order_, 0, expected, probe, build, queue);
    pad_pairs(matched_.runs.totals.data(), expected, probe, build, queue);
    queue.copy(std::span(probe, head_.probe.size()), head_.probe.data());
    queue.copy(std::span(build, head_.build.size()), head_.build.data());
    queue.copy(matched_.runs.totals.span(), totals.data());
    queue.wait();

    pairs_ = totals[0].pairs;
    unmatched = totals[0].unmatched;
    fetched = std::min<std::uint64_t>(pairs_, expected);
    if (fetched == pairs_) matched_ = {};
  }

  std::uint64_t pairs() const override { return pairs_; }

  Pairs expand(std::uint64_t first, std::size_t count) const override {
    if (first + count <= fetched) return head_.slice(first, count);
    const GpuStream stream = device_.stream();
    return stream.fetch_pairs(
        count, names_partners_, [&](std::size_t done, std::size_t length, Row* probe, Row* build) {
          write_pairs(matched_, build_order_, first + done, length, probe, build, stream.queue());
        });
  }

 private:
  kernels::Matched matched_;
  const Row* build_order_;
  bool names_partners_;
  const GpuDevice& device_;
  std::uint64_t pairs_ = 0;
  Pairs head_;
};

template <class Rule, class Interface = Index>
class GpuIndex : public Interface {
 public:
  GpuIndex(std::span<const std::uint64_t> words, const Rule& rule, Matching matching,
           std::size_t window, const GpuDevice& device, const GpuStream& stream,
           const Workers& workers)
      : rule_(rule),
        matching_(matching),
        window_(window),
        device_(device),
        index_(upload(words, stream, workers), rule, matching, kernels::Gatherer::host,
               stream.queue()) {
    stream.queue().wait();
  }

  std::unique_ptr<Ranges> probe(std::span<const std::uint64_t> codes) override {
    Staged staged(*this, codes.size() / row_words);
    staged.fill(0, codes);
    return staged.match();
  }

  std::unique_ptr<StagedProbe> stage(std::size_t rows) override {
    return std::make_unique<Staged>(*this, rows);
  }

  std::int64_t swept_rows() const override { return index_.swept_rows(); }

  Vector<Row> last_pass() override {
    const GpuStream stream = device_.stream();
    const kernels::RowList list = index_.last_pass(stream.queue());
    return stream.download(list.rows.span().first(list.count));
  }

 protected:
  using Code = typename Rule::Code;
  static constexpr std::size_t row_words = sizeof(Code) > sizeof(std::uint64_t) ? 2 : 1;

  class Staged final : public StagedProbe {
   public:
    Staged(GpuIndex& index, std::size_t rows)
        : index_(index), codes_(index.device_.stream().template pinned<Code>(rows)) {}

    void fill(std::size_t first_row, std::span<const std::uint64_t> codes) override {
      to_device_codes(index_.rule_, codes, codes_.data() + first_row);
    }
    std::unique_ptr<Ranges> match() override { return index_.match(std::exchange(codes_, {})); }

   private:
    GpuIndex& index_;
    Vector<Code> codes_;
  };

  DeviceArray<Code> upload(std::span<const std::uint64_t> words, const GpuStream& stream,
                           const Workers& workers) const {
    return stream.upload<Code>(
        words.size() / row_words, workers, [&](std::size_t first, std::span<Code> part) {
          to_device_codes(rule_, words.subspan(first * row_words, part.size() * row_words),
                          part.data());
        });
  }

  std::unique_ptr<Ranges> match(std::span<const Code> pinned_codes) {
    const std::size_t rows = pinned_codes.size();
    const GpuStream stream = device_.stream();
    DeviceArray<Code> codes(rows, stream.queue());
    stream.queue().copy(pinned_codes, codes.data());
    auto ranges = std::make_unique<GpuRanges>(index_.probe(std::move(codes), stream.queue()),
                                              expected_pairs(rows), index_.build_order(), matching_,
                                              device_, stream);
    if (rows > 0) pairs_per_row_ = static_cast<double>(ranges->pairs()) / rows;
    return ranges;
  }

  /// A little more than the last batch gave for as many rows. Too few cost a second wait, and too
  /// many only idle bytes on the bus.
  std::size_t expected_pairs(std::size_t rows) const {
    if (matching_.count_only || matching_.emit == Emit::nothing) return 0;
    constexpr double margin = 1.0 + 1.0 / 32;
    const double most = std::max(rows * margin, static_cast<double>(window_));
    return std::min(most, rows * (pairs_per_row_ * margin) + std::min<std::size_t>(rows, 1024));
  }

  Rule rule_;
  Matching matching_;
  std::size_t window_;
  const GpuDevice& device_;
  kernels::SortedIndex<Rule> index_;
  std::atomic<double> pairs_per_row_ = 1;
};

template <class Point>
class GpuTimeIndex final : public GpuIndex<kernels::TimeRule<Point>, BandIndex> {
 public:
  using GpuIndex<kernels::TimeRule<Point>, BandIndex>::GpuIndex;

  Vector<Row> order() override {
    return this->device_.stream().download(this->index_.finder().order.span());
  }

  Vector<Range> ranges(std::span<const std::uint64_t> points) override {
    const GpuStream stream = this->device_.stream();
    const auto found = this->index_.finder().find(this->upload(points, stream, {}),
                                                  {.in_order = true}, nullptr, stream.queue());
    return stream.download(found.ranges.span());
  }
};

}  // namespace

std::unique_ptr<Index> gpu_index(const Codes& codes, Matching matching, std::size_t window,
                                 const GpuDevice& device, const Workers& workers) {
  return kernels::with_code_type(codes.domain, [&]<class Code>(Code) -> std::unique_ptr<Index> {
    const kernels::EqualRule<Code> rule{static_cast<Code>(codes.domain)};
    return std::make_unique<GpuIndex<kernels::EqualRule<Code>>>(
        codes.values, rule, matching, window, device, device.stream(), workers);
  });
}

std::unique_ptr<BandIndex> gpu_time_index(const Points& points, const Timeline& line,
                                          Matching matching, std::size_t window,
                                          const GpuDevice& device, const Workers& workers) {
  return with_point_type(line, [&]<class Point>(Point) -> std::unique_ptr<BandIndex> {
    const kernels::TimeRule<Point> rule(line);
    return std::make_unique<GpuTimeIndex<Point>>(points, rule, matching, window, device,
                                                 device.stream(), workers);
  });
}

}  // namespace tenon::detail
