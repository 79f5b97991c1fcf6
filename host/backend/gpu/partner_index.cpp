// Overlap and the k closest, for rows on the host: points go up, and pairs come back in windows.
#include "kernels/range/partner_index.hpp"

#include "host/backend/gpu/index.hpp"

namespace tenon::detail {
namespace {

class GpuLists final : public PartnerRanges {
 public:
  GpuLists(std::unique_ptr<kernels::PartnerLists> lists, bool names_partners, bool has_ranks,
           const GpuDevice& device)
      : lists_(std::move(lists)),
        names_partners_(names_partners),
        has_ranks_(has_ranks),
        device_(device) {
    unmatched = lists_->totals.unmatched;
  }

  std::uint64_t pairs() const override { return lists_->totals.pairs; }

  Vector<Range> lengths() const override {
    return device_.stream().download(lists_->ranges.span());
  }

  Pairs expand(std::uint64_t first, std::size_t count) const override {
    const GpuStream stream = device_.stream();
    const kernels::Queue queue = stream.queue();
    const Vector<Row> ranks = stream.pinned<Row>(has_ranks_ ? count : 0);
    Pairs pairs = stream.fetch_pairs(
        count, names_partners_, [&](std::size_t done, std::size_t length, Row* probe, Row* build) {
          const kernels::DeviceArray<Row> own(has_ranks_ ? length : 0, queue);
          lists_->write(first + done, length, probe, build, own.data(), queue);
          if (has_ranks_) queue.copy(own.span(), ranks.data() + done);
        });
    pairs.ranks = ranks;
    return pairs;
  }

 private:
  std::unique_ptr<kernels::PartnerLists> lists_;
  bool names_partners_;
  bool has_ranks_;
  const GpuDevice& device_;
};

class GpuPartnerIndex final : public PartnerIndex {
 public:
  GpuPartnerIndex(const Points& points, const Timeline& line, Matching matching,
                  const GpuDevice& device, const GpuStream& stream, const Workers& workers)
      : PartnerIndex(line),
        index_(kernels::PartnerIndex::of(stream.upload<std::uint64_t>(points, workers).span(), line,
                                         matching, stream.queue())),
        matching_(matching),
        device_(device) {}

  std::unique_ptr<PartnerRanges> probe_for(std::span<const std::uint64_t> words,
                                           Row closest) override {
    const GpuStream stream = device_.stream();
    return std::make_unique<GpuLists>(
        index_->probe(stream.upload(words).span(), closest, stream.queue()),
        matching_.names_partners(), closest > 0, device_);
  }

  Vector<Row> last_pass() override {
    const GpuStream stream = device_.stream();
    const kernels::RowList list = index_->last_pass(stream.queue());
    return stream.download(list.rows.span().first(list.count));
  }

 private:
  std::unique_ptr<kernels::PartnerIndex> index_;
  Matching matching_;
  const GpuDevice& device_;
};

}  // namespace

std::unique_ptr<PartnerIndex> gpu_partner_index(const Points& points, const Timeline& line,
                                                Matching matching, const GpuDevice& device,
                                                const Workers& workers) {
  return std::make_unique<GpuPartnerIndex>(points, line, matching, device, device.stream(),
                                           workers);
}

}  // namespace tenon::detail
