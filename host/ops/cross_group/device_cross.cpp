#include "host/ops/cross_group/device_cross.hpp"

#include "host/column/gather.hpp"
#include "host/ops/common/device_assembler.hpp"
#include "host/ops/common/device_filter.hpp"

namespace tenon::detail {
namespace {

struct DeviceGroups {
  std::shared_ptr<const TableBackend> tables;
  MemoryReservation reservation;
  Columns rows;
  DeviceRangesPtr pairs;
  std::optional<PairFilter> filter;
};

Pipelines pairs_of(DeviceGroups groups, const Layout* layout, ExecutionContext& exec) {
  const TableBackend& tables = *groups.tables;
  std::optional<DeviceAssembler> assembler;
  if (layout) assembler.emplace(*layout, false, groups.rows, false, tables, exec);
  const auto rows_of = [&](const DeviceRangesPtr& pairs) {
    exec.announce_result_rows(pairs->pairs());
    return assembler ? Step{.next = {assembler->assemble(&groups.rows, pairs)}}
                     : Step{counted_rows(pairs->pairs())};
  };
  if (!groups.filter) {
    co_yield task_of(rows_of(groups.pairs));
    co_return;
  }
  groups.filter->then = [&](const PairMaps& passed) {
    return rows_of(std::make_shared<ListedPairs>(passed));
  };
  co_yield filter_pairs(*groups.filter, tables, exec);
}

std::optional<PairFilter> filter_for(const DeviceCross& cross, const Columns& rows,
                                     const DeviceRangesPtr& pairs, const TableBackend& tables) {
  if (cross.predicate) {
    PairFilter filter{pairs, *cross.predicate->on_device, {}, {}};
    for (const auto [side, column] : cross.predicate->columns)
      filter.tested.emplace_back(rows.arrays[column], side == TENON_RIGHT);
    return filter;
  }
  if (cross.label == no_column) return {};
  const ArrayPtr labels = device_keys({rows.arrays[cross.label]}, {}, tables)[0];
  const Condition differ{.kind = Condition::Kind::comparison,
                         .operands = {{{.column = 0}, {.column = 1}}},
                         .type = plain_type(labels->type()),
                         .if_less = true,
                         .if_greater = true};
  return PairFilter{pairs, differ, {{labels, false}, {labels, true}}, {}};
}

}  // namespace

std::optional<Pipelines> cross_on_device(const DeviceCross& cross, const CrossGroupOptions& options,
                                         ExecutionContext& exec) {
  const Side& side = cross.side;
  const std::shared_ptr<const TableBackend> tables = table_backend(exec.limits(), *exec.gpu());
  return attempt_on_device(side.source->extent({}).rows, exec, [&](MemoryReservation reservation) {
    const Columns rows = load_on_device(side, cross.read, reservation, *tables, exec);
    if (cross.inspect) cross.inspect(rows, tables.get());
    const auto timer = exec.time("group", rows.rows);
    const DeviceRangesPtr pairs = tables->cross(
        device_keys(rows.pick(side.keys), {.as_text = options.keys_as_text}, *tables),
        options.nulls_equal,
        device_sort_keys(cross.layout ? rows.pick(cross.sort_by) : arrow::ArrayVector{}, *tables,
                         exec.workers()),
        options.pairs, options.hint);
    return std::optional(pairs_of(
        {tables, std::move(reservation), rows, pairs, filter_for(cross, rows, pairs, *tables)},
        cross.layout, exec));
  });
}

}  // namespace tenon::detail
