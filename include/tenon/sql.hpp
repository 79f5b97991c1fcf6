// SQL over tenon's operators. docs/sql.md is the reference.
#pragma once

#include <string_view>

#include "tenon/stream.hpp"
#include "tenon/udj.hpp"

namespace tenon {

/// A path is opened when a statement reads it, so one statement may write what the next reads.
using SqlTable = std::variant<std::filesystem::path, Input, Topic>;

enum class PlanFormat { text, dot };

struct SqlOptions {
  std::map<std::string, SqlTable> tables = {};
  /// User-defined joins that need no CREATE FUNCTION, and what `udf::Setup::attribute` gives them.
  std::map<std::string, UdjFunction> functions = {};
  std::map<std::string, std::string> attributes = {};
  /// For paths.
  ReadOptions read = {};
  /// For a quoted kafka:// address: all but the address.
  Topic topic = {};
  /// A stream's or table's time is the first of these columns that it has.
  std::vector<std::string> time = {"_time"};
  /// As in `StreamOptions`.
  std::optional<Distance> grace = {};
  bool drop_late = false;
  std::int64_t batch_rows = StreamOptions{}.batch_rows;
  /// With an output, the last query's rows go there, as with INSERT OVERWRITE.
  Delivery delivery = {};
  /// Run nothing, and give every statement's plan, as EXPLAIN does.
  std::optional<PlanFormat> explain = {};
  /// As in `JoinOptions`, for the last statement's rows.
  std::vector<Selection> select = {};
  std::optional<std::uint64_t> limit = {};
  std::optional<std::uint64_t> max_rows = {};
};

/// Gives the last statement's rows. A query is checked here, and done as its result is read; an
/// INSERT is done here, and gives the number of its `rows`.
std::shared_ptr<Rows> sql(std::string_view script, const SqlOptions& options = {},
                          const Context& context = {});

}  // namespace tenon
