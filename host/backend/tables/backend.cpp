// The TableBackend over kernels/.
#include "host/backend/tables/conditions.hpp"
#include "host/backend/tables/copies.hpp"
#include "host/backend/tables/graph.hpp"
#include "host/backend/tables/matching.hpp"
#include "host/backend/tables/numbers.hpp"
#include "host/backend/tables/page_decoder.hpp"
#include "host/backend/tables/page_encoder.hpp"
#include "host/backend/tables/ranges.hpp"
#include "host/backend/tables/views.hpp"
#include "host/column/flatten.hpp"
#include "host/column/merged_dictionary.hpp"
#include "kernels/join/marks.hpp"

namespace tenon::detail {
namespace {

using kernels::Truth;

std::span<Truth> truths_of(const ArrayPtr& marks) {
  return {address_of<Truth>(marks->data()->buffers[1]), static_cast<std::size_t>(marks->length())};
}

class GpuTables final : public TableBackend {
 public:
  GpuTables(const Limits& limits, int gpu)
      : limits_(limits),
        device_(gpu, limits),
        memory_(std::make_shared<GpuMemory>(device_.started(), limits.gpu_staging_bytes)),
        upload_(memory_) {}

  std::int64_t memory() const override { return device_.memory(); }
  const Transfer& upload() const override { return upload_; }

  ArrayPtr flatten(arrow::ArrayVector chunks, const TypePtr& type) const override {
    std::erase_if(chunks, [](const ArrayPtr& chunk) { return chunk->length() == 0; });
    if (std::ranges::none_of(chunks,
                             [](auto& chunk) { return gpu_of(*chunk->data()).has_value(); }))
      return upload_(detail::flatten(std::move(chunks), type, {}, limits_));
    if (ArrayPtr whole = rejoined(chunks)) return whole;
    const auto dictionary = [](const ArrayPtr& chunk) { return chunk->data()->dictionary; };
    const bool merges =
        std::ranges::adjacent_find(chunks, std::not_equal_to{}, dictionary) != chunks.end();
    const auto may_hold_null = [&](const ArrayPtr& chunk) {
      return dictionary(chunk)->MayHaveNulls();
    };
    const bool host_merges =
        merges && (!is_text_as_indices(*type) || std::ranges::any_of(chunks, may_hold_null));
    std::ranges::transform(chunks, chunks.begin(), host_merges ? Transfer() : upload_);
    if (host_merges) return flatten(std::move(chunks), type);
    const GpuStream stream = memory_->stream();
    ArrayPtr whole = concatenate_on_device(chunks, limits_, *memory_, stream.queue());
    if (merges) whole = merge_dictionaries(whole, chunks, limits_, *memory_, stream.queue());
    stream.queue().wait();
    return whole;
  }

  std::optional<arrow::ArrayVector> gather(const arrow::ArrayVector& columns,
                                           const arrow::DataTypeVector& types,
                                           const RowMap& map) const override {
    const GpuStream stream = memory_->stream();
    arrow::ArrayVector picked;
    for (std::size_t i = 0; i < columns.size(); ++i) {
      picked.push_back(
          gather_on_device(columns[i], types[i], map, limits_, *memory_, stream.queue()));
      if (!picked.back()) return {};  // it has waited
    }
    if (!picked.empty()) stream.queue().wait();
    return picked;
  }

  RowMap padding(std::int64_t rows) const override {
    RowMap map = memory_->row_map(filled<Row>(rows, 0xFF));
    map.has_padding = true;
    return map;
  }

  RowMap passing(const Condition& condition, const arrow::ArrayVector& columns,
                 std::int64_t rows) const override {
    const GpuStream stream = memory_->stream();
    const kernels::Truths truths =
        evaluate_on_device(condition, columns, rows, upload_, stream.queue());
    RowMap map = memory_->row_map(rows_where(truths.span(), Truth::yes, stream.queue()));
    if (map.size() == rows) map.first = 0;
    return map;
  }

  ArrayPtr calculate(const Formula& formula, const arrow::ArrayVector& columns,
                     std::int64_t rows) const override {
    return calculate_on_device(formula, columns, rows, *this, *memory_);
  }

  std::optional<arrow::ArrayVector> aggregate(const arrow::ArrayVector& keys,
                                              const std::vector<DeviceMeasure>& measures,
                                              std::int64_t rows) const override {
    return aggregate_on_device(keys, measures, rows, *this, *memory_);
  }

  ArrayPtr no_marks(std::int64_t rows) const override {
    return std::make_shared<arrow::UInt8Array>(rows, memory_->wrap(filled<Truth>(rows, 0)));
  }

  void mark(const ArrayPtr& marks, const RowMap& rows) const override {
    const GpuStream stream = memory_->stream();
    kernels::mark(rows_of(rows.rows), truths_of(marks).data(), stream.queue());
    stream.queue().wait();
  }

