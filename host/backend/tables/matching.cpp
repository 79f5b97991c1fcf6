#include "host/backend/tables/matching.hpp"

#include "host/backend/tables/views.hpp"
#include "kernels/cross/cross.hpp"
#include "kernels/join/sorted_index.hpp"
#include "kernels/range/partner_index.hpp"

namespace tenon::detail {
namespace {

using kernels::DeviceArray;
using kernels::Queue;

/// Ranges whose maps `write` makes. It keeps alive what it reads, and need not wait for the queue.
class WrittenRanges final : public DeviceRanges {
 public:
  using Write = std::function<PairMaps(std::uint64_t first, std::size_t count, Queue queue)>;

  WrittenRanges(std::uint64_t pairs, Write write, GpuMemory& memory)
      : pairs_(pairs), write_(std::move(write)), memory_(memory) {}

  std::uint64_t pairs() const override { return pairs_; }
  PairMaps expand(std::uint64_t first, std::size_t count) const override {
    const GpuStream stream = memory_.stream();
    PairMaps maps = write_(first, count, stream.queue());
    stream.queue().wait();
    return maps;
  }

 private:
  std::uint64_t pairs_;
  Write write_;
  GpuMemory& memory_;
};

template <class Rule>
class ColumnIndex final : public TableIndex {
 public:
  using Encode = std::function<DeviceArray<typename Rule::Code>(const MatchColumns&, Queue)>;

  ColumnIndex(const MatchColumns& build, Encode encode, const Rule& rule, Matching matching,
              GpuMemory& memory, Queue queue)
      : encode_(std::move(encode)),
        index_(encode_(build, queue), rule, matching, kernels::Gatherer::device, queue),
        matching_(matching),
        memory_(memory) {
    queue.wait();
  }

  DeviceRangesPtr probe(const MatchColumns& rows) const override {
    const GpuStream stream = memory_.stream();
    auto codes = encode_(rows, stream.queue());
    const std::size_t size = codes.size();
    kernels::Matched matched = index_.probe(std::move(codes), stream.queue());
    const kernels::Totals totals = read_back(matched.runs.totals.data(), stream.queue());

    const bool pads = matching_.emit == Emit::pairs_or_padding;
    const bool in_order = matching_.in_order || (pads && matched.has_pairs() && swept_rows() == 0);
    const bool each_once =
        totals.pairs == size && (matching_.emit != Emit::pairs || totals.unmatched == 0);
    const auto labelled = [=](PairMaps maps, std::uint64_t first) {
      if (in_order && each_once) maps.probe.first = first;
      maps.build.has_padding = pads && totals.unmatched > 0;
      return maps;
    };
    std::shared_ptr<DeviceRanges> ranges;
    if (matched.has_pairs()) {
      const PairMaps written{memory_.row_map(std::move(matched.probe_rows)).slice(0, totals.pairs),
                             memory_.row_map(std::move(matched.build_rows)).slice(0, totals.pairs)};
      ranges = std::make_shared<ListedPairs>(labelled(written, 0));
    } else {
      const auto runs = std::make_shared<kernels::Runs>(std::move(matched.runs));
      const auto write = [=, this](std::uint64_t first, std::size_t count, Queue queue) {
        DeviceArray<Row> probe(count, queue);
        DeviceArray<Row> build(matching_.names_partners() ? count : 0, queue);
        expand_runs(*runs, index_.build_order(), first, count, probe.data(), build.data(), queue);
        return labelled({memory_.row_map(std::move(probe)), memory_.row_map(std::move(build))},
                        first);
      };
      ranges = std::make_shared<WrittenRanges>(totals.pairs, write, memory_);
    }
    ranges->unmatched = totals.unmatched;
    return ranges;
  }

  RowMap last_pass() const override {
    return memory_.row_map(index_.last_pass(memory_.stream().queue()));
  }

  std::int64_t swept_rows() const override { return index_.swept_rows(); }

 private:
  Encode encode_;  // holds the build keys, which the encoder reads
  kernels::SortedIndex<Rule> index_;
  Matching matching_;
  GpuMemory& memory_;
};

/// For overlap and the k closest.
class ListingIndex final : public TableIndex {
 public:
  ListingIndex(std::shared_ptr<const ColumnPoints> points, const MatchColumns& build,
               Matching matching, GpuMemory& memory, Queue queue)
      : points_(std::move(points)), matching_(matching), memory_(memory) {
    const auto built = points_->encode_words(build, match().build_spans, queue);
    reversed = built.reversed;
    index_ = kernels::PartnerIndex::of(built.words.span(), points_->line(), matching, queue);
  }

