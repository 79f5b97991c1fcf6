// A script: its statements in turn.
#include "host/sql/lowering/script.hpp"

#include <arrow/table.h>

#include "host/io/common/file_lock.hpp"
#include "host/io/common/file_system.hpp"
#include "host/io/common/formats.hpp"
#include "host/ops/expr/functions.hpp"
#include "host/sql/binder/binder.hpp"
#include "host/sql/lowering/explain.hpp"
#include "host/sql/lowering/results.hpp"
#include "host/sql/streaming/streaming.hpp"

namespace tenon::detail::sql {
namespace {

using Path = std::filesystem::path;
using Target = decltype(Delivery::output);

std::string target_name(const Target& target) {
  const auto* topic = std::get_if<Topic>(&target);
  return topic ? "topic " + parts_of(*topic).second : std::get<Path>(target).native();
}

void require_same_width(std::size_t table_columns, const Query& query) {
  require_call(table_columns == query.outputs.size(),
               "the table has " + std::to_string(table_columns) + " columns, and the query " +
                   std::to_string(query.outputs.size()));
}

/// Gives the columns of two queries the first's names, and types that hold both's values.
void align(std::vector<Query>& both) {
  std::array<std::vector<Output>*, 2> outputs = {&both[0].outputs, &both[1].outputs};
  require_same_width(outputs[0]->size(), both[1]);
  for (std::size_t i = 0; i < outputs[0]->size(); ++i) {
    const Exprs given = {(*outputs[0])[i].column, (*outputs[1])[i].column};
    if (given[0]->type->Equals(given[1]->type)) continue;
    const Exprs fitted = unified(given, "one column");
    require_call(bare(fitted[0]) == given[0],
                 "column " + column_name((*outputs[0])[i].name) + " would have to change from " +
                     given[0]->type->ToString() + " to " + fitted[0]->type->ToString() +
                     ". CAST the new values");
    for (const int side : {0, 1}) {
      Namer namer;
      for (const Expr& one : both[side].plan.columns) namer(one->name);
      (*outputs[side])[i].column = as_column(both[side].plan, fitted[side], namer);
    }
  }
}

/// Gives a query the names and types of a table's columns.
void convert_outputs(Query& query, const arrow::Schema& table) {
  require_same_width(table.num_fields(), query);
  Namer namer;
  for (const Expr& one : query.plan.columns) namer(one->name);
  for (int i = 0; Output & output : query.outputs) {
    const arrow::Field& field = *table.field(i++);
    output = {field.name(), as_column(query.plan, converted(output.column, field.type()), namer)};
  }
}

class Script {
 public:
  Script(const Limits& limits, const SqlOptions& options, const Context& context)
      : limits_(limits),
        options_(options),
        context_(context),
        catalog_(options, context),
        planning_(context, limits) {
    catalog_.topic_schemas = saved_topic_schemas(options.delivery.checkpoint);
  }

  SqlResult run(const Syntax& script) {
    if (script.parts.empty()) refuse(script.text, "the script has no statement");
    if (script.parts.back().tag == Tag::create_function)
      refuse(script.parts.back().text, "the last statement must give rows");
    if (!options_.delivery.checkpoint.empty() && script.parts.size() > 1)
      refuse(script.parts[1].text, "a checkpoint is for a script of one statement");
    SqlResult result;
    for (const Syntax& statement : script.parts) {
      if (statement.tag == Tag::create_function) {
        catalog_.create_function(statement);
      } else if (statement.tag == Tag::create_table) {
        result = {create_table(statement)};
      } else if (statement.tag == Tag::insert && catalog_.made_table(statement.parts[1])) {
        result = {insert_into_made_table(statement)};
      } else {
        result = run(statement, &statement == &script.parts.back());
      }
    }
    result.columns_seen = catalog_.columns_seen;
    return result;
  }

 private:
  std::shared_ptr<Rows> create_table(const Syntax& statement) {
    std::shared_ptr<Rows> rows;
    if (const Syntax* query = statement.find(Tag::query)) {
      rows = rows_to_keep(prepare(*query, catalog_, {}), statement);
    } else {
      arrow::FieldVector fields;
      for (const Syntax* item : statement.all(Tag::item))
        fields.push_back(arrow::field(item->parts[0].value, bind_type(item->parts[1])));
      rows = scan(Input(unwrap(arrow::Table::MakeEmpty(arrow::schema(fields)))), context_);
    }
    if (!rows->schema()->HasDistinctFieldNames())
      refuse(statement.text, "two columns have one name");
    catalog_.create_table(statement.parts[0], rows->to_table());
    return count_row(*rows, context_);
  }

