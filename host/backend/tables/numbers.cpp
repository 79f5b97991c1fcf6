#include "host/backend/tables/numbers.hpp"

#include "host/backend/tables/conditions.hpp"
#include "host/backend/tables/views.hpp"
#include "host/column/gather.hpp"
#include "host/column/type_family.hpp"
#include "kernels/column/aggregate.hpp"
#include "kernels/column/arithmetic.hpp"
#include "kernels/column/gather.hpp"
#include "kernels/column/keys.hpp"

namespace tenon::detail {
namespace {

using kernels::GroupState;
using kernels::Reduction;

/// Floats as they are, and other numbers' digits as signed words.
kernels::KeyColumn digits_of(const ArrayPtr& numbers) {
  const TypePtr own = plain_type(numbers->type());
  return key_of(numbers,
                family_of(own) == Family::floating ? own : arrow::decimal128(18, scale_of(*own)));
}

kernels::Int128 ten_to(int exponent) { return exponent <= 0 ? 1 : 10 * ten_to(exponent - 1); }

/// Counts or sums, on the host.
ArrayPtr totals_of(kernels::DeviceArray<GroupState> on_device, bool are_counts, const TypePtr& type,
                   GpuMemory& memory) {
  const std::int64_t rows = std::ssize(on_device.span());
  const ArrayPtr bytes = to_host(std::make_shared<arrow::FixedSizeBinaryArray>(
      arrow::fixed_size_binary(sizeof(GroupState)), rows, memory.wrap(std::move(on_device)),
      nullptr, 0));
  const auto* const states = bytes->data()->GetValues<GroupState>(1);
  const int words = type->byte_width() / 8;
  const Vector<std::uint64_t> values(rows * words);
  const BufferPtr valid = unwrap(arrow::AllocateEmptyBitmap(rows));
  for (std::int64_t row = 0; row < rows; ++row) {
    values[row * words] = are_counts ? states[row].count : states[row].low;
    if (words == 2) values[row * words + 1] = states[row].high;
    arrow::bit_util::SetBitTo(valid->mutable_data(), row, are_counts || states[row].count > 0);
  }
  return arrow::MakeArray(arrow::ArrayData::Make(type, rows, {valid, values.buffer()}));
}

}  // namespace

Reduction reduction_for(const DeviceMeasure& measure) {
  const std::string& function = measure.function;
  if (function.starts_with("count"))
    return measure.operand ? Reduction::count : Reduction::count_rows;
  if (function != "sum") return function == "min" ? Reduction::least : Reduction::most;
  return family_of(measure.type) == Family::floating ? Reduction::real_sum : Reduction::sum;
}

kernels::KeyColumn operand_of(const DeviceMeasure& measure) {
  const ArrayPtr& operand = measure.operand;
  if (!operand) return {};
  const bool as_digits =
      reduction_for(measure) == Reduction::sum || family_of(operand->type()) == Family::decimal;
  return as_digits ? digits_of(operand) : key_of(operand, plain_type(operand->type()));
}

ArrayPtr array_on_device(const TypePtr& type, std::int64_t rows, const BufferPtr& values,
                         std::span<const std::uint8_t> is_valid, GpuMemory& memory,
                         kernels::Queue queue) {
  const auto result = arrow::ArrayData::Make(type, rows, {nullptr, values}, 0);
  if (!is_valid.empty()) {
    result->buffers[0] = memory.allocate(rows / 8 + 1, queue);
    kernels::pack_bytes(is_valid, address_of(result->buffers[0]), queue);
    result->null_count = static_cast<std::int64_t>(
        kernels::count_unset({address_of(result->buffers[0])}, rows, queue));
  }
  return arrow::MakeArray(result);
}

ArrayPtr calculate_on_device(const Formula& formula, const arrow::ArrayVector& columns, Row rows,
                             const TableBackend& tables, GpuMemory& memory) {
  const GpuStream stream = memory.stream();
  const kernels::Queue queue = stream.queue();
  const TypePtr& type = formula.type;
  const bool is_real = family_of(type) == Family::floating;
  arrow::ArrayVector arrays;
  const auto operand = [&](const Condition::Operand& given) -> kernels::NumberOperand {
    const ArrayPtr& values =
        arrays.emplace_back(tables.upload()(given.literal ? given.literal : columns[given.column]));
    const int scale = scale_of(*plain_type(values->type()));
    return {{digits_of(values), given.literal != nullptr},
            static_cast<std::int64_t>(ten_to(is_real               ? scale
                                             : formula.sign == '*' ? 0
                                                                   : scale_of(*type) - scale))};
  };
  const kernels::Truths marks =
      formula.sign == '?'
          ? evaluate_on_device(formula.condition, columns, rows, tables.upload(), queue)
          : kernels::Truths();
  const kernels::Calculation calculation{
      static_cast<kernels::Operation>(std::string_view("+-*/=?").find(formula.sign)),
      operand(formula.operands[0]),
      operand(formula.operands[1]),
      marks.data(),
      is_real,
      static_cast<Row>(type->byte_width()),
      type->id() == arrow::Type::DECIMAL128
          ? ten_to(static_cast<const arrow::DecimalType&>(*type).precision())
          : kernels::Int128{1} << 63};

  const BufferPtr values = memory.allocate(std::int64_t{rows} * type->byte_width(), queue);
  const kernels::DeviceArray<std::uint8_t> is_valid(rows, queue);
  if (!kernels::calculate(calculation, rows, address_of(values), is_valid.data(), queue))
    return nullptr;
  const bool may_have_nulls = std::ranges::any_of(arrays, [](const ArrayPtr& one) {
    return one->data()->null_count != 0 || one->data()->dictionary;
  });
  return array_on_device(type, rows, values, is_valid.span().first(may_have_nulls ? rows : 0),
                         memory, queue);
}

std::optional<arrow::ArrayVector> aggregate_on_device(const arrow::ArrayVector& keys,
                                                      const std::vector<DeviceMeasure>& measures,
                                                      Row rows, const TableBackend& tables,
                                                      GpuMemory& memory) {
  const GpuStream stream = memory.stream();
  const kernels::Queue queue = stream.queue();
  const auto picked = [&](const arrow::ArrayVector& columns, kernels::DeviceArray<Row> picks,
                          bool may_pad) {
    queue.wait();
    RowMap map = memory.row_map(std::move(picks));
    map.has_padding = may_pad;
    arrow::ArrayVector values = tables.gather_whole(columns, map);
    std::ranges::transform(values, values.begin(), to_host);
    return values;
  };
  kernels::RowGroups groups{rows};
  arrow::ArrayVector results;
  if (!keys.empty()) {
    const std::vector<kernels::KeyColumn> columns = keys_of(keys, keys);
    const kernels::KeyEncoder encoder(columns, true, true, queue);
    if (encoder.invalid_column() >= 0) return {};
    groups = kernels::group_codes(encoder.encode<Row>(columns, queue).span(),
                                  static_cast<Row>(encoder.domain()), queue);
    results = picked(keys, std::move(groups.first_rows), false);
  }
  for (const DeviceMeasure& measure : measures) {
    const Reduction reduction = reduction_for(measure);
    const ArrayPtr& operand = measure.operand;
    auto states = kernels::reduce_groups(reduction, operand_of(measure), groups, queue);
    if (!states) return {};
    results.push_back(
        reduction >= Reduction::least
            ? picked({operand}, kernels::extreme_rows(states->span(), queue), true)[0]
            : totals_of(std::move(*states), reduction <= Reduction::count, measure.type, memory));
  }
  return results;
}

}  // namespace tenon::detail
