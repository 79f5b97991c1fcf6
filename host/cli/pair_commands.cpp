#include "host/cli/arguments.hpp"
#include "host/cli/commands.hpp"
#include "host/cli/invocation.hpp"

namespace tenon::cli {
namespace {

/// A subcommand with one input. Its callback keeps it alive.
template <class Options>
struct OneInput : std::enable_shared_from_this<OneInput<Options>> {
  CLI::App& command;
  std::string path;
  Options options;

  OneInput(CLI::App& app, const std::string& name, const std::string& help)
      : command(*app.add_subcommand(name, help)) {}

  /// Adds the common options, and has `call(inputs, path, options, context)` make the rows.
  template <class Call>
  void finish(const std::string& example, const std::stop_token& stop, Call call) {
    command.footer("Example: tenon " + example);
    const auto invocation = std::make_shared<Invocation>(command, options, stop);
    command.callback([self = this->shared_from_this(), invocation, call] {
      const auto rows = [&](const Context& context) {
        return call(invocation->inputs(), self->path, self->options, context);
      };
      const CLI::Option* const plugin = self->command.get_option_no_throw("--plugin");
      invocation->run(rows, !plugin || !*plugin);
    });
  }
};

void add_cross_group(CLI::App& app, const std::stop_token& stop) {
  const auto call = std::make_shared<OneInput<CrossGroupOptions>>(
      app, "cross-group", "Pair up the rows within each key group");
  CLI::App& command = call->command;
  command.add_option("INPUT", call->path, input_help)->required()->type_name("");
  add_names(command, "--on", call->options.on, "Key columns, comma-separated")
      ->required()
      ->type_name("KEYS");
  add_names(command, "--sort-by", call->options.sort_by, "The order of each group")
      ->type_name("COLUMNS");
  add_choice(command, "--pairs", call->options.pairs, detail::names_of(Pairing{}),
             "a before b (default), both ways round, or also a with itself");
  add_choice(command, "--hint", call->options.hint, detail::names_of(Hint{}),
             "How even the group sizes are; it changes speed, never rows");
  add_condition(command, call->options.condition, "levenshtein(name_a, name_b) <= 2");
  const auto plugin = std::make_shared<PluginOptions>();
  plugin->add_to(command, false);
  call->finish("cross-group baskets.parquet --on order_id --sort-by item -o pairs.parquet", stop,
               [plugin](Inputs& inputs, const std::string& path, const CrossGroupOptions& options,
                        const Context& context) {
                 const Input input = inputs.open({path});
                 if (plugin->library.empty()) return cross_group(input, options, context);
                 return cross_group(input, {UdjFunction::load(plugin->library, plugin->function)},
                                    options, context);
               });
}

template <class Options>
auto on_edges(CLI::App& graph, const std::string& name, const std::string& help) {
  auto call = std::make_shared<OneInput<Options>>(graph, name, help);
  call->command.add_option("EDGES", call->path, "Any input, or a .txt or .edges list of ids")
      ->required()
      ->type_name("");
  call->command.add_option("--source", call->options.source, "An id column (the first)")
      ->type_name("C");
  call->command.add_option("--target", call->options.target, "The other (the second)")
      ->type_name("C");
  return call;
}

/// A first line that an option names is a header, even if it has numbers.
template <class Options>
Input edges_at(const std::string& path, const Options& options, Inputs& inputs) {
  std::vector<std::string> names = {options.source, options.target};
  for (const auto& [name, type] : inputs.settings.types) names.push_back(name);
  InputRequest request{.path = path, .lists_edges = true};
  if (!inputs.settings.header && inputs.settings.column_names.empty() &&
      std::ranges::any_of(names, [](auto& name) {
        return !name.empty() && name.find_first_not_of("-.0123456789") == std::string::npos;
      }))
    request.assignments = {"header"};
  return inputs.open(request);
}

template <class Options>
auto calling(std::shared_ptr<Rows> (*algorithm)(const Input&, const Options&, const Context&)) {
  return [algorithm](Inputs& inputs, const std::string& path, const Options& options,
                     const Context& context) {
    return algorithm(edges_at(path, options, inputs), options, context);
  };
}

void add_triangles(CLI::App& app, const std::stop_token& stop) {
  const auto list = on_edges<graph::TriangleOptions>(app, "triangles", "List triangles");
  list->command.add_flag("--directed", list->options.directed,
                         "Add the edges' directions, as six bits");
  list->finish("graph triangles friends.txt --count", stop, calling(graph::triangles));

  const auto clustering =
      on_edges<graph::ClusteringOptions>(app, "clustering", "Each vertex's clustering coefficient");
  clustering->command.add_flag("--global", clustering->options.global,
                               "One row, for the whole graph");
  clustering->finish("graph clustering friends.txt --global", stop, calling(graph::clustering));
}

void add_similarity(CLI::App& app, const std::string& name, const std::string& help,
                    decltype(graph::jaccard)* algorithm, const std::stop_token& stop) {
  const auto call = on_edges<graph::SimilarityOptions>(app, name, help);
  add_real(call->command, "--min-score", call->options.min_score, "Keep scores from this up");
  add_real(call->command, "--max-score", call->options.max_score, "Keep scores up to this");
  call->command.add_flag("--mirror", call->options.mirror, "Add (b, a) for each (a, b)");
  add_number(call->command, "--top-k", call->options.top_k, 1U, "Give each vertex its N best");
  call->command.add_flag("--exclude-edges", call->options.exclude_edges,
                         "Leave out pairs that are neighbours");
  call->finish("graph " + name + " friends.txt --top-k 10 -o similar.parquet", stop,
               calling(algorithm));
}

void add_project(CLI::App& app, const std::stop_token& stop) {
  const auto call = on_edges<graph::ProjectOptions>(
      app, "project", "Link the vertices of one side that share a neighbour");
  add_choice(call->command, "--side", call->options.side, detail::names_of(graph::Side{}),
             "The sources (default) or the targets");
  call->command.add_flag("--full", call->options.full,
                         "Add the shared neighbour, and the vertices' values");
  const auto* top = call->command.add_option("--top-vertices")
                        ->description("An id, and then values")
                        ->type_name("INPUT");
  const auto* bottom =
      call->command.add_option("--bottom-vertices")->description("Likewise")->type_name("INPUT");
  call->finish("graph project wrote.csv --source author --target paper --full", stop,
               [=](Inputs& inputs, const std::string& path, graph::ProjectOptions options,
                   const Context& context) {
                 if (*top) options.top_vertices = inputs.open({top->as<std::string>()});
                 if (*bottom) options.bottom_vertices = inputs.open({bottom->as<std::string>()});
                 return graph::project(edges_at(path, options, inputs), options, context);
               });
}

}  // namespace

void add_pair_commands(CLI::App& app, const std::stop_token& stop) {
  add_cross_group(app, stop);
  CLI::App& graph =
      *app.add_subcommand("graph", "Triangles, clustering, similarity and projection");
  graph.require_subcommand(1);
  add_triangles(graph, stop);
  add_similarity(graph, "jaccard", "Common neighbours over all neighbours", graph::jaccard, stop);
  add_similarity(graph, "adamic-adar", "Common neighbours, the rarer the heavier",
                 graph::adamic_adar, stop);
  add_project(graph, stop);
}

}  // namespace tenon::cli
