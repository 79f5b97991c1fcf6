#include "host/sql/streaming/stream_input.hpp"

#include <arrow/builder.h>

#include <numeric>

#include "host/column/gather.hpp"
#include "host/ops/expr/functions.hpp"
#include "host/sql/plan/steps.hpp"
#include "host/stream/runtime/stream_operator.hpp"

namespace tenon::detail::sql {
namespace {

/// A name, a size and columns. Its rows come another way.
class Outline final : public Source {
 public:
  Outline(std::string name, Extent extent, SchemaPtr schema)
      : name_(std::move(name)), extent_(extent), schema_(std::move(schema)) {}

  std::string name() const override { return name_; }
  SchemaPtr schema() const override { return schema_; }
  Extent extent(const ColumnList& /*columns*/) const override { return extent_; }
  std::vector<Split> splits(const ScanRequest& /*request*/) override {
    throw std::logic_error("an outline has no rows");
  }

 private:
  std::string name_;
  Extent extent_;
  SchemaPtr schema_;
};

class SideStage {
 public:
  /// `is_gone` is true for the records that come as tombstones. It may be null.
  SideStage(SideColumns columns, Expr is_gone)
      : columns_(std::move(columns)), is_gone_(std::move(is_gone)) {
    arrow::FieldVector fields = schema_of(columns_.node.columns)->fields();
    for (const auto& [made, value] : columns_.more)
      fields.push_back(arrow::field(made->name, made->type));
    fields.push_back(arrow::field("_tombstone", arrow::boolean()));
    schema_ = arrow::schema(std::move(fields));
  }

  const SchemaPtr& schema() const { return schema_; }

  BatchPtr operator()(const BatchPtr& records) const {
    BatchPtr live = with_column(*records, row_number_name, row_numbers(records->num_rows()));
    if (is_gone_) live = take_rows(*live, passing({operation("not", {is_gone_})}, live));
    const BatchPtr passed = through(columns_.node, live);

    std::vector<Row> places(records->num_rows(), no_row);
    for (Row place = 0; const std::int64_t row : numbers_in(*passed)) places[row] = place++;
    arrow::ArrayVector arrays;
    for (const Expr& one : columns_.node.columns) {
      ArrayPtr own = records->GetColumnByName(one->name);
      if (own && one->name == columns_.voided) own = without_failed(own, *live, places);
      arrays.push_back(
          own ? own
              : take_rows(*select_columns(*passed, schema_of(ColumnSet{one})), places)->column(0));
    }
    for (const Assignment& one : columns_.more) arrays.push_back(evaluate(one.value, records));
    arrow::BooleanBuilder tombstones;
    for (const Row place : places) check(tombstones.Append(place == no_row));
    arrays.push_back(unwrap(tombstones.Finish()));
    return arrow::RecordBatch::Make(schema_, records->num_rows(), std::move(arrays));
  }

 private:
  static BatchPtr through(const Node& node, const BatchPtr& records) {
    return projection_of(node).apply(node.as<Compute>() ? through(node.inputs[0], records)
                                                        : records);
  }

  static std::span<const std::int64_t> numbers_in(const arrow::RecordBatch& rows) {
    return rows.GetColumnByName(row_number_name)->data()->GetSpan<std::int64_t>(1, rows.num_rows());
  }

  static ArrayPtr without_failed(const ArrayPtr& column, const arrow::RecordBatch& live,
                                 std::span<const Row> places) {
    std::vector<Row> picks(places.size());
    std::iota(picks.begin(), picks.end(), 0);
    for (const std::int64_t row : numbers_in(live)) {
      if (places[row] == no_row) picks[row] = no_row;
    }
    return gather(column, GatherMap::of(picks));
  }

  SideColumns columns_;
  Expr is_gone_;
  SchemaPtr schema_;
};

class ComputedPartitions final : public Partitions {
 public:
  ComputedPartitions(const SideColumns& columns, const Context& context)
      : scan_(*bottom_of(columns.node).as<TableScan>()),
        stage_(columns, scan_.topic ? scan_.columns.back() : nullptr),
        records_(scan_.topic
                     ? scan_.topic
                     : open_partitions(Source::as_input(scan_.source), nullptr, true, context)) {
    const Node& bottom = bottom_of(columns.node);
    Node widened{scan_, {}, bottom.columns, {}, bottom.filters};
    for (const Assignment& one : columns.more) widened.columns.merge(columns_of({one.value}));
    if (scan_.topic) widened.columns.insert(scan_.columns.back());
    read_ = columns_read(widened);
  }

  Input input() const override {
    return Source::as_input(
        std::make_shared<Outline>(scan_.source->name(), scan_.source->extent({}), stage_.schema()));
  }
  bool ends_in_tombstones() const override { return true; }
  bool is_live() const override { return records_->is_live(); }
  Positions added() override { return records_->added(); }
  std::optional<std::int64_t> end_of(int partition) const override {
    return records_->end_of(partition);
  }

  Positions start(Source& /*checked*/, const ScanRequest& request, const Positions& saved,
                  const Workers& workers) override {
    asked_ = request.columns;
    return records_->start(*scan_.source, {read_, request.batch_rows, request.batch_bytes}, saved,
                           workers);
  }

  Fetched fetch(int partition) override {
    Fetched fetched = records_->fetch(partition);
    if (fetched.kind == Fetched::Kind::records)
      fetched.rows = unwrap(stage_(as_scanned(scan_, read_, *fetched.rows))->SelectColumns(asked_));
    return fetched;
  }

 private:
  const TableScan& scan_;
  SideStage stage_;
  std::shared_ptr<Partitions> records_;
  ColumnList read_;
  ColumnList asked_;
};

}  // namespace

const Node& bottom_of(const Node& node) {
  return node.as<Compute>() ? bottom_of(node.inputs[0]) : node;
}

JoinInput scanned_input(const SideColumns& columns, const Context& context) {
  std::shared_ptr<Partitions> records = std::make_shared<ComputedPartitions>(columns, context);
  return {[records](const SchemaPtr& /*known*/) { return std::shared_ptr(records); }};
}

JoinInput joined_input(const SideColumns& columns, JoinQuery join) {
  const Expr leaves = compared("=", column(change_name, arrow::utf8()), string_literal("-"));
  const SideStage stage(columns, is_stream(columns.node) ? nullptr : leaves);
  return {nullptr, std::make_shared<JoinQuery>(std::move(join)),
          std::make_shared<Outline>("a join's rows", Extent{.whole = false}, stage.schema()),
          stage};
}

}  // namespace tenon::detail::sql
