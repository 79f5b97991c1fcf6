#include "host/ops/udj/bindings.hpp"

#include <algorithm>

#include "host/column/type_family.hpp"
#include "host/keys/key_values.hpp"
#include "host/keys/points.hpp"

namespace tenon::detail {
namespace {

bool reads_as(const TypePtr& type, tenon_kind kind) {
  const Family family = family_of(type);
  const bool ticks = is_time(type) && family != Family::floating;
  switch (kind) {
    case TENON_INTEGER:
    case TENON_TIME: return ticks;
    case TENON_REAL:
      return family == Family::null || family == Family::floating || family == Family::integer;
    case TENON_BOOLEAN: return family == Family::null || family == Family::boolean;
    default: return family == Family::null || family == Family::bytes;
  }
}

}  // namespace

TypePtr crossing_type(tenon_kind kind) {
  switch (kind) {
    case TENON_REAL: return arrow::float64();
    case TENON_BOOLEAN: return arrow::uint8();
    case TENON_TEXT: return arrow::large_binary();
    default: return arrow::int64();
  }
}

void BoundColumns::add(const ArrayPtr& values, const Binding& binding, Allocator allocator) {
  const tenon_kind kind = binding.kind;
  const ArrayPtr plain = plain_values(values, allocator);
  const bool temporal = is_time(plain->type()) && unit_of({plain->type()}).nanoseconds != 0;
  // The cast fails on a value that would change, such as a uint64 above int64.
  const auto& data = *arrays_
                          .emplace_back(with_error_context(
                              binding.label,
                              [&] {
                                return temporal
                                           ? key_values(plain, plain->type(), Workers(allocator))
                                           : cast(plain, crossing_type(kind), allocator);
                              }))
                          ->data();
  const bool text = kind == TENON_TEXT;
  columns_.push_back(
      {.values = data.GetValues<char>(text ? 2 : 1, 0),
       .offsets = text ? data.GetValues<std::int64_t>(1) : nullptr,
       .validity = data.GetNullCount() > 0 ? data.GetValues<std::uint8_t>(0, 0) : nullptr,
       .tick = nanoseconds_per_tick(*plain->type())});
}

void Bindings::Offered::add(const std::string& name, const TypePtr& type, int column) {
  names.push_back(name);
  type_names.push_back(type ? type->ToString() : "none");
  types.push_back(type);
  columns.push_back(column);
}

template <auto Method, class... Arguments>
std::int32_t Bindings::call(void* self, Arguments... arguments) {
  auto& bindings = *static_cast<Bindings*>(self);
  try {
    return (bindings.*Method)(arguments...);
  } catch (...) {
    bindings.refusal_ = current_error().what();
    return -1;
  }
}

Bindings::Bindings(const Sides& sides, const arrow::DataTypeVector& key_types,
                   Attributes attributes, Flush flush)
    : attributes_(std::move(attributes)), flush_(std::move(flush)) {
  for (const int index : {TENON_LEFT, TENON_RIGHT}) {
    const Side& side = index == TENON_LEFT ? sides.left : sides.right;
    Offered& offered = offered_[index];
    offered.label = side.label();
    ColumnList keys;  // as they were written, before they were normalized
    for (const int key : side.keys)
      keys.push_back(side.written(key) == no_column ? key : side.written(key));
    for (const int column : keys)
      offered.add(side.field(column).name(), side.field(column).type(), column);
    for (int column = 0; column < side.own_columns(); ++column) {
      if (std::ranges::count(keys, column) == 0)
        offered.add(side.field(column).name(), side.field(column).type(), column);
    }
    host_.schemas[index].keys = static_cast<std::int32_t>(side.keys.size());
  }
  offered_[TENON_KEY].label = "the key";
  for (const TypePtr& type : key_types) {
    const int position = host_.schemas[TENON_KEY].keys++;
    offered_[TENON_KEY].add(sides.left.field(sides.left.keys[position]).name(), type, position);
  }
  for (int side = 0; side < TENON_SIDES; ++side) {
    Offered& offered = offered_[side];
    for (std::size_t i = 0; i < offered.names.size(); ++i) {
      offered.fields.push_back({offered.names[i].c_str(), offered.type_names[i].c_str()});
    }
    host_.schemas[side].fields = offered.fields.data();
    host_.schemas[side].count = static_cast<std::int32_t>(offered.fields.size());
  }

  host_.self = this;
  host_.attribute = [](void* self, const char* name) -> const char* {
    const Attributes& given = static_cast<Bindings*>(self)->attributes_;
    return given.contains(name) ? given.at(name).c_str() : nullptr;
  };
  host_.find = call<&Bindings::find>;
  host_.bind = call<&Bindings::bind>;
  host_.copy = call<&Bindings::copy>;
  host_.add = call<&Bindings::add>;
  host_.flush = call<&Bindings::flush>;
  host_.reason = [](void* self) { return static_cast<Bindings*>(self)->refusal_.c_str(); };
  host_.fail = [](void* self, const char* message) {
    static_cast<Bindings*>(self)->complaint_ = message;
  };
}

ColumnList Bindings::used(tenon_side side) const {
  ColumnList columns;
  for (const Binding& binding : bound_) {
    if (binding.origin.side == side) columns.push_back(binding.origin.column);
  }
  for (const Declared& column : declared_) {
    if (column.origin && column.origin->side == side) columns.push_back(column.origin->column);
  }
  return columns;
}

const TypePtr& Bindings::type_of(std::int32_t side, std::int32_t field) const {
  const TypePtr& type = offered_.at(side).types.at(field);
  if (type) return type;
  throw Error(ErrorKind::wrong_call, "no type holds both sides' key " +
                                         quote(offered_[side].names[field]) +
                                         ". Read it from one side");
}

const TypePtr& Bindings::require_kind(std::int32_t side, std::int32_t field,
                                      std::int32_t kind) const {
  constexpr std::array kinds = {"std::int64_t", "double", "bool", "Text", "Time"};
  const std::string wanted = kinds.at(kind);
  const TypePtr& type = type_of(side, field);
  if (reads_as(type, static_cast<tenon_kind>(kind))) return type;
  throw Error(ErrorKind::wrong_call, offered_[side].label_of(field) + " is " + type->ToString() +
                                         ", and cannot be used as " + wanted);
}

std::int32_t Bindings::find(std::int32_t side, const char* name) {
  return find_column(offered_.at(side).names, name, offered_[side].label);
}

std::int32_t Bindings::bind(std::int32_t side, std::int32_t field, std::int32_t kind) {
  require_kind(side, field, kind);
  bound_.push_back({{side, offered_[side].columns[field]},
                    static_cast<tenon_kind>(kind),
                    offered_[side].label_of(field)});
  return static_cast<std::int32_t>(bound_.size() - 1);
}

void Bindings::declare(Declared column) {
  if (!flush_) throw Error(ErrorKind::wrong_call, "a predicate declares no result columns");
  declared_.push_back(std::move(column));
}

std::int32_t Bindings::copy(const char* name, std::int32_t side, std::int32_t field) {
  declare({name, type_of(side, field), Origin{side, offered_[side].columns[field]}});
  return 0;
}

std::int32_t Bindings::add(const char* name, std::int32_t kind, std::int32_t side,
                           std::int32_t field) {
  const arrow::DataTypeVector own = {arrow::int64(), arrow::float64(), arrow::boolean(),
                                     arrow::utf8()};
  TypePtr type = field < 0 ? own.at(kind) : plain_type(require_kind(side, field, kind));
  if (type->id() == arrow::Type::NA) type = own.at(kind);
  declare({name, type, std::nullopt, static_cast<tenon_kind>(kind)});
  return static_cast<std::int32_t>(
      std::ranges::count_if(declared_, [](const Declared& c) { return !c.origin; }) - 1);
}

std::int32_t Bindings::flush(const tenon_rows* rows) {
  flush_(*rows);
  return 0;
}

}  // namespace tenon::detail