  DeviceRangesPtr probe(const MatchColumns& rows) const override {
    const GpuStream stream = memory_.stream();
    const auto probes = points_->encode_words(rows, match().probe_spans, stream.queue());
    const std::shared_ptr<const kernels::PartnerLists> lists =
        index_->probe(probes.words.span(), match().closest, stream.queue());
    const bool pads = matching_.emit == Emit::pairs_or_padding && lists->totals.unmatched > 0;
    const auto write = [=, this](std::uint64_t first, std::size_t count, Queue queue) {
      DeviceArray<Row> probe(count, queue);
      DeviceArray<Row> build(matching_.names_partners() ? count : 0, queue);
      DeviceArray<Row> ranks(match().closest > 0 ? count : 0, queue);
      lists->write(first, count, probe.data(), build.data(), ranks.data(), queue);
      PairMaps maps{memory_.row_map(std::move(probe)), memory_.row_map(std::move(build)),
                    memory_.row_map(std::move(ranks))};
      maps.build.has_padding = maps.ranks.has_padding = pads;
      return maps;
    };
    auto ranges = std::make_shared<WrittenRanges>(lists->totals.pairs, write, memory_);
    ranges->unmatched = lists->totals.unmatched;
    ranges->reversed = probes.reversed;
    return ranges;
  }

  RowMap last_pass() const override {
    return memory_.row_map(index_->last_pass(memory_.stream().queue()));
  }
  std::int64_t swept_rows() const override { return 0; }

 private:
  const kernels::TimeMatch& match() const { return points_->line().match; }

  std::shared_ptr<const ColumnPoints> points_;
  std::unique_ptr<kernels::PartnerIndex> index_;
  Matching matching_;
  GpuMemory& memory_;
};

}  // namespace

std::unique_ptr<TableIndex> index_columns(const MatchColumns& build, bool nulls_equal,
                                          const std::optional<TimeCondition>& time,
                                          Matching matching, GpuMemory& memory) {
  const GpuStream stream = memory.stream();
  const std::vector<kernels::KeyColumn> keys = keys_of(build.keys, build.keys);
  const auto index = [&]<class Rule>(const Rule& rule,
                                     const auto& encode) -> std::unique_ptr<TableIndex> {
    return std::make_unique<ColumnIndex<Rule>>(build, encode, rule, matching, memory,
                                               stream.queue());
  };
  if (!time) {
    const auto encoder =
        std::make_shared<kernels::KeyEncoder>(keys, nulls_equal, false, stream.queue());
    require_valid_keys(*encoder, build.keys);
    return kernels::with_code_type(encoder->domain(), [&]<class Code>(Code) {
      return index(kernels::EqualRule<Code>{static_cast<Code>(encoder->domain())},
                   [=](const MatchColumns& rows, Queue queue) {
                     return encoder->encode<Code>(keys_of(rows.keys, build.keys), queue);
                   });
    });
  }
  const auto points = std::make_shared<ColumnPoints>(build, nulls_equal, *time, stream.queue());
  if (time->match.lists_partners())
    return std::make_unique<ListingIndex>(points, build, matching, memory, stream.queue());
  return with_point_type(points->line(), [&]<class Point>(Point) {
    return index(
        kernels::TimeRule<Point>(points->line()),
        [=](const MatchColumns& rows, Queue queue) { return points->encode<Point>(rows, queue); });
  });
}

DeviceRangesPtr cross_columns(const arrow::ArrayVector& keys, bool nulls_equal,
                              const arrow::ArrayVector& sort_by, Pairing pairing, Hint hint,
                              GpuMemory& memory) {
  const GpuStream stream = memory.stream();
  const std::vector<kernels::KeyColumn> columns = keys_of(keys, keys);
  const kernels::KeyEncoder encoder(columns, nulls_equal, false, stream.queue());
  require_valid_keys(encoder, keys);
  const auto groups = kernels::with_code_type(encoder.domain(), [&]<class Code>(Code) {
    const auto domain = static_cast<Code>(encoder.domain());
    kernels::Sorted<Code> sorted = sort_groups(encoder.encode<Code>(columns, stream.queue()),
                                               domain, keys_of(sort_by, sort_by), stream.queue());
    return std::make_shared<std::pair<DeviceArray<Row>, kernels::FoundGroups>>(
        std::move(sorted.rows),
        kernels::find_groups<Code>(sorted.codes.span(), domain, pairing, stream.queue()));
  });
  const kernels::PairCensus census = groups->second.census;
  const kernels::DevicePairs pairs{
      {groups->second.groups.data(), census.groups, pairing}, census, census.settle(hint, pairing)};
  const auto write = [=, &memory](std::uint64_t first, std::size_t count, Queue queue) {
    DeviceArray<Row> a(count, queue);
    DeviceArray<Row> b(count, queue);
    write_pairs(pairs.launch(first, count), groups->first.data(), a.data(), b.data(), queue);
    return PairMaps{memory.row_map(std::move(a)), memory.row_map(std::move(b))};
  };
  return std::make_shared<WrittenRanges>(census.pairs, write, memory);
}

}  // namespace tenon::detail