  std::shared_ptr<Rows> insert_into_made_table(const Syntax& statement) {
    std::shared_ptr<arrow::Table>& table = *catalog_.made_table(statement.parts[1]);
    Query query = prepare(statement.parts.back(), catalog_, {});
    at(statement.text, [&] { convert_outputs(query, *table->schema()); });
    const std::shared_ptr<Rows> rows = rows_to_keep(std::move(query), statement);
    const std::shared_ptr<arrow::Table> added = rows->to_table();
    table = statement.says("into") ? unwrap(arrow::ConcatenateTables({table, added})) : added;
    return count_row(*rows, context_);
  }

  /// For a plan there are none.
  std::shared_ptr<Rows> rows_to_keep(Query query, const Syntax& statement) const {
    if (query.is_streaming) refuse(statement.text, "a table of the script cannot hold a stream");
    std::vector<Query> queries;
    queries.push_back(std::move(query));
    return query_rows(std::move(queries), options_.explain ? RowBounds{0} : RowBounds{}, limits_,
                      context_);
  }

  SqlResult run(const Syntax& whole, bool is_last) {
    const bool is_explain = whole.tag == Tag::explain;
    const Syntax& statement = is_explain ? whole.parts.back() : whole;
    const bool is_insert = statement.tag == Tag::insert;
    const bool gives_result = is_last && !is_explain && !is_insert;
    const bool has_output = is_last && !target_name(options_.delivery.output).empty();
    const Delivery delivery = delivery_for(whole, statement, is_last);
    const std::unique_ptr<FileLock> turn = whole.tag == Tag::insert ? turn_at(delivery) : nullptr;
    rows_before_ = 0;
    Query query = prepare(is_insert ? statement.parts.back() : statement, catalog_,
                          gives_result ? options_.select : std::vector<Selection>{});
    const bool as_dot =
        whole.says("dot") || whole.says("graphviz") || options_.explain == PlanFormat::dot;
    const bool needs_plan = is_explain || options_.explain || query.is_streaming;
    const std::string plan = needs_plan
                                 ? explain(query, as_dot ? PlanFormat::dot : PlanFormat::text,
                                           planning_, target_name(delivery.output))
                                 : "";
    const RowBounds bounds{gives_result ? options_.limit : std::nullopt,
                           is_last ? options_.max_rows : std::nullopt};
    const bool is_streaming = query.is_streaming;
    const std::shared_ptr<Rows> rows =
        is_streaming ? streamed({std::move(query), statement.text, plan, delivery, bounds, limits_},
                                catalog_)
                     : batch_rows(std::move(query), statement, delivery, bounds, is_last);
    if (is_streaming && statement.says("into") && delivery.checkpoint.empty() &&
        holds_rows(delivery.output))
      refuse_to_append(statement);

    if (options_.explain) {
      if (whole.tag == Tag::insert && delivery.output.index() == 0)
        catalog_.pretend(std::get<Path>(delivery.output), rows->schema());
      return {plan_rows(plans_ += plan, context_), true};
    }
    if (is_explain && !has_output) return {plan_rows(plan, context_), true};
    if (is_explain) return {written(*plan_rows(plan, context_), options_.delivery)};
    if (target_name(delivery.output).empty()) return {rows};
    if (!is_streaming) return {written(*rows, delivery)};
    rows->count();
    catalog_.close_all();
    return {count_row(*rows, context_)};
  }

  /// INSERT writes its file anew, which would lose the rows of another that ran meanwhile.
  std::unique_ptr<FileLock> turn_at(const Delivery& delivery) {
    const auto* path = std::get_if<Path>(&delivery.output);
    if (!path || options_.explain || !path->has_filename() || is_address(path->native()) ||
        *path == "-" || (exists(*path) && !is_regular_file(*path)))
      return nullptr;
    auto turn = with_error_context("cannot write " + file_name(*path), [&] {
      return std::make_unique<FileLock>(*path, context_.stop);
    });
    catalog_.close(*path);
    return turn;
  }

