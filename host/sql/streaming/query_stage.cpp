#include "host/sql/streaming/query_stage.hpp"

#include "host/column/serialize.hpp"
#include "host/column/text.hpp"
#include "host/exec/plan/result.hpp"
#include "host/sql/parser/syntax.hpp"
#include "host/sql/plan/steps.hpp"
#include "host/sql/streaming/windows.hpp"

namespace tenon::detail::sql {
namespace {

constexpr std::string_view topic_mark = "topic ";

class QueryStage final : public PostJoinStage {
 public:
  explicit QueryStage(QueryStagePlan plan) : plan_(std::move(plan)) {
    std::vector<Output> outputs = plan_.query->outputs;
    if (plan_.is_changelog && !plan_.is_for_topic)
      outputs.insert(outputs.begin(), {change_name, column(change_name, arrow::utf8())});
    schema_ = schema_of(outputs);
    require_call(schema_->HasDistinctFieldNames(),
                 "a changelog has its own column _op. Rename the other");
    for (const Output& output : outputs) columns_.push_back(output.column);
    for (std::size_t i = 0; i < plan_.steps.size(); ++i) {
      const auto* aggregate = plan_.steps[i]->as<Aggregate>();
      if (!aggregate) continue;
      aggregating_ = i;
      keys_ = aggregate->keys;
      at(aggregate->window->text, [&] { windows_.emplace(*aggregate, plan_.slack); });
    }
  }

  SchemaPtr schema() const override { return schema_; }
  MessageShape shape(MessageShape joined) const override {
    return {schema_->num_fields(), windows_ ? static_cast<int>(keys_.size()) : joined.keys,
            joined.is_changelog};
  }
  SchemaPtr late_schema() const override { return windows_ ? plan_.joined : nullptr; }
  std::string explain() const override { return plan_.explanation; }
  std::string identity() const override { return plan_.identity; }

  void start(StreamContext& context) override {
    if (windows_) windows_->start(context);
  }

  void take(const BatchPtr& joined, const OnRows& deliver, const OnRows& late) override {
    if (!windows_) return give(joined, 0, deliver);
    windows_->take(
        through(joined, 0, aggregating_),
        [&](const BatchPtr& rows) { give(rows, aggregating_, deliver); },
        [&](const BatchPtr& rows) { late(select_columns(*rows, plan_.joined)); });
  }

  void finish(const OnRows& deliver) override {
    if (windows_)
      windows_->finish([&](const BatchPtr& rows) { give(rows, aggregating_, deliver); });
  }

  std::string save() override {
    const auto marks = std::make_shared<arrow::KeyValueMetadata>();
    for (const auto& [name, schema] : plan_.topic_schemas)
      marks->Append(std::string(topic_mark) + name,
                    serialized(*unwrap(arrow::RecordBatch::MakeEmpty(schema)))->ToString());
    const BatchPtr state = windows_ ? windows_->save(*marks) : counted_rows(0);
    return serialized(*state->ReplaceSchemaMetadata(marks))->ToString();
  }

  void restore(const std::string& saved) override {
    const BatchPtr state = deserialized(arrow::Buffer::FromString(saved));
    if (windows_) windows_->restore(state, *state->schema()->metadata());
  }

 private:
  BatchPtr through(BatchPtr rows, std::size_t first, std::size_t end) const {
    for (std::size_t i = first; i < end; ++i) rows = projection_of(*plan_.steps[i]).apply(rows);
    return rows;
  }

  void give(const BatchPtr& given, std::size_t first_step, const OnRows& deliver) const {
    const BatchPtr rows = through(given, first_step, plan_.steps.size());
    BatchPtr result = as_output(*rows, columns_, schema_);
    if (!plan_.is_for_topic) return deliver(result);
    for (const Expr& key : keys_)
      result = with_column(*result, message_key_name, to_text(evaluate(key, rows)));
    if (const ArrayPtr times = windows_ ? as_message_times(windows_->last_ticks(*rows)) : nullptr)
      result = with_column(*result, message_time_name, times);
    for (const char* name : {message_key_name, message_time_name, change_name}) {
      for (int i = 0; i < rows->num_columns(); ++i) {
        if (rows->column_name(i) == name) result = with_column(*result, name, rows->column(i));
      }
    }
    deliver(result);
  }

  QueryStagePlan plan_;
  SchemaPtr schema_;
  Exprs columns_;
  std::optional<Windows> windows_;
  std::size_t aggregating_ = 0;
  Exprs keys_;
};

}  // namespace

std::shared_ptr<PostJoinStage> query_stage(QueryStagePlan plan) {
  return std::make_shared<QueryStage>(std::move(plan));
}

std::map<std::string, SchemaPtr> topic_schemas_in(const std::string& saved) {
  std::map<std::string, SchemaPtr> schemas;
  const auto marks = deserialized(arrow::Buffer::FromString(saved))->schema()->metadata();
  for (std::int64_t i = 0; marks && i < marks->size(); ++i) {
    if (marks->key(i).starts_with(topic_mark))
      schemas[marks->key(i).substr(topic_mark.size())] =
          deserialized(arrow::Buffer::FromString(marks->value(i)))->schema();
  }
  return schemas;
}

}  // namespace tenon::detail::sql
