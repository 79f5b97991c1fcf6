// Finds an operator's keys and times, and makes those of its two sides comparable.
#include "host/column/gather.hpp"
#include "host/column/type_family.hpp"
#include "host/keys/points.hpp"
#include "host/ops/common/derived_keys.hpp"
#include "host/ops/common/side.hpp"

namespace tenon::detail {
namespace {

int key_named(Side& side, const std::string& name, bool may_derive) {
  const auto field = field_of_struct(*side.source->schema(), name, side.label());
  if (!field) return side.column(name);
  require_call(may_derive,
               "a stream join takes no field of a struct, such as " + column_name(name));
  return side.derive(*field, no_column);
}

void normalize_key(Side& side, Normalize how) {
  int& key = side.keys.back();
  if (const auto column = normalized(*side.source->schema(), key, how))
    key = side.derive(*column, side.written(key));
}

void refuse_ambiguity(const Side& side, int column) {
  if (const Message ambiguity = side.source->ambiguity(column); !ambiguity.empty())
    throw Error(ErrorKind::wrong_call, ambiguity);
}

/// Where two columns cannot be compared, one whose type is a guess may take the other's.
void reconcile(Side& left, int l, Side& right, int r) {
  const TypePtr a = plain_type(left.field(l).type());
  const TypePtr b = plain_type(right.field(r).type());
  if (comparable(a, b)) return;
  refuse_ambiguity(left, l);
  refuse_ambiguity(right, r);
  const auto takes = [&](Side& side, int column, const TypePtr& type) {
    if (!are_of_families(a, b, Family::local_timestamp, Family::zoned_timestamp))
      return side.retype(column, is_text(type->id()) ? arrow::utf8() : type);
    const auto& own = static_cast<const arrow::TimestampType&>(type == a ? *b : *a);
    return own.timezone().empty() && side.retype(column, arrow::timestamp(own.unit(), "UTC"));
  };
  if (is_text(a->id()) && takes(right, r, a)) return;
  if (!takes(left, l, b)) takes(right, r, a);
}

Message way_to_compare(const TypePtr& a, const TypePtr& b, bool is_key) {
  if (are_of_families(a, b, Family::local_timestamp, Family::zoned_timestamp)) {
    return advice(
               "Only one has a time zone. If the other is in UTC, convert it, or give a file's "
               "column the type timestamptz with ") +
           option("types");
  }
  if (!is_key) return ". Both must be numbers, or dates, times or timestamps of one kind";
  const Message convert =
      advice("Convert one, or give a file's column a type with ") + option("types");
  const bool text_may_match = family_of(a) == Family::bytes || family_of(b) == Family::bytes ||
                              family_of(a) == family_of(b);
  return text_may_match ? convert + ", or compare their text with " + option("keys_as_text")
                        : convert;
}

struct TimeOf {
  Side& side;
  int& column;

