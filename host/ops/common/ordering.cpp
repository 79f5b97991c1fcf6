#include "host/ops/common/ordering.hpp"

#include <arrow/util/decimal.h>

#include <algorithm>

#include "host/column/gather.hpp"
#include "host/column/type_family.hpp"

namespace tenon::detail {
namespace {

using kernels::Int128;

/// The stable order of rows by group, if `groups` is not empty, and then by `column`, if it is set.
Order order_by(std::span<const Row> groups, std::uint64_t group_count, ArrayPtr column,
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

  column = plain_values(column, workers.allocator());
  if (column->type_id() == arrow::Type::BOOL)
    column = cast(column, arrow::uint8(), workers.allocator());
  if (!is_time(column->type())) column = ranks_of(column, workers);
  const Times times(column, unit_of({column->type()}), workers.allocator());
  const kernels::TimeExtremes known = times.extremes(workers);
  const auto [least, most] = known.empty() ? kernels::TimeExtremes{0, 0} : known;
  // NaN comes after every number, and null after that.
  return order(least, most + 2, [times, column, last = most](std::size_t row) {
    return times.valid(row) ? times[row]
                            : last + (column->IsNull(static_cast<std::int64_t>(row)) ? 2 : 1);
  });
}

}  // namespace

int sort_column(const Side& side, const std::string& name) {
  const int column = side.column(name);
  const Family family = family_of(side.field(column).type());
  if (family != Family::nested && family != Family::interval) return column;
  throw Error(ErrorKind::wrong_call, "cannot sort by column " + column_name(name) + " of " +
                                         side.label() + ": " +
                                         side.field(column).type()->ToString() + " has no order");
}

// One stable sort a column, from the last; the first column shares its sort with the groups.
Order order_rows(std::span<const Row> groups, std::uint64_t count,
                 const arrow::ArrayVector& columns, Backend& backend, const Workers& workers) {
  if (columns.size() < 2)
    return order_by(groups, count, columns.empty() ? nullptr : columns[0], backend, workers);
  Vector<Row> order = order_by({}, 1, columns.back(), backend, workers).whole(workers);
  for (std::size_t i = columns.size() - 1; i-- > 0;) {
    const Vector<Row> moved(i == 0 ? groups.size() : 0, workers.allocator());
    for (std::size_t row = 0; row < moved.size(); ++row) moved[row] = groups[order[row]];
    const Vector<Row> next =
        order_by(moved, i == 0 ? count : 1,
                 gather(columns[i], {.rows = order}, workers.allocator()), backend, workers)
            .whole(workers);
    std::ranges::transform(next, next.begin(), [&](Row row) { return order[row]; });
    order = next;
  }
  return Order(order);
}

std::shared_ptr<arrow::Int64Array> ranks_of(const ArrayPtr& column, const Workers& workers) {
  const bool decimal = family_of(column->type()) == Family::decimal;
  const ArrayPtr values = cast(
      column,
      decimal
          ? arrow::decimal256(76, static_cast<const arrow::DecimalType&>(*column->type()).scale())
          : arrow::large_binary(),
      workers.allocator());
  const Vector<std::uint64_t> holders(values->length(), workers.allocator());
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
  const Vector<Row> rank_of(holders.size(), workers.allocator());
  for (Row rank = 0; rank < distinct.size(); ++rank) rank_of[distinct[rank]] = rank;
  const Vector<std::int64_t> ranks(holders.size(), workers.allocator());
  for (std::int64_t row = 0; row < column->length(); ++row) {
    ranks[row] = column->IsNull(row) ? no_row : rank_of[holders[row]];
  }
  return std::make_shared<arrow::Int64Array>(ranks.size(), ranks.buffer());
}

}  // namespace tenon::detail
