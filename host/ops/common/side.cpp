#include "host/ops/common/side.hpp"

#include <algorithm>

#include "host/base/counts.hpp"
#include "host/column/gather.hpp"
#include "host/column/text.hpp"
#include "host/exec/plan/scan.hpp"

namespace tenon::detail {

arrow::ArrayVector Columns::pick(const std::vector<int>& columns) const {
  arrow::ArrayVector picked;
  picked.reserve(columns.size());
  for (const int column : columns) picked.push_back(arrays[column]);
  return picked;
}

Columns Columns::slice(std::int64_t first, std::int64_t count) const {
  Columns part{arrays, count};
  for (ArrayPtr& array : part.arrays) {
    if (array) array = array->Slice(first, count);
  }
  return part;
}

std::string Side::label() const {
  return "the " + role + (role.empty() ? "" : " ") + "input (" + source->name() + ")";
}

Message Side::label_of(int column) const {
  return "column " + column_name(field(column).name()) + " of " + label();
}

int Side::column(const std::string& name) const {
  std::vector<std::string> names = source->schema()->field_names();
  names.resize(own_columns());
  return find_column(names, name, label());
}

int Side::derive(DerivedColumn column, int stands_for) {
  source = with_derived_column(source, std::move(column));
  return derived.emplace(source->schema()->num_fields() - 1, stands_for).first->first;
}

std::string Side::describe(const ColumnList& read) const {
  const Extent extent = source->extent(read);
  std::string text = role + (role.empty() ? "" : ": ") + source->name() + ", " +
                     (extent.whole         ? counted(extent.rows, "row")
                      : source->producer() ? "about " + counted(extent.rows, "row")
                                           : "streamed") +
                     "; reads";
  for (const int column : read)
    text.append(column == read.front() ? " " : ", ").append(field(column).name());
  return text;
}

std::string Side::describe_key(const Columns& rows, std::int64_t row) const {
  return describe_row(fields(keys), rows.pick(keys), row);
}

std::vector<int> Side::times() const {
  std::vector<int> both = {time, second_time};
  std::erase(both, no_column);
  return both;
}

ColumnList Side::with_keys(ColumnList others) const {
  others.insert(others.end(), keys.begin(), keys.end());
  std::ranges::copy(times(), std::back_inserter(others));
  std::ranges::sort(others);
  others.erase(std::ranges::unique(others).begin(), others.end());
  return others;
}

bool Side::retype(int column, const TypePtr& type) {
  SourcePtr changed = source->with_type(column, type);
  if (changed) source = changed;
  return changed != nullptr;
}

void Side::hold(ExecutionContext& exec) const { detail::hold(*source, exec); }

Columns Side::flatten(const Batches& batches, const ColumnList& read, const Limits& limits) const {
  std::vector<Flattener> parts;
  for (int i = 0; i < std::ssize(read); ++i) {
    parts.emplace_back(field(read[i]).type(), 1, 0);
    for (const BatchPtr& batch : batches) parts.back().add(0, 0, batch->column(i));
  }
  return finish(std::move(parts), read, {}, limits);
}

Columns Side::finish(std::vector<Flattener> parts, const ColumnList& read, const Workers& workers,
                     const Limits& limits) const {
  Columns flat{.arrays = arrow::ArrayVector(source->schema()->num_fields())};
  for (std::size_t i = 0; i < read.size(); ++i) {
    flat.arrays[read[i]] = with_error_context(
        label_of(read[i]), [&] { return std::move(parts[i]).finish(workers, limits); });
    flat.rows = flat.arrays[read[i]]->length();
  }
  return flat;
}

Columns Side::load(const ColumnList& read, MemoryReservation& reservation,
                   ExecutionContext& exec) const {
  std::vector<Flattener> parts = read_all(*source, read, reservation, exec, reading());
  auto timer = exec.time("flatten");
  Columns all = finish(std::move(parts), read, exec.workers(), exec.limits());
  timer.add_rows(all.rows);
  return all;
}

arrow::DataTypeVector Side::key_types() const {
  arrow::DataTypeVector types;
  for (const int key : keys) types.push_back(field(key).type());
  return types;
}

arrow::FieldVector Side::fields(const ColumnList& columns) const {
  return schema_of_columns(*source->schema(), columns)->fields();
}

}  // namespace tenon::detail
