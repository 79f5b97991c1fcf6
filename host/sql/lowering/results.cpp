#include "host/sql/lowering/results.hpp"

#include <arrow/builder.h>

#include <sstream>

#include "host/column/text.hpp"
#include "host/exec/plan/device_scan.hpp"
#include "host/exec/plan/placement.hpp"
#include "host/exec/plan/result.hpp"
#include "host/sql/lowering/explain.hpp"
#include "host/sql/lowering/lower.hpp"
#include "host/sql/optimizer/planner.hpp"
#include "host/sql/plan/steps.hpp"

namespace tenon::detail::sql {
namespace {

struct Scanned {
  std::vector<SourcePtr> sources;
  std::set<const Query*> commons;

  void add(const Node& node) {
    if (const auto* scan = node.as<TableScan>()) sources.push_back(scan->source);
    if (const auto* scan = node.as<CommonScan>(); scan && commons.insert(scan->query.get()).second)
      add(scan->query->plan);
    for (const Node& input : node.inputs) add(input);
  }
};

class Queries final : public Operator {
 public:
  Queries(std::vector<Query> queries, RowBounds bounds)
      : queries_(std::move(queries)), bounds_(bounds) {}

  std::string name() const override { return "select"; }
  SchemaPtr schema() const override { return schema_; }
  /// Its operators are made in `start`, which knows whether rows are only counted.
  std::vector<SourcePtr> inputs() const override { return {}; }
  std::vector<SourcePtr> sources() const override {
    Scanned scanned;
    for (const Query& query : queries_) scanned.add(query.plan);
    return scanned.sources;
  }
  bool gives_device_rows() const override { return true; }
  bool holds_rows() const override { return false; }
  std::int64_t estimated_rows() const override { return sql::estimated_rows(queries_.back().plan); }
  bool ordered() const override { return is_ordered(queries_.front().plan); }
  std::string explain(ExecutionContext& exec) override {
    return sql::explain(queries_.back(), PlanFormat::text, exec);
  }

  Pipelines start(ExecutionContext& exec, bool count_only) override {
    // Refuses a GPU that is not there before any row leaves, even if no step would use it.
    Placement placement({}, {}, exec);
    const auto require_gpu = [&] {
      if (exec.device() == Device::gpu) placement.started_backend();
    };
    for (Query& query : queries_) {
      if (count_only) prune(query.plan, {});
      hold_what_is_read_twice(query.plan, exec);
      Exprs columns;
      for (const Output& output : query.outputs) columns.push_back(output.column);
      const SourcePtr source = lower(query.plan, exec);
      connect(*source, exec);
      const Stage finish = [&](const BatchPtr& rows) {
        require_gpu();
        bounds_.require(rows_ += rows->num_rows());
        return Step{count_only ? rows : as_output(*rows, columns, schema_)};
      };
      Pipelines rows = count_only
                           ? count_rows(*source, exec)
                           : scan_where_they_are(*source, all_columns(*source->schema()), exec);
      co_yield through(std::move(rows), finish);
    }
    require_gpu();
  }

 private:
  static void hold_what_is_read_twice(const Node& plan, ExecutionContext& exec) {
    Scanned scanned;
    scanned.add(plan);
    for (const SourcePtr& source : scanned.sources) {
      if (std::ranges::count(scanned.sources, source) == 1) continue;
      if (source->producer()) connect(*source, exec);
      hold(*source, exec);
    }
  }

  std::vector<Query> queries_;
  SchemaPtr schema_ = schema_of(queries_.front().outputs);
  RowBounds bounds_;  // checked as rows leave, since no one operator can announce them
  std::atomic<std::uint64_t> rows_ = 0;
};

class Answer final : public Operator {
 public:
  Answer(const std::string& name, const ArrayPtr& values, std::string plan)
      : rows_(with_column(*counted_rows(values->length()), name, values)), plan_(std::move(plan)) {}

  std::string name() const override { return "answer"; }
  SchemaPtr schema() const override { return rows_->schema(); }
  std::vector<SourcePtr> inputs() const override { return {}; }
  bool holds_rows() const override { return false; }
  bool ordered() const override { return true; }
  std::string explain(ExecutionContext& /*exec*/) override { return plan_; }
  bool explains_all() const override { return true; }
  Pipelines start(ExecutionContext& /*exec*/, bool /*count_only*/) override {
    return just(task_of({rows_}));
  }

 private:
  BatchPtr rows_;
  std::string plan_;
};

}  // namespace

std::shared_ptr<Rows> query_rows(std::vector<Query> queries, RowBounds bounds, const Limits& limits,
                                 const Context& context) {
  return std::make_shared<Result>(std::make_unique<Queries>(std::move(queries), bounds), context,
                                  limits, RowBounds{bounds.limit});
}

std::shared_ptr<Rows> plan_rows(const std::string& plan, const Context& context) {
  std::istringstream text(plan);
  arrow::BinaryBuilder lines;
  for (std::string line; std::getline(text, line);) check(lines.Append(line));
  const ArrayPtr bytes = unwrap(lines.Finish());
  // A path in it need not be UTF-8.
  const ArrayPtr values = cast(is_utf8(plan) ? bytes : to_text(bytes), arrow::utf8());
  return std::make_shared<Result>(std::make_unique<Answer>("plan", values, plan), context,
                                  Limits{});
}

std::shared_ptr<Rows> count_row(Rows& done, const Context& context, std::int64_t rows_before) {
  Stats stats = done.stats();
  const ArrayPtr count =
      as_array(arrow::Datum(static_cast<std::int64_t>(stats.result_rows--) - rows_before),
               1);  // this row is counted in turn
  const auto result = std::make_shared<Result>(
      std::make_unique<Answer>("rows", count, done.explain()), context, Limits{});
  result->exec().profile().adopt(std::move(stats));
  return result;
}

}  // namespace tenon::detail::sql
