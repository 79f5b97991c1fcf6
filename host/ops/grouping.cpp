#include "host/ops/grouping.hpp"

#include <arrow/util/decimal.h>

#include <algorithm>

#include "host/engine/gather.hpp"
#include "host/engine/key_types.hpp"

namespace tenon::detail {
namespace {

using kernels::Int128;

struct Numbering {
  std::array<Vector<Row>, 2> groups;  // of each row
  std::uint64_t count = 0;
  std::array<std::uint64_t, 2> null_groups = {};
};

/// The left's keys come first, then its nulls, the keys that only the right has, and its nulls.
Numbering number_groups(const Sides& sides, const Columns& left, const Columns& right,
                        KeyRules rules, const Workers& workers) {
  rules.dense = true;
  Numbering numbers{{Vector<Row>(left.rows), Vector<Row>(right.rows)}};
  Codes codes;
  const KeyEncoder encoder(left.pick(sides.left.keys), rules, workers, codes);
  workers.for_ranges(left.rows, [&](std::size_t begin, std::size_t end) {
    for (std::size_t row = begin; row < end; ++row)
      numbers.groups[0][row] = std::min(codes.values[row], codes.domain);
  });
  numbers.count = codes.domain + 1;
  numbers.null_groups[0] = codes.domain;

  arrow::ArrayVector keys = right.pick(sides.right.keys);
  workers.for_ranges(right.rows, [&](std::int64_t begin, std::int64_t end) {
    arrow::ArrayVector part = keys;
    for (ArrayPtr& column : part) column = column->Slice(begin, end - begin);
    std::ranges::copy(encoder.encode(part),
                      &numbers.groups[1][begin]);  // `no_code` becomes `no_row`
  });
  std::vector<Row> strangers;
  for (Row row = 0; row < right.rows; ++row) {
    if (numbers.groups[1][row] == no_row) strangers.push_back(row);
  }
  for (ArrayPtr& column : keys) column = gather(column, {.rows = strangers});
  const KeyEncoder own_encoder(keys, rules, workers, codes);
  for (std::size_t i = 0; i < strangers.size(); ++i) {
    numbers.groups[1][strangers[i]] = numbers.count + std::min(codes.values[i], codes.domain);
  }
  numbers.count += codes.domain + 1;
  numbers.null_groups[1] = numbers.count - 1;
  if (numbers.count >= no_row)
    throw Error(ErrorKind::limit, "there are too many distinct keys. Split the inputs by key");
  return numbers;
}

/// For the types with no order as words: each value's rank among the distinct ones.
ArrayPtr ranks_of(const ArrayPtr& column, const Workers& workers) {
  const bool decimal = family_of(column->type()) == Family::decimal;
  const ArrayPtr values = cast(
      column, decimal ? arrow::decimal256(
                            76, static_cast<const arrow::DecimalType&>(*column->type()).scale())
                      : arrow::large_binary());
  const Vector<std::uint64_t> holders(values->length());
  const Dictionary dictionary(values, holders, workers);
  std::vector<Row> distinct;
  for (Row row = 0; row < holders.size(); ++row) {
    if (holders[row] == row) distinct.push_back(row);
  }
  if (decimal) {
    std::ranges::sort(distinct, {}, [&](Row row) {
      return arrow::Decimal256(static_cast<const arrow::Decimal256Array&>(*values).Value(row));
    });
  } else {
    std::ranges::sort(distinct, {}, [&](Row row) {
      return static_cast<const arrow::LargeBinaryArray&>(*values).GetView(row);
    });
  }
  const Vector<Row> rank_of(holders.size());
  for (Row rank = 0; rank < distinct.size(); ++rank) rank_of[distinct[rank]] = rank;
  const Vector<std::int64_t> ranks(holders.size());
  for (std::int64_t row = 0; row < column->length(); ++row) {
    ranks[row] = column->IsNull(row) ? no_row : rank_of[holders[row]];
  }
  return std::make_shared<arrow::Int64Array>(ranks.size(), ranks.buffer());
}

/// The stable order of rows by group, if `groups` is not empty, and then by `column`, if it is set.
Vector<Row> order_by(std::span<const Row> groups, std::uint64_t group_count, ArrayPtr column,
                     Backend& backend, const Workers& workers) {
  const std::size_t rows = column ? column->length() : groups.size();
  const auto order = [&](Int128 least, Int128 most, const auto& time_of) {
    const Timeline line({}, group_count, least, most);
    const auto point = [=]<class Point>(std::size_t row, Point) {
      return line.point<Point>(groups.empty() ? 0 : groups[row], time_of(row));
    };
    return backend.order(make_points(line, rows, workers, point), line, workers);
  };
  if (!column) return order(0, 0, [](std::size_t) { return 0; });

  column = plain_values(column);
  if (column->type_id() == arrow::Type::BOOL) column = cast(column, arrow::uint8());
  if (!is_time(column->type())) column = ranks_of(column, workers);
  const Times times(column, unit_of(column->type(), column->type()));
  const auto [least, most] = times.extremes(workers);
  // NaN comes after every number, and null after that.
  return order(least, most + 2, [times, column, last = most](std::size_t row) {
    return times.valid(row) ? times[row]
                            : last + (column->IsNull(static_cast<std::int64_t>(row)) ? 2 : 1);
  });
}

/// One stable sort a column, from the last; the first column shares its sort with the groups.
Vector<Row> order_rows(const GroupedSide& side, const Vector<Row>& groups, std::uint64_t count,
                       Backend& backend, const Workers& workers) {
  Vector<Row> order;
  for (std::size_t i = std::max<std::size_t>(side.sort_by.size(), 1); i-- > 0;) {
    ArrayPtr column = side.sort_by.empty() ? nullptr : side.rows.arrays[side.sort_by[i]];
    Vector<Row> own_groups = i == 0 ? groups : Vector<Row>();
    if (!order.empty()) {
      column = gather(column, {.rows = order});
      own_groups = Vector<Row>(own_groups.size());
      for (std::size_t row = 0; row < own_groups.size(); ++row)
        own_groups[row] = groups[order[row]];
    }
    const Vector<Row> next = order_by(own_groups, i == 0 ? count : 1, column, backend, workers);
    if (!order.empty())
      std::ranges::transform(next, next.begin(), [&](Row row) { return order[row]; });
    order = next;
  }
  return order;
}

}  // namespace

void group_sides(const Sides& sides, std::array<GroupedSide, 2>& grouped, KeyRules rules,
                 Backend& backend, Run& run) {
  const Workers& workers = run.workers();
  const std::uint64_t rows = grouped[0].rows.rows + grouped[1].rows.rows;
  const Numbering numbers = run.timed("encode", rows, [&] {
    return number_groups(sides, grouped[0].rows, grouped[1].rows, rules, workers);
  });

  const auto timer = run.time("group", rows);
  for (const int side : {0, 1}) {
    grouped[side].order =
        order_rows(grouped[side], numbers.groups[side], numbers.count, backend, workers);
  }
  workers.for_each(2, [&](std::size_t side) {
    const Vector<Row> sizes = grouped[side].starts = Vector<Row>(numbers.count + 1);
    std::ranges::fill(sizes, 0);
    for (const Row group : numbers.groups[side]) ++sizes[group];
  });
  // Sizes become starts, and numbers that no key has are dropped.
  std::array<Row, 2> next = {0, 0};
  std::array<Row, 2> nulls = {no_row, no_row};
  Row kept = 0;
  for (std::size_t group = 0; group <= numbers.count; ++group) {
    const std::array sizes = {grouped[0].starts[group], grouped[1].starts[group]};
    for (const int side : {0, 1}) {
      grouped[side].starts[kept] = std::exchange(next[side], next[side] + sizes[side]);
      if (group == numbers.null_groups[side] && sizes[side] > 0) nulls[side] = kept;
    }
    kept += sizes[0] > 0 || sizes[1] > 0;
  }
  for (const int side : {0, 1}) {
    grouped[side].starts = grouped[side].starts.slice(0, kept + 1);
    grouped[side].null_group = std::min(nulls[side], kept);
  }
}

}  // namespace tenon::detail
