#include "host/sql/lowering/explain.hpp"

#include "host/base/counts.hpp"
#include "host/column/text.hpp"
#include "host/exec/plan/device_scan.hpp"
#include "host/exec/plan/placement.hpp"
#include "host/keys/points.hpp"
#include "host/ops/common/option_names.hpp"
#include "host/ops/expr/device_projection.hpp"
#include "host/sql/lowering/lower.hpp"
#include "host/sql/streaming/streaming.hpp"

namespace tenon::detail::sql {
namespace {

template <class Item, class Show>
std::string listed(const std::vector<Item>& items, Show show) {
  std::string text;
  for (const Item& item : items) text.append(text.empty() ? "" : ", ").append(show(item));
  return text;
}

struct Describe {
  const Node& node;
  const Query& query;
  ExecutionContext& exec;

  std::string device(JobSize job, const std::function<std::string(const Backend&)>& method) const {
    Placement placement(job, {}, exec);
    const Backend& backend = placement.started_backend();
    return "; device " + backend.name() + " (" + method(backend) + ")";
  }

  /// Where a step runs whose rows are on the GPU.
  std::string place(bool suits_gpu, const std::string& why_not) const {
    if (exec.device() != Device::gpu || query.is_streaming) return "";
    return suits_gpu ? "; on the GPU, if its rows are" : "; on the host (" + why_not + ")";
  }

  std::string operator()(const TableScan& scan) const {
    const std::string role = !query.is_streaming ? ""
                             : scan.is_stream    ? " as a stream"
                                                 : " as a table";
    const std::string decoding =
        query.is_streaming ? "" : describe_decoding(*scan.source, columns_read(node), exec);
    return "scan " + scan.source->name() + role + "; reads " +
           listed(columns_read(node), [&](int i) { return scan.columns[i]->name; }) +
           (decoding.empty() ? "" : "; decodes " + decoding);
  }

  std::string operator()(const Compute& compute) const {
    return "compute " +
           listed(compute.assignments,
                  [](const Assignment& one) {
                    const std::string value = text_of(one.value);
                    return value == one.column->name ? value : value + " as " + one.column->name;
                  }) +
           place(DeviceProjection::of({compute.assignments, node.filters, schema_of(node.columns)},
                                      schema_of(node.inputs[0].columns))
                     .has_value(),
                 "the GPU has only arithmetic, comparisons and CASE");
  }

  std::string operator()(const Join& join) const {
    const std::string how = join.measures ? "aggregating" : name_of(join.how);
    std::string text = query.is_streaming ? how + " stream join" : join_title(how, join.timing);
    if (join.tries_all_pairs) {
      text += " of all pairs";
    } else if (!join.keys.empty()) {
      text += " on " + listed(join.keys, [](const ExprPair& key) {
                return key[0]->name + " = " + key[1]->name;
              });
    }
    if (join.nulls_equal) text += "; nulls equal";
    if (join.timing)
      text += "; time " + text_of(join.times_of(0), " to ") + " = " +
              text_of(join.times_of(1), " to ") + ", " + spelt(*join.timing);
    if (join.measures)
      text += "; over ranges: " +
              listed(*join.measures, [](const Measure& one) { return one.column->name; });
    if (!join.conditions.empty()) text += "; residual " + text_of(join.conditions, " AND ");
    if (query.is_streaming)
      return text + "; " + describe_state(node, query.window) + "; device cpu";
    const std::int64_t left = estimated_rows(node.inputs[0]);
    const std::int64_t right = estimated_rows(node.inputs[1]);
    const bool may_index_left =
        !join.measures &&
        (!join.timing ||
         join.timing->reversible(unit_of({join.times[0]->type, join.times[1]->type})));
    const JobSize job =
        may_index_left && left < right ? JobSize{left, right} : JobSize{right, left};
    return text + (may_index_left ? "; indexes the smaller side" : "; indexes the right side") +
           device(job, [&](const Backend& backend) { return backend.method(join.timing); });
  }

  std::string operator()(const CrossPairs& cross) const {
    return "cross-group on " + text_of(cross.keys) + "; sort by " + cross.order->name +
           device({estimated_rows(node.inputs[0]), 0}, [](const Backend&) { return "radix sort"; });
  }

