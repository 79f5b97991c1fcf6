#include "host/python/operators.hpp"

#include <arrow/table.h>

#include "host/python/groups.hpp"
#include "host/python/streams.hpp"

namespace tenon::python {
namespace {

using Inputs = std::vector<Input>;

/// The report and its JSON, as the names of two columns. Python reads those without pyarrow.
std::shared_ptr<Rows> as_row(const Diagnosis& found) {
  return scan(detail::unwrap(arrow::Table::MakeEmpty(
      arrow::schema({arrow::field(found.text(as_keyword), arrow::null()),
                     arrow::field(found.json(as_keyword), arrow::null())}))));
}

template <class Options>
Call calling(std::shared_ptr<Rows> (*function)(const Input&, const Input&, const Options&,
                                               const Context&),
             const Inputs& in, Options options, Settings& settings) {
  settings.read_common(options);
  if constexpr (requires { options.indicator; }) {
    bool diagnoses = false;
    settings("diagnose", diagnoses);
    if (diagnoses)
      return [=](const Context& context) {
        return as_row(diagnose(in.at(0), in.at(1), options, context));
      };
  }
  return [=](const Context& context) { return function(in.at(0), in.at(1), options, context); };
}

template <class Options>
Call calling(std::shared_ptr<Rows> (*function)(const Input&, const Options&, const Context&),
             const Inputs& in, Options options, Settings& settings) {
  settings.read_common(options);
  return [=](const Context& context) { return function(in.at(0), options, context); };
}

Call join_call(const Inputs& in, Settings& settings) {
  JoinOptions options;
  settings("keep_order", options.keep_order)("validate", options.validate);
  return calling(join, in, options, settings);
}

Call asof_call(const Inputs& in, Settings& settings) {
  AsofOptions options;
  settings("time", options.time)("direction", options.direction)("tolerance", options.tolerance)(
      "strict", options.strict)("k", options.k)("offsets", options.offsets);
  return calling(asof, in, options, settings);
}

Call band_call(const Inputs& in, Settings& settings) {
  BandOptions options;
  settings("time", options.time)("before", options.before)("after", options.after)(
      "keep_order", options.keep_order);
  return calling(band, in, options, settings);
}

Call overlap_call(const Inputs& in, Settings& settings) {
  OverlapOptions options;
  settings("left_span", options.left_span)("right_span", options.right_span)(
      "closed", options.closed)("keep_order", options.keep_order);
  return calling(overlap, in, options, settings);
}

Call diff_call(const Inputs& in, Settings& settings) {
  return calling(diff, in, DiffOptions{}, settings);
}

UdjFunction plugin_in(Settings& settings) {
  std::filesystem::path plugin;
  std::string function;
  settings("plugin", plugin)("function", function);
  return UdjFunction::load(plugin, function);
}

CrossGroupOptions cross_options(Settings& settings) {
  CrossGroupOptions options;
  settings("sort_by", options.sort_by)("pairs", options.pairs)("hint", options.hint);
  return options;
}

Call cross_plugin_call(const Inputs& in, Settings& settings) {
  CrossGroupOptions options = cross_options(settings);
  settings.read_common(options);
  return [=, function = CrossFunction{plugin_in(settings)}](const Context& context) {
    return cross_group(in.at(0), function, options, context);
  };
}

Call cross_group_call(const Inputs& in, Settings& settings) {
  return calling(cross_group, in, cross_options(settings), settings);
}

Call udj_call(const Inputs& in, const UdjFunction& function, Settings& settings) {
  UdjOptions options;
  settings("sort_by", options.sort_by)("attributes", options.attributes).read_common(options);
  return
      [=](const Context& context) { return udj(in.at(0), in.at(1), function, options, context); };
}

Call plugin_call(const Inputs& in, Settings& settings) {
  return udj_call(in, plugin_in(settings), settings);
}

Call groups_call(const Inputs& in, Settings& settings) {
  return [call = udj_call(in, side_by_side(in.at(0), in.at(1)), settings)](Context context) {
    context.threads = 1;  // so that a key's rows stay together
    return call(context);
  };
}

Call triangles_call(const Inputs& in, Settings& settings) {
  graph::TriangleOptions options;
  settings("directed", options.directed);
  return calling(graph::triangles, in, options, settings);
}

Call clustering_call(const Inputs& in, Settings& settings) {
  graph::ClusteringOptions options;
  settings("global_", options.global);
  return calling(graph::clustering, in, options, settings);
}

template <auto Score>
Call similarity_call(const Inputs& in, Settings& settings) {
  graph::SimilarityOptions options;
  settings("min_score", options.min_score)("max_score", options.max_score)(
      "mirror", options.mirror)("top_k", options.top_k)("exclude_edges", options.exclude_edges);
  return calling(Score, in, options, settings);
}

Call project_call(const Inputs& in, Settings& settings) {
  graph::ProjectOptions options;
  settings("side", options.side)("full", options.full);
  std::optional<std::size_t> top;
  std::optional<std::size_t> bottom;
  settings("top_vertices", top)("bottom_vertices", bottom);
  if (top) options.top_vertices = in.at(*top);
  if (bottom) options.bottom_vertices = in.at(*bottom);
  return calling(graph::project, in, options, settings);
}

Call sql_call(const Inputs& in, Settings& settings) {
  SqlOptions options;
  std::string script;
  std::vector<std::string> names;
  std::map<std::string, std::filesystem::path> paths;
  settings("script", script)("names", names)("paths", paths)("attributes", options.attributes);
  settings("time", options.time)("grace", options.grace)("drop_late", options.drop_late)
      .read_common(options);
  for (std::size_t i = 0; i < names.size(); ++i) options.tables.emplace(names[i], in.at(i));
  options.tables.insert(paths.begin(), paths.end());
  return [=](const Context& context) {
    SqlOptions own = options;
    own.read = {.temp_dir = context.temp_dir,
                .notice = context.notice,
                .spelling = as_keyword,
                .memory_limit = context.memory_limit,
                .threads = context.threads};
    return sql(script, own, context);
  };
}

Call scan_call(const Inputs& in, Settings& /*settings*/) {
  return [=](const Context& context) { return scan(in.at(0), context); };
}

}  // namespace

Call call_for(const std::string& name, const std::vector<Input>& inputs, Settings& settings) {
  static const std::map<std::string, Call (*)(const Inputs&, Settings&)> calls = {
      {"join", join_call},
      {"asof", asof_call},
      {"band", band_call},
      {"overlap", overlap_call},
      {"diff", diff_call},
      {"cross_group", cross_group_call},
      {"cross_plugin", cross_plugin_call},
      {"plugin", plugin_call},
      {"groups", groups_call},
      {"triangles", triangles_call},
      {"clustering", clustering_call},
      {"jaccard", similarity_call<graph::jaccard>},
      {"adamic_adar", similarity_call<graph::adamic_adar>},
      {"project", project_call},
      {"stream", stream_call},
      {"sql", sql_call},
      {"scan", scan_call}};
  return calls.at(name)(inputs, settings);
}

}  // namespace tenon::python
