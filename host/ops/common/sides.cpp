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

void Sides::find_times(const ColumnPair& names) {
  left.time = key_named(left, names.left, may_derive);
  right.time = key_named(right, names.right, may_derive);
  const auto type_of = [](const Side& side) { return plain_type(side.field(side.time).type()); };
  for (const auto& [own, other] : {std::pair(&left, &right), {&right, &left}}) {
    if (is_text(type_of(*own)->id()) &&
        !own->retype(own->time, arrow::time64(arrow::TimeUnit::MICRO)))
      own->retype(own->time, arrow::time64(arrow::TimeUnit::NANO));
    if (may_derive && family_of(type_of(*own)) == Family::date &&
        type_of(*other)->id() == arrow::Type::TIMESTAMP)
      own->time = own->derive(midnights(*own->source->schema(), own->time, *type_of(*other)),
                              own->written(own->time));
  }
  if (are_of_families(type_of(left), type_of(right), Family::local_timestamp,
                      Family::zoned_timestamp))
    reconcile(left, left.time, right, right.time);
  const TypePtr a = left.field(left.time).type();
  const TypePtr b = right.field(right.time).type();
  if (is_time(a) && is_time(b) && comparable(a, b)) return;
  for (const Side* side : {&left, &right}) refuse_ambiguity(*side, side->time);
  throw Error(ErrorKind::wrong_call, "cannot compare left time " + column_name(names.left) + " (" +
                                         a->ToString() + ") with right time " +
                                         column_name(names.right) + " (" + b->ToString() + ")" +
                                         way_to_compare(a, b, false));
}

kernels::TimeUnit Sides::time_unit(bool distances_have_units) const {
  const TypePtr& a = left.field(left.time).type();
  const TypePtr& b = right.field(right.time).type();
  const bool untimed = a->id() == arrow::Type::NA && b->id() == a->id();
  return untimed ? kernels::TimeUnit{.nanoseconds = distances_have_units} : unit_of(a, b);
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