  /// -o is for the last statement, if that is a query.
  Delivery delivery_for(const Syntax& whole, const Syntax& statement, bool is_last) const {
    Delivery delivery = options_.delivery;
    if (statement.tag != Tag::insert) {
      if (!is_last || whole.tag == Tag::explain) delivery.output = Target{};
      return delivery;
    }
    if (is_last && whole.tag == Tag::insert && !target_name(delivery.output).empty())
      refuse(whole.text, "INSERT names its own output" + advice("Leave out ") + option("output"));
    if (is_last && !options_.select.empty())
      refuse(whole.text,
             "INSERT has its own select list" + advice("Leave out ") + option("select"));
    delivery.output = target_of(statement.parts[1]);
    if (format_of_extension(target_name(delivery.output))) delivery.write.format.reset();
    return delivery;
  }

  Target target_of(const Syntax& name) const {
    const SqlTable table = catalog_.find(name);
    if (const auto* topic = std::get_if<Topic>(&table)) return *topic;
    if (table.index() != 0 || std::get<Path>(table).empty())
      refuse(name.text, "INSERT needs a path or a topic");
    return std::get<Path>(table);
  }

  static bool holds_rows(const Target& target) {
    const auto* path = std::get_if<Path>(&target);
    return path && (is_regular_file(*path) || is_directory(*path)) && !is_empty(*path);
  }

  [[noreturn]] static void refuse_to_append(const Syntax& insert) {
    refuse(insert.parts[1].text,
           "it exists, and INSERT INTO adds only a batch query's rows to a Parquet or Arrow file. "
           "INSERT OVERWRITE replaces it");
  }

  std::shared_ptr<Rows> batch_rows(Query query, const Syntax& statement, const Delivery& delivery,
                                   RowBounds bounds, bool is_last) {
    if (delivery.output.index() == 1)
      refuse(statement.text, "only a streaming query writes to a topic");
    const bool has_stream_options = !delivery.checkpoint.empty() || !delivery.late.empty() ||
                                    delivery.report || !delivery.dead_letters.empty() ||
                                    options_.grace || options_.drop_late;
    if (is_last && has_stream_options)
      refuse(statement.text, "checkpoints, " + option("grace") +
                                 ", reports, late records and dead letters are for SELECT STREAM");
    std::vector<Query> queries;
    if (statement.says("into") && holds_rows(delivery.output))
      queries.push_back(rows_before(statement, delivery));
    queries.push_back(std::move(query));
    if (queries.size() > 1) at(statement.text, [&] { align(queries); });
    return query_rows(std::move(queries), bounds, limits_, context_);
  }

  /// Adding rows writes the file again, which changes nothing only in these formats.
  Query rows_before(const Syntax& insert, const Delivery& delivery) {
    const Path& path = std::get<Path>(delivery.output);
    const std::optional<Format> format = format_of_extension(path);
    if (is_directory(path) || (format != Format::parquet && format != Format::arrow))
      refuse_to_append(insert);
    rows_before_ = catalog_.open(path).source->extent({}).rows;
    const std::string_view text = insert.text;
    const auto holding = [&](Tag tag, std::vector<Syntax> parts) {
      return Syntax{tag, text, {}, std::move(parts)};
    };
    const Syntax from = holding(Tag::from, {holding(Tag::table, {insert.parts[1]})});
    return prepare(holding(Tag::query, {holding(Tag::item, {holding(Tag::star, {})}), from}),
                   catalog_, {});
  }

  std::shared_ptr<Rows> written(Rows& rows, const Delivery& delivery) {
    require_call(delivery.output.index() == 0, "only a streaming query writes to a topic");
    write(rows, std::get<Path>(delivery.output), delivery.write);
    catalog_.close_all();
    return count_row(rows, context_, rows_before_);
  }

  const Limits& limits_;
  const SqlOptions& options_;
  const Context& context_;
  Catalog catalog_;
  ExecutionContext planning_;
  std::string plans_;
  std::int64_t rows_before_ = 0;  // in the file that the statement adds to
};

}  // namespace
}  // namespace tenon::detail::sql

tenon::detail::SqlResult tenon::detail::sql_within(const Limits& limits, std::string_view script,
                                                   const SqlOptions& options,
                                                   const Context& context) {
  try {
    return sql::Script(limits, options, context).run(sql::parse(script));
  } catch (const sql::Refusal& refusal) {
    throw refusal.in(script);
  }
}

bool tenon::detail::has_insert(std::string_view script) {
  return sql::parse(script).find(sql::Tag::insert) != nullptr;
}

std::shared_ptr<tenon::Rows> tenon::sql(std::string_view script, const SqlOptions& options,
                                        const Context& context) {
  return detail::sql_within({}, script, options, context).rows;
}
