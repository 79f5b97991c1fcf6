#include "host/ops/expr/device_projection.hpp"

#include "host/ops/expr/casts.hpp"
#include "host/ops/expr/device_condition.hpp"
#include "kernels/portable/device_full.hpp"

namespace tenon::detail::expr {
namespace {

bool is_calculated_type(const TypePtr& type) {
  return type->id() == arrow::Type::INT64 || type->id() == arrow::Type::DOUBLE ||
         type->id() == arrow::Type::DECIMAL128;
}

/// Whether a formula of that type can take it with nothing rounded but a double.
bool suits_formula(const Expr& operand, const TypePtr& type) {
  constexpr int most_places = 18;  // their power of ten is a word
  if (!operand || !fits_device(operand->type)) return false;
  const Family family = family_of(operand);
  const int scale = scale_of(*plain(operand)->type);
  if (family_of(type) == Family::floating)
    return is_number(operand) && scale >= 0 && scale <= most_places;
  return (family == Family::boolean || family == Family::integer || family == Family::decimal) &&
         scale >= 0 && scale <= scale_of(*type) && scale_of(*type) - scale <= most_places;
}

}  // namespace

std::optional<DeviceProjection> DeviceProjection::of(const Projection& projection,
                                                     const SchemaPtr& input) {
  DeviceProjection plan;
  plan.slots_ = input;
  plan.kept_ = projection.kept;
  for (const auto& [made, value] : projection.assignments) {
    Expr held = plan.compile(value);
    if (held && held->value.is_scalar()) held = plan.add({'=', {}, held->type}, held, held);
    if (!held) return {};
    plan.aliases_.push_back({made, held});
  }
  if (!projection.filters.empty()) {
    plan.filter_ = plan.compile_conditions(projection.filters);
    if (!plan.filter_) return {};
  }
  for (const auto& field : plan.kept_->fields()) {
    if (plan.filter_ && !fits_device(field->type())) return {};
    plan.kept_slots_.push_back(
        plan.slots_->GetFieldIndex(plan.compile(column(field->name(), field->type()))->name));
  }
  return plan;
}

Expr DeviceProjection::compile(const Expr& value) {
  const Exprs& operands = value->operands;
  if (operands.empty()) {
    const auto alias = std::ranges::find_if(
        aliases_, [&](const Assignment& one) { return same(one.column, value); });
    return alias == aliases_.end() ? value : alias->value;
  }
  if (value->kind == Expression::Kind::choice) return compile_choice(operands, value->type);
  const Expr first = compile(operands[0]);
  if (operands.size() == 1 && value->name == value->type->ToString())
    return add({'=', {}, value->type}, first, first);
  const bool is_arithmetic =
      operands.size() == 2 && value->name.size() == 1 && value->name.find_first_of("+-*/") == 0;
  return is_arithmetic ? add({value->name[0], {}, value->type}, first, compile(operands[1]))
                       : nullptr;
}

// Every branch is computed for every row. If one that is not chosen fails, the host takes over.
Expr DeviceProjection::compile_choice(std::span<const Expr> steps, const TypePtr& type) {
  constexpr std::size_t most_steps = 33;
  if (steps.size() == 1) return compile(steps[0]);
  std::optional<Condition> test =
      steps.size() > most_steps ? std::nullopt : compile_conditions({steps[0]});
  if (!test) return nullptr;
  const Expr chosen = compile(steps[1]);
  return add({'?', {}, type, std::move(*test)}, chosen, compile_choice(steps.subspan(2), type));
}

Expr DeviceProjection::add(Formula formula, const Expr& first, const Expr& second) {
  constexpr std::size_t most_formulas = 64;  // each keeps a column until the batch is done
  if (formulas_.size() == most_formulas || !is_calculated_type(formula.type)) return nullptr;
  for (int i = 0; const Expr& operand : {first, second}) {
    if (!suits_formula(operand, formula.type)) return nullptr;
    formula.operands[i++] = operand->value.is_scalar()
                                ? Condition::Operand{.literal = as_array(operand->value, 1)}
                                : Condition::Operand{slots_->GetFieldIndex(operand->name)};
  }
  Expr made = column(std::to_string(formulas_.size()).append("\n"), formula.type);
  slots_ = unwrap(slots_->AddField(slots_->num_fields(), arrow::field(made->name, made->type)));
  formulas_.push_back(std::move(formula));
  return made;
}

std::optional<Condition> DeviceProjection::compile_conditions(const Exprs& conditions) {
  Exprs simple;
  for (const Expr& condition : conditions) {
    simple.push_back(rewritten(condition, [&](const Expr& part) -> Expr {
      if (part->is_exact_cast || (!part->operands.empty() && !is_number(part))) return nullptr;
      const Expr held = compile(part);
      return held ? held : part;
    }));
  }
  return device_condition(simple, *slots_);
}

BatchPtr DeviceProjection::apply(const arrow::RecordBatch& batch,
                                 const TableBackend& tables) const {
  arrow::ArrayVector slots = batch.columns();
  if (filter_ || !formulas_.empty()) std::ranges::transform(slots, slots.begin(), tables.upload());
  for (const Formula& formula : formulas_) {
    slots.push_back(tables.calculate(formula, slots, batch.num_rows()));
    if (!slots.back()) return nullptr;
  }
  arrow::ArrayVector kept;
  arrow::DataTypeVector types;
  for (const int slot : kept_slots_) types.push_back(kept.emplace_back(slots[slot])->type());
  if (!filter_) return arrow::RecordBatch::Make(kept_, batch.num_rows(), std::move(kept));
  const RowMap passed = tables.passing(*filter_, slots, batch.num_rows());
  return arrow::RecordBatch::Make(kept_, passed.size(), tables.gather(kept, types, passed).value());
}

Stage preferring_device(const std::function<BatchPtr(const BatchPtr&)>& on_device,
                        const Stage& on_host, const std::string& work, ExecutionContext& exec) {
  return [=, &exec, has_noted = std::make_shared<std::atomic<bool>>()](const BatchPtr& batch) {
    const std::int64_t most = exec.limits().batch_rows;
    if (!gpu_of(*batch)) return in_slices(batch, most, on_host);
    if (batch->num_rows() == 0) return Step{};
    const char* why = "some values are too large for the GPU";
    try {
      if (BatchPtr done = on_device(batch)) return Step{std::move(done)};
    } catch (const kernels::DeviceFull&) {
      why = "the GPU is full";
    }
    if (!has_noted->exchange(true))
      exec.profile().note(why + (", so the host " + work + " those rows"));
    return in_slices(batch, download_rows(*batch, exec.limits().download()),
                     [most, on_host](const BatchPtr& part) {
                       return in_slices(Transfer()(part), most, on_host);
                     });
  };
}

}  // namespace tenon::detail::expr
