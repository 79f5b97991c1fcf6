#include "kernels/range/summaries.hpp"

#include <optional>

#include "kernels/column/key_reader.cuh"
#include "kernels/portable/range_summary.hpp"
#include "kernels/runtime/for_each.cuh"

namespace tenon::kernels {
namespace {

constexpr const char* summarising = "summarising ranges";

/// The values to fold. A null is one that changes nothing.
template <class Fold>
struct Leaf {
  using Value = typename Fold::Value;
  Reduction reduction;
  KeyColumn column;
  const Row* order;
  Row* has_failed;

  __device__ Value operator()(Row i) const {
    const Row place = place_of(column, order[i]);
    if (place == no_row) return Fold::none();
    if constexpr (std::is_same_v<Value, Row>) {
      return 1;
    } else if constexpr (std::is_same_v<Value, double>) {
      return real_at(column.values, place);
    } else {
      const KeyWord read = read_word(column, order[i]);
      if (read.state != KeyState::value) *has_failed = 1;
      if (reduction == Reduction::sum) return static_cast<std::int64_t>(read.word ^ sign_bit);
      return reduction == Reduction::least ? ~read.word : read.word;
    }
  }
};

template <class Fold>
struct BuildLevel {
  RangeSummary<Fold> summary;
  int level;
  typename Fold::Value* prefixes;
  typename Fold::Value* suffixes;
  __device__ void operator()(Row block) const { summary.build(level, block, prefixes, suffixes); }
};

/// Owns the arrays of a `RangeSummary`.
template <class Fold>
struct Summarised {
  using Value = typename Fold::Value;

  Summarised(Leaf<Fold> leaf, Row size, Queue queue)
      : values(tabulate<Value>(summarising, size, leaf, queue)),
        summary(values.data(), size),
        table(summary.table_size(), queue) {
    summary.table = table.data();
    const DeviceArray<Value> prefixes(summary.blocks, queue);
    const DeviceArray<Value> suffixes(summary.blocks, queue);
    for (int level = 0; level < summary.levels; ++level) {
      for_each(summarising, summary.blocks,
               BuildLevel<Fold>{summary, level, prefixes.data(), suffixes.data()}, queue);
    }
  }

  DeviceArray<Value> values;
  RangeSummary<Fold> summary;
  DeviceArray<Value> table;
};

/// The bits of the value that a word stands for.
__device__ Int128 value_of(std::uint64_t word, KeyType type, Row width) {
  if (type == KeyType::unsigned_integer) return word;
  if (type != KeyType::floating) return static_cast<std::int64_t>(word ^ sign_bit);
  const double real = ordered_value(word);
  return width == 4 ? __float_as_uint(static_cast<float>(real)) : __double_as_longlong(real);
}

template <class Fold>
struct WriteResult {
  Reduction reduction;
  KeyType type;
  RangeSummary<Fold> summary;
  RangeSummary<Sum<Row>> known;  ///< has no values where none is null
  const Range* ranges;
  RangeResults results;

  __device__ void operator()(Row row) const {
    const Range range = ranges[row];
    const Row count = known.values && range.count > 0 ? known.over(range) : range.count;
    const bool counts = reduction <= Reduction::count;
    results.is_valid[row] = counts || count > 0;
    store(row, counts || count == 0 ? count : bits_of_result(summary.over(range)));
  }

  __device__ Int128 bits_of_result(typename Fold::Value folded) const {
    if constexpr (std::is_same_v<Fold, Greatest>) {
      return value_of(reduction == Reduction::least ? ~folded : folded, type, results.width);
    } else if constexpr (std::is_same_v<Fold, Sum<double>>) {
      return __double_as_longlong(folded);
    } else {
      return folded;
    }
  }

  template <class Word>
  __device__ void store_as(Row row, Int128 bits) const {
    reinterpret_cast<Word*>(results.values)[row] = static_cast<Word>(bits);
  }
  __device__ void store(Row row, Int128 bits) const {
    switch (results.width) {
      case 1: return store_as<std::uint8_t>(row, bits);
      case 2: return store_as<std::uint16_t>(row, bits);
      case 4: return store_as<std::uint32_t>(row, bits);
      case 8: return store_as<std::uint64_t>(row, bits);
      default: return store_as<Int128>(row, bits);
    }
  }
};

template <class Fold>
class FoldedColumn final : public ColumnSummary {
 public:
  FoldedColumn(Leaf<Fold> leaf, Row size, bool has_nulls, Queue queue)
      : reduction_(leaf.reduction),
        type_(leaf.column.build_type),
        values_(leaf, leaf.reduction <= Reduction::count ? 0 : size, queue),
        known_({leaf.reduction, leaf.column, leaf.order, nullptr}, has_nulls ? size : 0, queue) {}

  void over(std::span<const Range> ranges, RangeResults results, Queue queue) const override {
    for_each(summarising, ranges.size(),
             WriteResult<Fold>{reduction_, type_, values_.summary, known_.summary, ranges.data(),
                               results},
             queue);
  }

 private:
  Reduction reduction_;
  KeyType type_;
  Summarised<Fold> values_;
  Summarised<Sum<Row>> known_;
};

struct RowAtEnd {
  const Range* ranges;
  const Row* order;
  bool last;
  __device__ Row operator()(Row row) const {
    const Row place = end_of(ranges[row], last);
    return place == no_row ? no_row : order[place];
  }
};

}  // namespace

std::unique_ptr<ColumnSummary> ColumnSummary::of(Reduction reduction, const KeyColumn& values,
                                                 bool has_nulls, std::span<const Row> order,
                                                 Queue queue) {
  DeviceArray<Row> has_failed(1, queue);
  has_failed.fill_bytes(0);
  const auto folded = [&]<class Fold>(Fold) -> std::unique_ptr<ColumnSummary> {
    return std::make_unique<FoldedColumn<Fold>>(
        Leaf<Fold>{reduction, values, order.data(), has_failed.data()}, order.size(), has_nulls,
        queue);
  };
  auto summary = reduction == Reduction::sum        ? folded(Sum<Int128>{})
                 : reduction == Reduction::real_sum ? folded(Sum<double>{})
                                                    : folded(Greatest{});
  if (read_back(has_failed.data(), queue) != 0) return nullptr;
  return summary;
}

DeviceArray<Row> rows_at_ends(std::span<const Range> ranges, const Row* order, bool last,
                              Queue queue) {
  return tabulate<Row>(summarising, ranges.size(), RowAtEnd{ranges.data(), order, last}, queue);
}

}  // namespace tenon::kernels