  TypePtr type() const { return plain_type(side.field(column).type()); }
  Message describe() const {
    return side.role + " time " + column_name(side.field(column).name()) + " (" +
           side.field(column).type()->ToString() + ")";
  }
};

/// Makes a time of each side comparable with the other, or refuses them.
void reconcile_times(const std::array<TimeOf, 2>& both, bool may_derive) {
  const auto& [left, right] = both;
  for (const auto& [own, other] : {std::tie(left, right), {right, left}}) {
    if (is_text(own.type()->id()) &&
        !own.side.retype(own.column, arrow::time64(arrow::TimeUnit::MICRO)))
      own.side.retype(own.column, arrow::time64(arrow::TimeUnit::NANO));
    if (may_derive && family_of(own.type()) == Family::date &&
        other.type()->id() == arrow::Type::TIMESTAMP)
      own.column = own.side.derive(midnights(*own.side.source->schema(), own.column, *other.type()),
                                   own.side.written(own.column));
  }
  if (are_of_families(left.type(), right.type(), Family::local_timestamp, Family::zoned_timestamp))
    reconcile(left.side, left.column, right.side, right.column);
  const TypePtr a = left.side.field(left.column).type();
  const TypePtr b = right.side.field(right.column).type();
  if (is_time(a) && is_time(b) && comparable(a, b)) return;
  for (const TimeOf& time : both) refuse_ambiguity(time.side, time.column);
  throw Error(ErrorKind::wrong_call, "cannot compare " + left.describe() + " with " +
                                         right.describe() + way_to_compare(a, b, false));
}

}  // namespace

Sides::Sides(const Input& left_input, const Input& right_input, const std::vector<ColumnPair>& on,
             KeyOptions options)
    : left{Source::of(left_input), "left"},
      right{Source::of(right_input), "right"},
      may_derive(options.may_derive) {
  for (const ColumnPair& key : on) {
    const int l = left.keys.emplace_back(key_named(left, key.left, may_derive));
    const int r = right.keys.emplace_back(key_named(right, key.right, may_derive));
    has_one_name.push_back(key.left == key.right);
    if (options.as_text) {
      left.keep_text(l);
      right.keep_text(r);
    } else {
      reconcile(left, l, right, r);
    }
    const TypePtr a = left.field(l).type();
    const TypePtr b = right.field(r).type();
    require_call(options.as_text || comparable(a, b),
                 "cannot compare left key " + column_name(key.left) + " (" + a->ToString() +
                     ") with right key " + column_name(key.right) + " (" + b->ToString() + ")" +
                     way_to_compare(a, b, true));
    for (Side* side : {&left, &right}) normalize_key(*side, options.normalize);
  }
}

Sides::Sides(const Input& input, const std::vector<std::string>& on, KeyOptions options)
    : left{Source::of(input), ""} {
  for (const std::string& name : on) {
    const int key = left.keys.emplace_back(key_named(left, name, true));
    if (options.as_text) left.keep_text(key);
    const TypePtr type = left.field(key).type();
    require_call(options.as_text || comparable(type, type),
                 "cannot group by " + column_name(name) + " (" + type->ToString() + ")" +
                     advice("Compare its text with ") + option("keys_as_text"));
    normalize_key(left, options.normalize);
  }
  right = left;
}

void Sides::find_times(const std::vector<std::string>& left_names,
                       const std::vector<std::string>& right_names) {
  const auto place = [](Side& side, std::size_t i) -> int& {
    return i == 0 ? side.time : side.second_time;
  };
  for (const auto& [side, names] : {std::tie(left, left_names), {right, right_names}}) {
    for (std::size_t i = 0; i < names.size(); ++i)
      place(side, i) = key_named(side, names[i], may_derive);
  }
  for (std::size_t l = 0; l < left_names.size(); ++l) {
    for (std::size_t r = 0; r < right_names.size(); ++r)
      reconcile_times({{{left, place(left, l)}, {right, place(right, r)}}}, may_derive);
  }
}

kernels::TimeUnit Sides::time_unit(bool distances_have_units) const {
  arrow::DataTypeVector types;
  for (const Side* side : {&left, &right}) {
    for (const int time : side->times()) types.push_back(side->field(time).type());
  }
  const auto is_null = [](const TypePtr& type) { return type->id() == arrow::Type::NA; };
  return std::ranges::all_of(types, is_null)
             ? kernels::TimeUnit{.nanoseconds = distances_have_units}
             : unit_of(types);
}

std::string Sides::name_keys() const {
  std::string text;
  for (std::size_t key = 0; key < left.keys.size(); ++key) {
    text.append(key == 0 ? " on " : ", ").append(left.field(left.keys[key]).name());
    if (!right.role.empty()) text.append(" = ").append(right.field(right.keys[key]).name());
  }
  return text;
}

std::string Sides::describe_keys(KeyRules rules) const {
  std::string lines;
  for (std::size_t key = 0; key < left.keys.size(); ++key) {
    lines.append("  on       ")
        .append(left.field(left.keys[key]).ToString())
        .append(" = ")
        .append(right.field(right.keys[key]).ToString());
    lines.append(rules.as_text ? ", as text" : "")
        .append(rules.nulls_equal ? ", nulls equal\n" : "\n");
  }
  return lines;
}

}  // namespace tenon::detail
