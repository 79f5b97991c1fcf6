#include "host/backend/tables/ranges.hpp"

#include "host/backend/tables/numbers.hpp"
#include "host/backend/tables/views.hpp"
#include "host/column/gather.hpp"
#include "kernels/join/match.hpp"
#include "kernels/portable/device_full.hpp"
#include "kernels/range/partner_index.hpp"
#include "kernels/range/summaries.hpp"

namespace tenon::detail {
namespace {

using kernels::DeviceArray;
using kernels::Queue;

ArrayPtr folded(const kernels::ColumnSummary& summary, const TypePtr& type,
                std::span<const Range> ranges, GpuMemory& memory, Queue queue) {
  const BufferPtr values = memory.allocate(std::ssize(ranges) * type->byte_width(), queue);
  const DeviceArray<std::uint8_t> is_valid(ranges.size(), queue);
  summary.over(ranges, {address_of(values), static_cast<Row>(type->byte_width()), is_valid.data()},
               queue);
  return array_on_device(type, std::ssize(ranges), values, is_valid.span(), memory, queue);
}

/// Every measure is the count of the partners.
class SpanCounts final : public TableSummaries {
 public:
  SpanCounts(std::shared_ptr<const ColumnPoints> points, const MatchColumns& build,
             std::size_t measures, GpuMemory& memory, Queue queue)
      : points_(std::move(points)),
        counts_(kernels::ColumnSummary::of(kernels::Reduction::count_rows, {}, false, {}, queue)),
        measures_(measures),
        memory_(memory) {
    const auto spans = points_->encode_words(build, points_->line().match.build_spans, queue);
    reversed = spans.reversed;
    index_ =
        kernels::PartnerIndex::of(spans.words.span(), points_->line(), {.count_only = true}, queue);
  }

  Measured over(const MatchColumns& rows) const override {
    const GpuStream stream = memory_.stream();
    const auto spans =
        points_->encode_words(rows, points_->line().match.probe_spans, stream.queue());
    const auto lists = index_->probe(spans.words.span(), 0, stream.queue());
    const ArrayPtr counts =
        folded(*counts_, arrow::int64(), lists->ranges.span(), memory_, stream.queue());
    return {arrow::ArrayVector(measures_, counts), lists->totals.unmatched, spans.reversed};
  }

 private:
  std::shared_ptr<const ColumnPoints> points_;
  std::unique_ptr<kernels::ColumnSummary> counts_;
  std::unique_ptr<kernels::PartnerIndex> index_;
  std::size_t measures_;
  GpuMemory& memory_;
};

template <class Point>
class BandSummaries final : public TableSummaries {
 public:
  BandSummaries(std::shared_ptr<const ColumnPoints> points, const MatchColumns& build,
                const TableBackend& tables, GpuMemory& memory, Queue queue)
      : points_(std::move(points)),
        merger_(points_->encode<Point>(build, queue), kernels::TimeRule<Point>(points_->line()),
                queue),
        tables_(tables),
        memory_(memory) {}

  /// False if a value is too large.
  bool add(const DeviceMeasure& measure, Queue queue) {
    Summarised& own = summaries_.emplace_back(measure, nullptr);
    if (measure.function == "first" || measure.function == "last") return true;
    const ArrayPtr& operand = measure.operand;
    const bool has_nulls =
        operand && (operand->data()->null_count != 0 || operand->data()->dictionary);
    own.summary = kernels::ColumnSummary::of(reduction_for(measure), operand_of(measure), has_nulls,
                                             merger_.order.span(), queue);
    return own.summary != nullptr;
  }

  Measured over(const MatchColumns& rows) const override {
    const GpuStream stream = memory_.stream();
    const Queue queue = stream.queue();
    const DeviceArray<Range> ranges =
        merger_.find(points_->encode<Point>(rows, queue), {.in_order = true}, nullptr, queue)
            .ranges;
    Measured measured;
    for (const Summarised& one : summaries_)
      measured.columns.push_back(
          one.summary ? folded(*one.summary, one.measure.type, ranges.span(), memory_, queue)
                      : picked(one.measure, ranges.span(), queue));
    measured.unmatched =
        read_back(scan_ranges(ranges.span(), nullptr, queue).totals.data(), queue).unmatched;
    return measured;
  }

 private:
  struct Summarised {
    DeviceMeasure measure;
    std::unique_ptr<kernels::ColumnSummary> summary;  // null for first and last
  };

  ArrayPtr picked(const DeviceMeasure& measure, std::span<const Range> ranges, Queue queue) const {
    RowMap map = memory_.row_map(
        kernels::rows_at_ends(ranges, merger_.order.data(), measure.function == "last", queue));
    map.has_padding = true;
    queue.wait();
    const auto values = tables_.gather({measure.operand}, {measure.type}, map);
    if (!values) throw kernels::DeviceFull(ErrorKind::device, "a batch has too much text");
    return values->front();
  }

  std::shared_ptr<const ColumnPoints> points_;
  kernels::Merger<Point> merger_;
  std::vector<Summarised> summaries_;
  const TableBackend& tables_;
  GpuMemory& memory_;
};

}  // namespace

std::unique_ptr<TableSummaries> summarise_columns(const MatchColumns& build, bool nulls_equal,
                                                  const TimeCondition& band,
                                                  const std::vector<DeviceMeasure>& measures,
                                                  const TableBackend& tables, GpuMemory& memory) {
  const GpuStream stream = memory.stream();
  const auto points = std::make_shared<ColumnPoints>(build, nulls_equal, band, stream.queue());
  if (band.match.pick == kernels::Pick::overlap)
    return std::make_unique<SpanCounts>(points, build, measures.size(), memory, stream.queue());
  return with_point_type(
      points->line(), [&]<class Point>(Point) -> std::unique_ptr<TableSummaries> {
        auto all =
            std::make_unique<BandSummaries<Point>>(points, build, tables, memory, stream.queue());
        for (const DeviceMeasure& measure : measures) {
          if (!all->add(measure, stream.queue())) return nullptr;
        }
        stream.queue().wait();
        return all;
      });
}

}  // namespace tenon::detail