  RowMap marked(const ArrayPtr& marks, bool is_set) const override {
    return memory_->row_map(
        rows_where(truths_of(marks), is_set ? Truth::yes : Truth::no, memory_->stream().queue()));
  }

  std::unique_ptr<TableIndex> index(const MatchColumns& build, bool nulls_equal,
                                    const std::optional<TimeCondition>& time,
                                    Matching matching) const override {
    return index_columns(build, nulls_equal, time, matching, *memory_);
  }

  std::unique_ptr<TableSummaries> summarise(
      const MatchColumns& build, bool nulls_equal, const TimeCondition& band,
      const std::vector<DeviceMeasure>& measures) const override {
    return summarise_columns(build, nulls_equal, band, measures, *this, *memory_);
  }

  RowMap padded_sides(const PairMaps& pairs) const override {
    const GpuStream stream = memory_->stream();
    RowMap sides = memory_->row_map(kernels::padded_sides(
        rows_of(pairs.probe.rows), rows_of(pairs.build.rows), stream.queue()));
    stream.queue().wait();
    return sides;
  }

  DeviceRangesPtr cross(const arrow::ArrayVector& keys, bool nulls_equal,
                        const arrow::ArrayVector& sort_by, Pairing pairing,
                        Hint hint) const override {
    return cross_columns(keys, nulls_equal, sort_by, pairing, hint, *memory_);
  }

  SortedSides sort_sides(const arrow::ArrayVector& keys, std::int64_t first_rows, bool nulls_equal,
                         const std::array<arrow::ArrayVector, 2>& sort_by) const override {
    const GpuStream stream = memory_->stream();
    const kernels::KeyEncoder encoder(keys_of(keys, keys), nulls_equal, true, stream.queue());
    require_valid_keys(encoder, keys);
    SortedSides sides{.orders = {}, .groups = {}, .domain = encoder.domain()};
    for (const int side : {0, 1}) {
      arrow::ArrayVector own = keys;
      for (ArrayPtr& key : own)
        key = side == 0 ? key->Slice(0, first_rows) : key->Slice(first_rows);
      kernels::Sorted<Row> sorted = kernels::sort_groups<Row>(
          encoder.encode<Row>(keys_of(own, keys), stream.queue()), sides.domain,
          keys_of(sort_by[side], sort_by[side]), stream.queue());
      sides.orders[side] = memory_->row_map(std::move(sorted.rows));
      sides.groups[side] = memory_->row_map(std::move(sorted.codes)).rows;
    }
    stream.queue().wait();
    return sides;
  }

  std::unique_ptr<DeviceGraph> graph(const ArrayPtr& ends,
                                     const SortKeyOf& sort_key) const override {
    return graph_of_ends(ends, sort_key, *this, device_, *memory_);
  }

  std::optional<Row> first_repeat(const arrow::ArrayVector& keys) const override {
    const GpuStream stream = memory_->stream();
    const std::vector<kernels::KeyColumn> columns = keys_of(keys, keys);
    const kernels::KeyEncoder encoder(columns, false, true, stream.queue());
    require_valid_keys(encoder, keys);
    const Row row = kernels::first_repeat(encoder.encode<Row>(columns, stream.queue()).span(),
                                          encoder.domain(), stream.queue());
    return row == no_row ? std::nullopt : std::optional(row);
  }

  std::optional<std::pair<std::int64_t, std::int64_t>> bounds(
      const ArrayPtr& column) const override {
    const kernels::Extremes words =
        find_extremes(key_of(column, column->type()), memory_->stream().queue());
    if (words.empty()) return {};
    constexpr std::uint64_t sign = std::uint64_t{1} << 63;
    return {{words.least ^ sign, words.most ^ sign}};
  }

  std::unique_ptr<PageDecoder> page_decoder(std::int64_t bytes) const override {
    return decoder_on_device(bytes, limits_, *memory_);
  }

  std::unique_ptr<PageEncoder> page_encoder(const ArrayPtr& column) const override {
    return encoder_on_device(column, limits_, *memory_);
  }

 private:
  template <class T>
  kernels::DeviceArray<T> filled(std::int64_t size, int byte) const {
    const GpuStream stream = memory_->stream();
    kernels::DeviceArray<T> array(size, stream.queue());
    array.fill_bytes(byte);
    stream.queue().wait();
    return array;
  }

  Limits limits_;
  GpuDevice device_;
  std::shared_ptr<GpuMemory> memory_;
  Transfer upload_;
};

}  // namespace

std::unique_ptr<TableBackend> table_backend(const Limits& limits, int gpu) {
  return std::make_unique<GpuTables>(limits, gpu);
}

}  // namespace tenon::detail
