// The tables and functions that a script can name.
#pragma once

#include <set>

#include "host/io/common/streaming.hpp"
#include "host/sql/parser/syntax.hpp"
#include "tenon/sql.hpp"

namespace tenon::detail::sql {

class Catalog {
 public:
  struct Table {
    SourcePtr source;
    std::shared_ptr<Partitions> topic = nullptr;
  };

  /// Both outlive it.
  Catalog(const SqlOptions& options, const Context& context)
      : options(options), context(context), functions_(options.functions) {}

  /// `name` is a name or a string. `others` are further names that may have been meant.
  SqlTable find(const Syntax& name, std::vector<std::string> others = {}) const;
  Table open(const SqlTable& table);
  /// Has a text file's column read as `type` from now on, if its values fit and it is not yet.
  bool retype(const SourcePtr& source, int column, const TypePtr& type);
  /// Files may have changed.
  void close_all() { opened_.clear(); }
  void close(const std::filesystem::path& path) { opened_.erase(path); }
  /// For a plan: has `path` read as an empty table.
  void pretend(const std::filesystem::path& path, const SchemaPtr& schema);

  /// Of a table that the script has made; else null.
  std::shared_ptr<arrow::Table>* made_table(const Syntax& name);
  void create_table(const Syntax& name, std::shared_ptr<arrow::Table> rows);

  void create_function(const Syntax& statement);
  const UdjFunction& function(const Syntax& name) const;

  const SqlOptions& options;
  const Context& context;
  /// By the topics' names: as a checkpoint has them, and then as they were opened.
  std::map<std::string, SchemaPtr> topic_schemas;
  /// The names of all the columns that were opened.
  std::vector<std::string> columns_seen;

 private:
  struct Opened {
    SourcePtr source;
    std::set<int> retyped = {};
  };

  std::map<std::string, UdjFunction> functions_;
  std::map<std::string, std::shared_ptr<arrow::Table>> made_;  // by their names in lower case
  std::map<std::filesystem::path, Opened> opened_;
};

}  // namespace tenon::detail::sql
