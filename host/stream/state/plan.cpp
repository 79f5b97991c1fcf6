#include "host/stream/state/plan.hpp"

#include <sstream>

#include "host/column/type_family.hpp"
#include "host/ops/common/option_names.hpp"

namespace tenon::detail {
namespace {

TypePtr type_like(const co::Value& example) {
  return std::array{arrow::null(), arrow::int64(), arrow::float64(), arrow::utf8()}.at(
      example.index());
}

ResultColumn of_one_side(std::shared_ptr<arrow::Field> field, int side, int column) {
  return {std::move(field), side == 0 ? column : no_column, side == 1 ? column : no_column};
}

}  // namespace

Columns StreamSide::as_columns(const arrow::ArrayVector& arrays) const {
  Columns rows{arrow::ArrayVector(std::max(first_extra(), kept.back() + 1)), arrays[0]->length()};
  for (std::size_t i = 0; i < kept.size(); ++i) rows.arrays[kept[i]] = arrays.at(i);
  return rows;
}

StreamPlan::StreamPlan(const Input& left, const Input& right, StreamOptions given,
                       Surroundings around, ExecutionContext& exec)
    : options(std::move(given)), surroundings(around) {
  check_options();
  Sides both(left, right, options.on, {.as_text = options.keys_as_text, .may_derive = false});
  if (options.time) {
    both.find_times(*options.time);
    const auto has_unit = [](const std::optional<Distance>& one) { return one && one->has_unit; };
    unit = both.time_unit(has_unit(options.before) || has_unit(options.after) ||
                          has_unit(options.grace));
  }
  unit = around.clock.value_or(unit);
  if (options.before || options.after)
    window = kernels::TimeOptions::band(options.before, options.after).match(unit, false);
  if (options.grace)
    grace = kernels::TimeOptions::band(options.grace, options.grace).match(unit, false);

  const bool full = options.how == How::full;
  sides = {{{both.left, options.left_as == As::table, full || options.how == How::left},
            {both.right, options.right_as != As::stream, full || options.how == How::right}}};
  find_columns(sides[0], options.left_key, around.ends_in_tombstones[0]);
  find_columns(sides[1], options.right_key, around.ends_in_tombstones[1]);
  const std::string& gone = options.delete_column;
  if (!gone.empty() && both.right.source->schema()->GetAllFieldIndices(gone).empty())
    both.left.column(gone);  // refuses it

  if (is_changelog()) made = {arrow::field("_op", arrow::utf8(), false)};
  if (options.function) {
    require_call(!unit.floating, "a function's times are not floats");
    options.function->open(*this);
    if (auto* keyed = dynamic_cast<co::KeyedProcess*>(options.function.get())) {
      declared.emplace();
      keyed->declare(*this);
    }
  }
  layout = layout_for(both, options.how, exec);
  if (is_timed() && options.late) late_layout = layout_for(both, How::full, exec);
  for (const int i : {0, 1}) find_kept_columns(i);
}

void StreamPlan::find_kept_columns(int index) {
  StreamSide& side = sides[index];
  ColumnList read = layout->sources(index == 0 ? &ResultColumn::left : &ResultColumn::right);
  std::erase_if(read, [](int column) { return column < 0; });
  for (const auto& more : {side.primary_key, side.delete_columns})
    read.insert(read.end(), more.begin(), more.end());
  for (const auto& [column, type] : side.bound) read.push_back(column);
  side.kept = side.read = side.input.with_keys(read);
  for (const int column : side.read) side.kept_types.push_back(side.input.field(column).type());

  int next = side.first_extra();
  const auto add_extra = [&](const TypePtr& type) {
    side.kept_types.push_back(type);
    return side.kept.emplace_back(next++);
  };
  for (const auto& [column, type] : side.bound) add_extra(type);
  if (is_changelog() && (!side.is_table || surroundings.feeds_a_join))
    side.row_number = add_extra(arrow::int64());
  // A row has its stream's time, and not that of the table's row that it found.
  if (surroundings.ends_in_topic && (!side.is_table || is_changelog()))
    side.message_time = add_extra(arrow::int64());
}

void StreamPlan::check_options() const {
  const bool streams = options.left_as == As::stream && options.right_as == As::stream;
  const bool windowed = options.before || options.after;
  require_call(!options.on.empty(), "a stream join needs a key" + advice("Give ") + option("on"));
  require_call(kernels::has_right_columns(options.how),
               option("how") + " is inner, left, right or full for a stream join");
  require_call(options.batch_rows > 0, option("batch_rows") + " is at least 1");
  require_call(options.left_as != As::versioned, "only the right input can be versioned");
  require_call(!is_versioned() || (options.left_as == As::stream && options.time &&
                                   (options.how == How::inner || options.how == How::left)),
               option("right_as", "versioned") + " needs " + option("time") +
                   ", a stream on the left, and " + option("how") + " inner or left");
  require_call(!is_versioned() || options.right_key.empty(),
               "a versioned table's key is its join key. Leave out " + option("right_key"));
  require_call(streams || !windowed, "a window is for two streams, not a table");
  require_call(options.time || !(windowed || options.grace),
               "a window or " + option("grace") + " needs " + option("time"));
  require_call(!options.function || (streams && !windowed),
               "a function takes two streams, and no window");
  require_call(windowed || is_versioned() ||
                   !(options.late || options.drop_late || (options.grace && !options.function)),
               option("grace") + ", " + option("late") + " and " + option("drop_late") + " need " +
                   option("window") + ", or " + option("right_as", "versioned"));
  require_call(!(options.late && options.drop_late),
               "give " + option("late") + " or " + option("drop_late") + ", not both");
  require_call(!options.grace || options.grace->amount >= 0,
               option("grace") + " must not be negative");
}

void StreamPlan::find_columns(StreamSide& side, const std::vector<std::string>& primary_key,
                              bool from_topic) const {
  const Side& input = side.input;
  require_call(side.is_table || primary_key.empty(),
               option(input.role + "_key") + " needs " + option(input.role + "_as", "table"));
  for (const std::string& name : primary_key) {
    const TypePtr& type = input.field(side.primary_key.emplace_back(input.column(name))).type();
    require_call(options.keys_as_text || comparable(type, type),
                 "a primary key cannot be " + quote(name) + " (" + type->ToString() + ")");
  }
  if (side.is_table && primary_key.empty() && !is_versioned()) side.primary_key = input.keys;
  if (from_topic) side.delete_columns.assign(1, side.first_extra() - 1);
  if (options.delete_column.empty()) return;
  for (const int column : input.source->schema()->GetAllFieldIndices(options.delete_column)) {
    const TypePtr& type = input.field(column).type();
    require_call(family_of(type) == Family::boolean || family_of(type) == Family::null,
                 option("delete_column") + " " + quote(options.delete_column) + " of " +
                     input.label() + " is " + type->ToString() + ", and should be true or false");
    side.delete_columns.push_back(column);
  }
}

Layout StreamPlan::layout_for(const Sides& both, How how, ExecutionContext& exec) const {
  std::vector<ResultColumn> columns =
      Layout::every_column(both, {how, options.keys_as_text, options.suffix, {}}, &exec);
  std::erase_if(columns, [&](const ResultColumn& column) {
    return std::ranges::count(sides[0].delete_columns, column.left) +
               std::ranges::count(sides[1].delete_columns, column.right) >
           0;
  });
  for (int i = 0; i < std::ssize(made); ++i)
    columns.insert(is_changelog() ? columns.begin() : columns.end(),
                   {.field = made[i], .left = made_column(i)});
  return {columns, options.select};
}

int StreamPlan::bind(int side, const std::string& name, co::Value example) {
  StreamSide& own = sides.at(side);
  const int column = own.input.column(name);
  const TypePtr& type = own.input.field(column).type();
  const Family family = family_of(type);
  const bool whole = family == Family::boolean || (is_time(type) && family != Family::floating);
  const bool real =
      family == Family::integer || family == Family::floating || family == Family::decimal;
  const TypePtr wanted = type_like(example);
  require_call(family == Family::null ||
                   std::array{false, whole, real, family == Family::bytes}.at(example.index()),
               "column " + column_name(name) + " of " + own.input.label() + " is " +
                   type->ToString() + ", and cannot be read as " + wanted->ToString());
  own.bound.emplace_back(column, is_text(wanted->id()) ? arrow::large_binary() : wanted);
  return own.first_extra() + static_cast<int>(own.bound.size()) - 1;
}

void StreamPlan::declare(const std::string& name, co::Value example) {
  made.push_back(arrow::field(name, type_like(example)));
}

int StreamPlan::keep(const std::string& name, std::string_view kind,
                     std::initializer_list<co::Stored> examples) {
  constexpr std::size_t most_slots = 255;
  require_call(declared->size() < most_slots, "a function declares at most 255 states");
  std::string& line = declared->emplace_back(quote(name)).append(" ").append(kind);
  for (const co::Stored& example : examples)
    line += std::array{"", " int64", " double", " string", " record"}[example.index()];
  return static_cast<int>(declared->size()) - 1;
}

bool StreamPlan::is_changelog() const {
  return detail::is_changelog(options.how, !sides[0].is_table, !sides[1].is_table);
}

// A changelog's message key names one row: by a side's own key alone, where that is enough.
std::pair<Layout, MessageShape> StreamPlan::for_topic() const {
  std::vector<ResultColumn> columns = layout->columns();
  if (is_changelog())
    std::erase_if(columns,
                  [](const ResultColumn& column) { return column.left == made_column(0); });
  const std::size_t values = columns.size();
  const auto enough = [&](int side) {
    return sides[1 - side].is_unique() && !sides[1 - side].is_preserved;
  };
  const auto text = arrow::field("key", arrow::large_utf8());
  if (!is_changelog() || (sides[0].is_unique() && sides[1].is_unique())) {
    for (std::size_t key = 0; key < options.on.size(); ++key)
      columns.push_back({text, sides[0].input.keys[key], sides[1].input.keys[key]});
  } else {
    for (const int i : {0, 1}) {
      if (enough(1 - i)) continue;
      for (const int column :
           sides[i].is_table ? sides[i].primary_key : ColumnList{sides[i].row_number})
        columns.push_back(of_one_side(text, i, column));
    }
  }
  const MessageShape shape{static_cast<int>(values), static_cast<int>(columns.size() - values),
                           is_changelog()};
  add_message_times(columns);
  if (is_changelog()) columns.push_back({made[0], made_column(0)});
  return {Layout(std::move(columns)), shape};
}

Layout StreamPlan::for_join() const {
  std::vector<ResultColumn> columns = layout->columns();
  for (int i = 0; i < 2 && is_changelog(); ++i)
    columns.push_back(
        of_one_side(arrow::field(row_number_names[i], arrow::int64()), i, sides[i].row_number));
  add_message_times(columns);
  return Layout(std::move(columns));
}

void StreamPlan::add_message_times(std::vector<ResultColumn>& columns) const {
  for (const int i : {0, 1}) {
    if (sides[i].message_time == no_column) continue;
    columns.push_back(
        of_one_side(arrow::field(message_time_name, arrow::int64()), i, sides[i].message_time));
  }
}

std::string StreamPlan::identity() const {
  std::ostringstream text;
  text.precision(21);
  text << "how " << name_of(options.how) << "\nnulls-equal " << options.nulls_equal
       << "\nkeys-as-text " << options.keys_as_text;
  for (const auto& [name, distance] :
       {std::pair("before", options.before), {"after", options.after}, {"grace", options.grace}})
    text << '\n' << name << ' ' << (distance ? distance->amount : 0);
  text << "\nwindow " << window.has_value();
  for (const StreamSide& side : sides) {
    const auto list = [&](const char* what, const std::vector<int>& columns) {
      text << '\n' << side.input.role << ' ' << what;
      for (const int column : columns)
        text << ' ' << column << ':' << side.input.field(column).name() << ':'
             << side.input.field(column).type()->ToString();
    };
    list("on", side.input.keys);
    list("time", options.time ? ColumnList{side.input.time} : ColumnList{});
    list("key", side.primary_key);
    list("deletes", side.delete_columns);
    list("columns", side.read);
  }
  if (is_versioned()) text << "\nversioned";
  for (const std::string& line : declared.value_or(std::vector<std::string>{}))
    text << "\nstate " << line;
  for (int i = 0; declared && i < 2; ++i) {
    text << "\nfunction reads";
    for (const auto& [column, type] : sides[i].bound)
      text << ' ' << column << ':' << type->ToString();
  }
  text << "\nresult";
  for (const ResultColumn& column : layout->columns())
    text << ' ' << column.field->name() << ':' << column.left << ':' << column.right;
  return std::move(text).str() + '\n';
}

}  // namespace tenon::detail
