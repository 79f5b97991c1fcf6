// The manual page and shell completions, made from the options themselves.
#include "host/cli/arguments.hpp"
#include "host/cli/commands.hpp"
#include "host/cli/terminal.hpp"

namespace tenon::cli {
namespace {

struct Command {
  std::string path;  ///< such as "tenon graph jaccard"
  const CLI::App* app;

  std::vector<const CLI::App*> children() const { return app->get_subcommands(nullptr); }
};

std::vector<Command> commands_from(const Command& top) {
  std::vector<Command> all = {top};
  for (const CLI::App* child : top.children())
    std::ranges::copy(commands_from({top.path + ' ' + child->get_name(), child}),
                      std::back_inserter(all));
  return all;
}

std::string replaced(std::string text, const std::string& from, const std::string& to) {
  return CLI::detail::find_and_replace(std::move(text), from, to);
}

std::vector<std::string> flags_of(const CLI::Option& option) {
  std::vector<std::string> flags;
  for (const std::string& name : option.get_snames()) flags.push_back('-' + name);
  for (const std::string& name : option.get_lnames()) flags.push_back("--" + name);
  return flags;
}

/// Apart by spaces; empty if it takes any value.
std::string choices_of(const CLI::Option& option) {
  const std::string type = option.get_type_name();
  return type.find('|') == std::string::npos ? "" : replaced(type, "|", " ");
}

std::string roff(const std::string& text) {
  return "\\&" + replaced(replaced(text, "\\", "\\e"), "-", "\\-") + '\n';
}

std::string manual_page(const std::vector<Command>& commands) {
  std::string page = ".TH TENON 1 \"\" \"tenon " TENON_VERSION
                     "\"\n.SH NAME\ntenon \\- join tables, on the GPU or the CPU\n"
                     ".SH SYNOPSIS\n.B tenon\n.I command\n.RI [ arguments ]\n.SH COMMANDS\n";
  // Each command lists its own options. Those in a named group are the same for all that have them.
  std::map<std::string, std::map<std::string, std::string>> shared;
  for (const auto& [path, app] : std::span(commands).subspan(1)) {
    page += ".SS " + roff(path) + roff(app->get_description());
    for (const CLI::Option* option : app->get_options()) {
      if (option == app->get_help_ptr()) continue;
      const std::string value =
          option->get_items_expected_max() > 0 ? ' ' + option->get_type_name() : "";
      const std::string name = option->get_positional()
                                   ? option->get_name()
                                   : CLI::detail::join(flags_of(*option), ", ");
      std::string& place =
          option->get_group() == "Options" ? page : (shared[option->get_group()][name] = "");
      place += ".TP\n.B " + roff(name + value) + roff(option->get_description());
    }
    if (!app->get_footer().empty()) page += ".PP\n" + roff(app->get_footer());
  }
  page += ".SH SHARED OPTIONS\n" + roff("tenon COMMAND --help says which of them a command takes.");
  for (const auto& [group, options] : shared) {
    page += ".SS " + roff(group);
    for (const auto& option : options) page += option.second;
  }
  return page +
         ".SH EXIT STATUS\n0 on success, 2 for a wrong call, 1 for any other failure, and 128+n "
         "after signal n.\n";
}

std::string for_bash(const std::vector<Command>& commands) {
  std::string known;
  std::string cases;
  for (const Command& command : commands) {
    known += (known.empty() ? "'" : " | '") + command.path + "'";
    std::string words;
    for (const CLI::App* child : command.children()) words += ' ' + child->get_name();
    for (const CLI::Option* option : command.app->get_options()) {
      for (const std::string& flag : flags_of(*option)) {
        words += ' ' + flag;
        if (!choices_of(*option).empty())
          cases +=
              "    '" + command.path + ':' + flag + "') words='" + choices_of(*option) + "' ;;\n";
      }
    }
    const char* guard = command.children().empty() ? "[[ $current != -* ]] || " : "";
    cases += "    '" + command.path + ":'*) " + guard + "words='" + words + "' ;;\n";
  }
  return R"(_tenon() {
  local called=tenon word words='' current=${COMP_WORDS[COMP_CWORD]}
  for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
    case "$called $word" in )" +
         known + R"() called+=" $word" ;; esac
  done
  case "$called:${COMP_WORDS[COMP_CWORD - 1]}" in
)" + cases +
         R"(  esac
  COMPREPLY=($(compgen -W "$words" -- "$current"))
}
complete -o default -F _tenon tenon
)";
}

std::string in_quotes(const std::string& text) {
  return '\'' + replaced(text, "'", R"('"'"')") + '\'';
}

std::string for_zsh(const std::vector<Command>& commands) {
  const auto function_of = [](const std::string& path) { return '_' + replaced(path, " ", "_"); };
  std::string script = "#compdef tenon\n";
  for (const Command& command : commands) {
    script += '\n' + function_of(command.path) + "() {\n";
    std::string names;
    for (const CLI::App* child : command.children()) {
      names += ' ' + in_quotes(child->get_name() + ':' + child->get_description());
      script += "  if ((CURRENT > 2)) && [[ $words[2] == " + child->get_name() +
                " ]]; then shift words; ((CURRENT--)); " +
                function_of(command.path + ' ' + child->get_name()) + "; return; fi\n";
    }
    if (!names.empty()) {
      script += "  local -a commands=(" + names + ")\n  _describe command commands\n}\n";
      continue;
    }
    script += "  _arguments '*:file:_files'";
    for (const CLI::Option* option : command.app->get_options()) {
      const std::string value = option->get_items_expected_max() == 0 ? ""
                                : choices_of(*option).empty()
                                    ? ":value:_files"
                                    : ":value:(" + choices_of(*option) + ')';
      const std::string rest = '[' + option->get_description() + ']' + value;
      for (const std::string& flag : flags_of(*option))
        script.append(" \\\n    ").append(in_quotes(std::string("*").append(flag).append(rest)));
    }
    script += "\n}\n";
  }
  return script + "\n_tenon \"$@\"\n";
}

std::string for_fish(const std::vector<Command>& commands) {
  std::string script;
  for (const Command& command : commands) {
    const bool is_top = &command == commands.data();
    const std::string start =
        "complete -c tenon -n " +
        (is_top ? "__fish_use_subcommand"
                : "'__fish_seen_subcommand_from " + command.app->get_name() + '\'');
    for (const CLI::App* child : command.children())
      script += start + " -f -a " + child->get_name() + " -d " +
                in_quotes(child->get_description()) + '\n';
    for (const CLI::Option* option : command.app->get_options()) {
      if (option->get_positional()) continue;
      script += start;
      for (const std::string& name : option->get_snames()) script += " -s " + name;
      for (const std::string& name : option->get_lnames()) script += " -l " + name;
      if (option->get_items_expected_max() > 0)
        script += choices_of(*option).empty() ? " -r" : " -x -a " + in_quotes(choices_of(*option));
      script += " -d " + in_quotes(option->get_description()) + '\n';
    }
  }
  return script;
}

}  // namespace

void add_generate(CLI::App& app) {
  using Writer = std::string (*)(const std::vector<Command>&);
  const auto writer = std::make_shared<Writer>();
  CLI::App& command =
      *app.add_subcommand("generate", "Print the manual page, or a shell's completions");
  const detail::Names<Writer> writers = {
      {"man", manual_page}, {"bash", for_bash}, {"zsh", for_zsh}, {"fish", for_fish}};
  add_choice(command, "WHAT", *writer, writers, "Which")->required();
  command.callback([&app, writer] { print((*writer)(commands_from({"tenon", &app}))); });
}

}  // namespace tenon::cli