  std::string operator()(const UserJoin& join) const {
    const auto [fewer, more] =
        std::minmax({estimated_rows(node.inputs[0]), estimated_rows(node.inputs[1])});
    return "user-defined join: " + join.function.name + " on " +
           listed(join.options.on,
                  [](const ColumnPair& key) { return key.left + " = " + key.right; }) +
           device({more, fewer}, [](const Backend&) { return "radix sort"; });
  }

  std::string operator()(const Aggregate& aggregate) const {
    std::string text = aggregate.measures.empty() ? "distinct" : "aggregate ";
    text += listed(aggregate.measures, [](const Measure& one) { return one.column->name; });
    if (!aggregate.keys.empty()) text += " by " + text_of(aggregate.keys);
    if (const auto& window = aggregate.window)
      text +=
          (window->slides ? "; sliding" : "; tumbling") + (" windows of " + spelt(window->length));
    text += place(suits_device(aggregate),
                  "the GPU has only counts, sums, and extremes that are no text");
    return text;
  }

  std::string operator()(const Sort& sort) const {
    return "sort by " + listed(sort.keys, [](const SortKey& key) {
             return key.column->name + (key.descending ? " DESC" : "") +
                    (key.nulls_first ? " NULLS FIRST" : "");
           });
  }

  std::string operator()(const Over& over) const {
    return "window " +
           listed(over.calls, [](const WindowCall& call) { return call.measure.column->name; }) +
           (over.keys.empty() ? "" : " by " + text_of(over.keys)) +
           (over.order.empty() ? "" : "; " + (*this)(Sort{over.order}));
  }

  std::string operator()(const Limit& limit) const {
    return "limit " + (limit.rows ? std::to_string(*limit.rows) : "none") +
           (limit.offset > 0 ? "; offset " + std::to_string(limit.offset) : "");
  }
  std::string operator()(const Union& all) const { return "union of " + text_of(all.results); }
  std::string operator()(const CommonScan& scan) const {
    return "scan " + scan.name + ", which is made once";
  }
};

class PlanWriter {
 public:
  PlanWriter(const Query& query, PlanFormat format, ExecutionContext& exec)
      : query_(query), format_(format), exec_(exec) {}

  /// Returns the line's number.
  int add_line(const std::string& line, int depth) {
    if (format_ == PlanFormat::text) {
      text.append(2 * depth, ' ').append(line).append("\n");
    } else {
      text += "  step" + std::to_string(lines_) + ' ' + dot_label(line);
    }
    return lines_++;
  }

  void add(const Node& node, int parent, int depth) {
    const int own = add_line(line_of(node), depth);
    if (format_ == PlanFormat::dot)
      text += "  step" + std::to_string(own) + " -> step" + std::to_string(parent) + ";\n";
    for (const Node& input : node.inputs) add(input, own, depth + 1);
    if (const auto* scan = node.as<CommonScan>(); scan && shown_.insert(scan->query.get()).second)
      add(scan->query->plan, own, depth + 1);
  }

  std::string text;

 private:
  std::string line_of(const Node& node) const {
    std::string line = std::visit(Describe{node, query_, exec_}, node.step);
    if (!node.filters.empty()) line += "; where " + text_of(node.filters, " AND ");
    if (node.as<TableScan>() && node.as<TableScan>()->source->extent({}).whole)
      line += (node.filters.empty() ? "; " : "; about ") + counted(estimated_rows(node), "row");
    return line;
  }

  const Query& query_;
  PlanFormat format_;
  ExecutionContext& exec_;
  int lines_ = 0;
  std::set<const Query*> shown_;
};

}  // namespace

std::string explain(const Query& query, PlanFormat format, ExecutionContext& exec,
                    const std::string& target) {
  PlanWriter writer(query, format, exec);
  const std::string columns = listed(query.outputs, [](const Output& one) { return one.name; });
  writer.add(query.plan,
             writer.add_line((target.empty() ? "select " : "into " + target + ": ") + columns, 0),
             1);
  if (format == PlanFormat::text) return writer.text;
  return "digraph query {\n  rankdir=BT;\n  node [shape=box];\n" + writer.text + "}\n";
}

}  // namespace tenon::detail::sql
