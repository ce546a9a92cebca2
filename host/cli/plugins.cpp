#include "cli/plugins.hpp"

#include "cli/commands.hpp"
#include "experiment/schema.hpp"

namespace skelbench {
namespace {

void list_plugins(const PluginRegistry& registry, OutputFormat output_format) {
  ResultSet result_set{{"kind", "name", "flavour", "summary", "file"}};
  if (output_format == OutputFormat::kText) result_set.columns.pop_back();
  std::set<std::string> error_messages;
  for (const auto& [file, reason] : registry.get_rejected_plugins())
    error_messages.insert(fmt::format("not loaded: {}: {}", file.string(), reason));
  for (const Declaration& component : registry.get_declarations()) {
    if (component.build.file.empty()) continue;
    result_set.rows.push_back({component.kind, component.name, component.api_variant,
                               component.summary, component.build.file});
    result_set.rows.back().resize(result_set.columns.size());
    try {
      registry.find(component.kind, component.name);
    } catch (const InputError& conflict) {
      error_messages.insert(conflict.what());
    }
  }
  fmt::print("{}", render_table(result_set, output_format));
  for (const std::string& message : error_messages) fmt::print(stderr, "{}\n", message);
}

}  // namespace

int handle_plugins_command(CommandLine& command_line) {
  const std::string usage = "plugins list | show NAME | reference | check FILE | new KIND NAME";
  std::string language = "cpp";
  command_line.set_help(usage,
                        "list       the components that plugins provide\n"
                        "show       the options of a component, data format, split, optimiser, "
                        "schedule or protocol, the\n"
                        "           settings of a section such as train, or the operations that "
                        "portable plugins may call\n"
                        "reference  the output of `show` for every name, in Markdown\n"
                        "check      tests a plugin against its kind's contract; --set OPTION=VALUE "
                        "changes an option\n"
                        "new        writes a small working plugin in the directory NAME");
  const Arguments positional =
      command_line
          .add_option("language", "L", language, "language of a new plugin: cpp (the default) or c")
          .add_set_option()
          .add_format_option()
          .parse(1, 3);
  const auto is_subcommand = [&](const char* name, size_t operand_count) {
    return positional[0] == name && positional.size() == 1 + operand_count;
  };
  if (is_subcommand("check", 1))
    return check_plugin(positional[1], command_line.get_overrides(),
                        command_line.get_output_format())
               ? 0
               : 1;
  const PluginRegistry registry = create_registry(command_line.get_plugin_directories());
  if (is_subcommand("list", 0)) {
    list_plugins(registry, command_line.get_output_format());
  } else if (is_subcommand("show", 1)) {
    show_declaration(registry, positional[1], command_line.get_output_format());
  } else if (is_subcommand("reference", 0)) {
    show_reference(registry);
  } else if (is_subcommand("new", 2)) {
    create_plugin_project(registry, positional[1], positional[2], language);
  } else {
    throw InputError("usage: skelbench {}", usage);
  }
  return 0;
}

}  // namespace skelbench
