#include "host/ops/common/device_assembler.hpp"

#include "host/column/gather.hpp"
#include "host/column/sizes.hpp"
#include "host/ops/common/assembler.hpp"

namespace tenon::detail {
namespace {

/// Whether the column is just rows of one input column, of the type `from`.
bool is_gathered(const ResultColumn& column, const TypePtr& from) {
  const TypePtr& to = column.field->type();
  const bool are_alike = arrow::is_base_binary_like(from->id()) &&
                         arrow::is_base_binary_like(to->id()) &&
                         arrow::is_string(from->id()) == arrow::is_string(to->id());
  return (column.left == no_column || column.right == no_column) && fits_device(to) &&
         (are_alike || from->Equals(to));
}

}  // namespace

DeviceAssembler::DeviceAssembler(const Layout& layout, bool build_left, const Columns& build,
                                 bool last_pass, const TableBackend& tables, ExecutionContext& exec)
    : schema_(layout.schema()),
      build_left_(build_left),
      for_probes_(layout.for_probes(build_left)),
      for_last_pass_(layout.for_last_pass(build_left)),
      build_{arrow::ArrayVector(build.arrays.size())},
      tables_(tables),
      exec_(exec) {
  for (int i = 0; i < schema_->num_fields(); ++i) {
    if (for_probes_[i].is_label())
      labels_[i] = tables.upload()(for_probes_[i].labels(build_left, build.rows));
  }
  for (const ResultColumn& column : last_pass ? for_last_pass_ : for_probes_) {
    if (const int kept = build_left ? column.left : column.right; kept != no_column)
      build_.arrays[kept] = build.arrays[kept];
  }
}

std::string DeviceAssembler::describe(const Layout& layout, bool build_left, const Sides& sides) {
  std::string names;
  for (const ResultColumn& column : layout.for_probes(build_left)) {
    if (column.is_label()) continue;
    const arrow::Field& from =
        column.left == no_column ? sides.right.field(column.right) : sides.left.field(column.left);
    if (!is_gathered(column, from.type()))
      names.append(names.empty() ? "" : ", ").append(column.field->name());
  }
  return "  gather   on the GPU" + (names.empty() ? "" : "; on the host, by row number: " + names) +
         '\n';
}

Task DeviceAssembler::assemble(const Columns* probe, DeviceRangesPtr pairs) const {
  Work work{probe ? *probe : Columns{}, std::move(pairs)};
  std::int64_t row_bytes = 2 * sizeof(Row);
  for (int i = 0; i < schema_->num_fields(); ++i) {
    const ResultColumn& column = (probe ? for_probes_ : for_last_pass_)[i];
    if (column.is_label()) continue;
    const TypePtr& type = column.field->type();
    const auto [probed, built] =
        build_left_ ? std::pair(column.right, column.left) : std::pair(column.left, column.right);
    // In the last pass, the probe map's padding picks nulls from any array.
    const ArrayPtr from = built != no_column    ? build_.arrays[built]
                          : probed != no_column ? probe->arrays[probed]
                                                : tables_.flatten({}, type);
    if (!is_gathered(column, from->type())) {
      work.host_places.push_back(i);
      work.host_columns.push_back(column);
      continue;
    }
    Gathering& gathering = built != no_column ? work.by_build : work.by_probe;
    gathering.places.push_back(i);
    gathering.columns.push_back(from);
    gathering.types.push_back(type);
    row_bytes +=
        from->length() == 0 ? std::max(type->byte_width(), 8) : byte_size(*from->data(), 0, 1);
  }
  work.window =
      std::min<std::uint64_t>(window_rows(row_bytes, tables_, exec_),
                              std::max<std::uint64_t>(exec_.bounds().limit.value_or(no_row), 1));
  if (!work.host_columns.empty()) work.window = std::min(work.window, exec_.limits().batch_rows);
  return windows_from(std::make_shared<Work>(work), 0, work.window);
}

Task DeviceAssembler::windows_from(const std::shared_ptr<const Work>& work, std::uint64_t first,
                                   std::int64_t rows) const {
  return in_turn([=, this]() -> Step {
    const std::uint64_t rest = work->pairs->pairs() - first;
    if (rest == 0) return {};
    const auto [batch, count] =
        in_one_window(std::min<std::uint64_t>(rows, rest),
                      [&](std::int64_t pairs) { return batch_of(*work, first, pairs); });
    return {batch, {windows_from(work, first + count, std::min(work->window, 2 * count))}};
  });
}

BatchPtr DeviceAssembler::batch_of(const Work& work, std::uint64_t first, std::int64_t rows) const {
  const PairMaps maps =
      exec_.timed("expand", rows, [&] { return work.pairs->expand(first, rows); });
  const auto timer = exec_.time("gather", rows);
  arrow::ArrayVector arrays(schema_->num_fields());
  if (!work.host_columns.empty()) {
    const BatchPtr made = host_columns(work, maps, rows);
    if (!made) return nullptr;
    for (int i = 0; i < made->num_columns(); ++i)
      arrays[work.host_places[i]] = tables_.upload()(made->column(i));
  }
  for (const auto& [from, map] :
       {std::tie(work.by_probe, maps.probe), {work.by_build, maps.build}}) {
    const auto picked = tables_.gather(from.columns, from.types, map);
    if (!picked) return nullptr;
    for (std::size_t i = 0; i < picked->size(); ++i) arrays[from.places[i]] = (*picked)[i];
  }
  for (const auto& [place, labels] : labels_) {
    const RowMap picks = for_probes_[place].is_indicator ? tables_.padded_sides(maps) : maps.ranks;
    arrays[place] = tables_.gather({labels}, {labels->type()}, picks).value().front();
  }
  return arrow::RecordBatch::Make(schema_, rows, std::move(arrays));
}

BatchPtr DeviceAssembler::host_columns(const Work& work, const PairMaps& maps,
                                       std::int64_t rows) const {
  const std::array sides =
      build_left_ ? std::array{&build_, &work.probe} : std::array{&work.probe, &build_};
  const std::array device_maps =
      build_left_ ? std::array{maps.build, maps.probe} : std::array{maps.probe, maps.build};
  const std::array picks = {rows_on_host(device_maps[0].rows), rows_on_host(device_maps[1].rows)};

  std::int64_t bytes = 0;
  arrow::FieldVector fields;
  for (const ResultColumn& column : work.host_columns) {
    fields.push_back(column.field);
    for (const auto& [side, place] : {std::pair(0, column.left), {1, column.right}}) {
      if (place == no_column) continue;
      for (const Row row : picks[side])
        bytes += row == no_row ? 0 : byte_size(*sides[side]->arrays[place]->data(), row, 1);
    }
  }
  if (bytes > exec_.limits().batch_bytes && rows > 1) return nullptr;

  const auto values = [&](tenon_side side, int place) {
    const ArrayPtr& column = sides[side]->arrays[place];
    if (!gpu_of(*column->data())) return gather(column, GatherMap::of(picks[side]));
    return to_host(tables_.gather_whole({column}, device_maps[side]).front());
  };
  return assemble_batch(work.host_columns, arrow::schema(std::move(fields)), rows, picks[0],
                        values);
}

}  // namespace tenon::detail
