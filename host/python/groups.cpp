#include "host/python/groups.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/vector.h>

#include <numeric>

#include "host/column/batch.hpp"
#include "host/python/interchange.hpp"

namespace tenon::python {
namespace {

/// Cuts rows of `side_by_side` into three tables: the left rows, the right rows, and the first row
/// of each key. The tables hold whole keys, though a key may span many batches.
class GroupCutter {
 public:
  explicit GroupCutter(int left_columns) : right_start_(2 + left_columns) {}

  /// Nothing, if no key ends in `rows`.
  std::optional<std::vector<Table>> add(const Table& rows) {
    const detail::BatchPtr batch = detail::unwrap(rows.rows->CombineChunksToBatch());
    const auto size_at = [sizes = std::array{batch->column_data(0), batch->column_data(1)}](
                             int side, detail::Row row) {
      return sizes[side]->GetValues<std::int64_t>(1)[row];
    };
    std::array<std::vector<detail::Row>, 3> picked;
    std::array<std::int64_t, 3> whole{};  // how many of each belong to keys that have ended
    bool has_ended = false;
    for (detail::Row row = 0; row < batch->num_rows(); ++row) {
      for (const int side : {0, 1}) {
        if (place_ < size_at(side, row)) picked[side].push_back(row);
      }
      if (place_ == 0) picked[2].push_back(row);
      if (++place_ < std::max(size_at(0, row), size_at(1, row))) continue;
      place_ = 0;
      has_ended = true;
      std::ranges::transform(picked, whole.begin(), std::ranges::ssize);
    }

    const std::array<std::pair<int, int>, 3> columns = {
        {{2, right_start_}, {right_start_, batch->num_columns()}, {0, batch->num_columns()}}};
    std::vector<Table> parts;
    for (std::size_t part = 0; part < 3; ++part) {
      std::vector<int> own(columns[part].second - columns[part].first);
      std::iota(own.begin(), own.end(), columns[part].first);
      detail::BatchPtr taken =
          detail::take_rows(*detail::unwrap(batch->SelectColumns(own)), picked[part]);
      if (has_ended) {
        waiting_[part].push_back(taken->Slice(0, whole[part]));
        parts.push_back(
            {detail::unwrap(arrow::Table::FromRecordBatches(std::exchange(waiting_[part], {})))});
        taken = taken->Slice(whole[part]);
      }
      if (taken->num_rows() > 0) waiting_[part].push_back(taken);
    }
    return has_ended ? std::optional(parts) : std::nullopt;
  }

 private:
  int right_start_;
  std::int64_t place_ = 0;  // of the next row, within its key
  std::array<detail::Batches, 3> waiting_;
};

}  // namespace

UdjFunction side_by_side(const Input& left_input, const Input& right_input) {
  const std::array names = {left_input.schema()->field_names(),
                            right_input.schema()->field_names()};
  return UdjFunction::of([names](udf::Setup& setup) {
    const std::array sizes = {setup.add<std::int64_t>("left"), setup.add<std::int64_t>("right")};
    int copied = 0;
    for (const int side : {0, 1}) {
      for (const std::string& name : names[side])
        setup.copy(std::to_string(copied++), (side == 0 ? setup.left : setup.right)[name]);
    }
    return [sizes](udf::Key, udf::Group left, udf::Group right, udf::Out& out) {
      for (std::size_t row = 0; row < std::max(left.size(), right.size()); ++row) {
        out.set(sizes[0], static_cast<std::int64_t>(left.size()));
        out.set(sizes[1], static_cast<std::int64_t>(right.size()));
        out.emit(row < left.size() ? row : udf::no_row, row < right.size() ? row : udf::no_row);
      }
    };
  });
}

void define_groups(nanobind::module_& module) {
  nanobind::class_<GroupCutter>(module, "GroupCutter")
      .def(nanobind::init<int>())
      .def("add", &GroupCutter::add);
}

}  // namespace tenon::python
