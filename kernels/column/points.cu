#include "kernels/column/points.hpp"

#include "kernels/column/key_reader.cuh"
#include "kernels/portable/spans.hpp"
#include "kernels/runtime/for_each.cuh"

namespace tenon::kernels {
namespace {

constexpr const char* sorting = "sorting groups";

constexpr const char* making_points = "encoding times";

struct KeyedTimes {
  const Row* keys;  ///< null where there are none
  std::uint64_t domain;
  TimeColumns times;
  Timeline line;

  __device__ Row key(Row row) const { return keys ? keys[row] : 0; }
  __device__ Time time(const TimeColumn& column, Row row) const {
    const KeyWord read = read_word(column.words, row);
    return {column.time_of(read.word), read.state != KeyState::value,
            line.match.floating && read.word == nan_word};
  }
};

template <class Point>
struct PointOf : KeyedTimes {
  __device__ Point operator()(Row row) const {
    Time own = times.count > 0 ? time(times.first, row) : Time{};
    if (times.count > 1) own = own.plus(time(times.second, row), line.match.floating);
    if (key(row) >= domain || !own.is_known()) return line.nowhere<Point>();
    return line.point<Point>(key(row), own.ticks);
  }
};

template <class Point>
struct SpanOf : KeyedTimes {
  SpanKind kind;
  Row* reversed;

  __device__ Span<Point> operator()(Row row) const {
    const Time start = time(times.first, row);
    const Time end = times.count > 1 ? time(times.second, row) : start;
    if (ends_before_start(kind, start, end)) atomicAdd(reversed, 1);
    if (key(row) >= domain) return {line.nowhere<Point>(), line.nowhere<Point>()};
    return span_of<Point>(line, key(row), kind, start, end);
  }
};

template <class Item, class Value>
DeviceArray<std::uint64_t> words_of(Row rows, const Value& value, Queue queue) {
  DeviceArray<std::uint64_t> words(rows * sizeof(Item) / 8, queue);
  for_each(making_points, rows,
           StoreValue<Item, Value>{value, reinterpret_cast<Item*>(words.data())}, queue);
  return words;
}

Timeline timeline_of(const TimeColumns& times, const TimeMatch& match, std::uint64_t key_domain,
                     Queue queue) {
  TimeExtremes all;
  for (int i = 0; i < times.count && !match.floating; ++i) {
    const TimeColumn& column = i == 0 ? times.first : times.second;
    if (const Extremes words = find_extremes(column.words, queue); !words.empty())
      all.add({column.time_of(words.least), column.time_of(words.most)});
  }
  return {match, key_domain, all};
}

/// The value at each place of `order`, as its distance above the least.
struct RankAt {
  KeyColumn column;
  const Row* order;  ///< null for row order
  Extremes words;

  __device__ Wide operator()(Row i) const {
    const KeyWord read = read_word(column, order ? order[i] : i);
    return read.state == KeyState::value ? read.word - words.least : null_rank();
  }
  TENON_HOST_DEVICE Wide null_rank() const { return Wide{words.most - words.least} + 1; }
};

}  // namespace

PointEncoder::PointEncoder(std::span<const KeyColumn> keys, bool nulls_equal,
                           const TimeColumns& times, const TimeMatch& match, Queue queue)
    : keys_(keys, nulls_equal, true, queue),
      line_(timeline_of(times, match, keys_.domain(), queue)) {}

template <class Point>
DeviceArray<Point> PointEncoder::encode(std::span<const KeyColumn> keys, const TimeColumns& times,
                                        Queue queue) const {
  const DeviceArray<Row> codes = keys_.encode<Row>(keys, queue);
  return tabulate<Point>(making_points, times.rows,
                         PointOf<Point>{{codes.data(), keys_.domain(), times, line_}}, queue);
}

PointEncoder::Words PointEncoder::encode_words(std::span<const KeyColumn> keys,
                                               const TimeColumns& times, SpanKind kind,
                                               Queue queue) const {
  const DeviceArray<Row> codes = keys_.encode<Row>(keys, queue);
  const KeyedTimes rows{codes.data(), keys_.domain(), times, line_};
  DeviceArray<Row> reversed(1, queue);
  reversed.fill_bytes(0);
  DeviceArray<std::uint64_t> words = with_point_type(line_, [&]<class Point>(Point) {
    if (line_.match.pick != Pick::overlap)
      return words_of<Point>(times.rows, PointOf<Point>{rows}, queue);
    return words_of<Span<Point>>(times.rows, SpanOf<Point>{rows, kind, reversed.data()}, queue);
  });
  return {std::move(words), read_back(reversed.data(), queue)};
}

// One stable sort a column, from the last.
template <class Code>
Sorted<Code> sort_groups(DeviceArray<Code> codes, Code domain, std::span<const KeyColumn> sort_by,
                         Queue queue) {
  DeviceArray<Row> order;
  const auto reorder = [&](DeviceArray<Row> moves) {
    order =
        order.size() == 0 ? std::move(moves) : permuted(sorting, order.data(), moves.span(), queue);
  };
  for (std::size_t i = sort_by.size(); i-- > 0;) {
    const RankAt rank{sort_by[i], order.data(), find_extremes(sort_by[i], queue)};
    const int bits = bits_of(rank.null_rank());
    const auto sort = [&]<class Rank>(Rank) {
      return sort_bits(tabulate<Rank>(sorting, codes.size(), rank, queue), 0, bits, queue).rows;
    };
    reorder(bits > 64 ? sort(Wide{}) : sort(std::uint64_t{}));
  }
  if (order.size() > 0) codes = permuted(sorting, codes.data(), order.span(), queue);
  Sorted<Code> groups = sort_for(EqualRule<Code>{domain}, std::move(codes), queue);
  reorder(std::move(groups.rows));
  return {std::move(groups.codes), std::move(order)};
}

template DeviceArray<std::uint64_t> PointEncoder::encode(std::span<const KeyColumn>,
                                                         const TimeColumns&, Queue) const;
template DeviceArray<Wide> PointEncoder::encode(std::span<const KeyColumn>, const TimeColumns&,
                                                Queue) const;
template Sorted<std::uint32_t> sort_groups(DeviceArray<std::uint32_t>, std::uint32_t,
                                           std::span<const KeyColumn>, Queue);
template Sorted<std::uint64_t> sort_groups(DeviceArray<std::uint64_t>, std::uint64_t,
                                           std::span<const KeyColumn>, Queue);

}  // namespace tenon::kernels
