#include "host/cli/reports.hpp"

#include <iomanip>
#include <sstream>

#include "host/base/counts.hpp"
#include "host/cli/terminal.hpp"
#include "host/column/text.hpp"

namespace tenon::cli {
namespace {

using detail::counted_with_commas;
using detail::with_commas;

constexpr std::size_t widest_cell = 40;

std::string in_seconds(double seconds) {
  std::ostringstream text;
  text << std::fixed << std::setprecision(3) << seconds << " s";
  return std::move(text).str();
}

std::string describe_unmatched(Stats::Unmatched rows) {
  return with_commas(rows.left) + " left, " + with_commas(rows.right) + " right";
}

TextColumn preview_column(const arrow::Field& field, const arrow::ChunkedArray& values) {
  // Outer spaces keep keys from matching, and would not show.
  const auto cell = [](const std::string& text) {
    const bool is_spaced = text.starts_with(' ') || text.ends_with(' ');
    return shortened(printable(is_spaced ? '"' + text + '"' : text), widest_cell);
  };
  TextColumn column{{cell(field.name()), cell(field.type()->ToString()), ""},
                    arrow::is_numeric(field.type()->id()) || arrow::is_decimal(field.type()->id())};
  const auto* duration = dynamic_cast<const arrow::DurationType*>(field.type().get());
  const char* const unit = duration ? std::array{"s", "ms", "us", "ns"}.at(duration->unit()) : "";
  for (const auto& chunk : values.chunks()) {
    for (const detail::Text text = detail::to_text(chunk); const auto value : *text) {
      column.cells.push_back(value ? cell(std::string(*value) + unit) : "null");
    }
  }
  column.cells[2].assign(column.width(), '-');
  return column;
}

std::string describe_operators(const std::vector<Stats::Operator>& operators) {
  std::vector<TextColumn> columns = {
      {{"operator"}}, {{"rows"}, true}, {{"time"}, true}, {{"unmatched"}}};
  for (const Stats::Operator& one : operators) {
    double seconds = 0;
    for (const Stats::Step& step : one.steps) seconds += step.seconds;
    columns[0].cells.push_back(std::string(2 * one.depth, ' ') +
                               shortened(printable(one.name), 2 * widest_cell));
    columns[1].cells.push_back(with_commas(one.rows));
    columns[2].cells.push_back(in_seconds(seconds));
    columns[3].cells.push_back(one.unmatched ? describe_unmatched(*one.unmatched) : "");
  }
  return aligned(columns) + '\n';
}

/// The members that a plan and each of its operators both have.
template <class Counts>
void write_counts(std::ostream& json, const Counts& counts) {
  json << R"("spilled_bytes":)" << counts.spilled_bytes;
  if (counts.unmatched)
    json << R"(,"unmatched":{"left":)" << counts.unmatched->left << R"(,"right":)"
         << counts.unmatched->right << '}';
  json << R"(,"steps":[)";
  for (const char* comma = ""; const Stats::Step& step : counts.steps)
    json << std::exchange(comma, ",") << R"({"name":)" << quoted_json(step.name) << R"(,"rows":)"
         << step.rows << R"(,"seconds":)" << step.seconds << '}';
  json << ']';
}

}  // namespace

std::string quoted_json(std::string_view text) {
  std::string json;
  detail::append_json_string(json, text);
  return json;
}

std::string preview(const arrow::Table& table, std::int64_t rows, std::size_t width) {
  std::vector<TextColumn> columns;
  std::size_t used = 0;
  for (int i = 0; i < table.num_columns(); ++i) {
    TextColumn column = preview_column(*table.field(i), *table.column(i)->Slice(0, rows));
    used += column.width() + (i > 0 ? 2 : 0);
    if (i > 0 && used > width) break;
    columns.push_back(std::move(column));
  }
  std::string text = aligned(columns);
  text += table.num_rows() > rows ? "The first " + counted_with_commas(rows, "row") +
                                        ". -o FILE writes all, and --count counts them.\n"
                                  : counted_with_commas(table.num_rows(), "row") + "\n";
  if (const std::size_t hidden = table.num_columns() - columns.size(); hidden > 0) {
    text += counted_with_commas(hidden, "more column") + " did not fit. --select picks columns.\n";
  }
  return text;
}

std::string describe_schema(const arrow::Schema& schema) {
  std::vector<TextColumn> columns(2);
  for (const auto& field : schema.fields()) {
    columns[0].cells.push_back(printable(field->name()));
    columns[1].cells.push_back(printable(field->type()->ToString()) +
                               (field->nullable() ? "" : " not null"));
  }
  return aligned(columns);
}

std::string describe_devices(const Devices& devices) {
  std::ostringstream text;
  text << "cpu    " << counted_with_commas(devices.cpu_threads, "thread") << '\n';
  for (std::size_t i = 0; i < devices.gpus.size(); ++i) {
    const Gpu& gpu = devices.gpus[i];
    text << "gpu " << i << "  " << gpu.name << ", compute capability " << gpu.capability / 10 << '.'
         << gpu.capability % 10 << ", " << with_commas(gpu.memory_bytes >> 20) << " MiB\n";
  }
  if (devices.gpus.empty()) text << "gpu    none: " << devices.why_no_gpu << '\n';
  return std::move(text).str();
}

std::string describe_stats(const Stats& stats, double seconds) {
  std::vector<TextColumn> columns = {{{"step"}}, {{"rows"}, true}, {{"time"}, true}};
  for (const Stats::Step& step : stats.steps) {
    columns[0].cells.push_back(step.name);
    columns[1].cells.push_back(with_commas(step.rows));
    columns[2].cells.push_back(in_seconds(step.seconds));
  }
  std::string text = stats.operators.size() > 1 ? describe_operators(stats.operators) : "";
  text += aligned(columns);
  if (stats.unmatched) text += "unmatched: " + describe_unmatched(*stats.unmatched) + '\n';
  if (stats.spilled_bytes > 0)
    text += "spilled: " + with_commas((stats.spilled_bytes >> 20) + 1) + " MB\n";
  return text + counted_with_commas(stats.result_rows, "row") + " in " + in_seconds(seconds) +
         " on " + stats.device + ", " + counted_with_commas(stats.threads, "thread") + "\n";
}

std::string stats_as_json(const Stats& stats, double seconds) {
  std::ostringstream json;
  json << R"({"rows":)" << stats.result_rows << R"(,"seconds":)" << seconds << R"(,"device":)"
       << quoted_json(stats.device) << R"(,"threads":)" << stats.threads << ',';
  write_counts(json, stats);
  json << R"(,"operators":[)";
  for (const char* comma = ""; const Stats::Operator& one : stats.operators) {
    json << std::exchange(comma, ",") << R"({"name":)" << quoted_json(one.name) << R"(,"depth":)"
         << one.depth << R"(,"rows":)" << one.rows << R"(,"device":)" << quoted_json(one.device)
         << ',';
    write_counts(json, one);
    json << '}';
  }
  json << "]}\n";
  return std::move(json).str();
}

}  // namespace tenon::cli
