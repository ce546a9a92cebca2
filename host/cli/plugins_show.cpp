#include <fmt/ranges.h>

#include "base/text.hpp"
#include "cli/plugins.hpp"
#include "experiment/schema.hpp"
#include "registry/stable_operations.hpp"

namespace skelbench {
namespace {

ResultSet make_options_table(const std::vector<Option>& options) {
  ResultSet result_set{{"option", "default", "takes", "meaning"}};
  for (const Option& option : options) {
    result_set.rows.push_back({option.name, option.default_value,
                               (option.default_value.is_array() ? "a list, each " : "") +
                                   option.describe_expected_value(),
                               option.help});
  }
  return result_set;
}

Declaration make_section_declaration(const Section& section) {
  Declaration settings{"section", section.name.empty() ? "top" : section.name,
                       section.name.empty() ? "Top-level settings" : "Settings under this key"};
  for (const ComponentSetting& setting : section.components)
    settings.options.emplace_back(Option::choice(setting.name, {setting.kind}, setting.help))
        .default_value = setting.default_value;
  std::ranges::copy(section.options, std::back_inserter(settings.options));
  return settings;
}

std::vector<Declaration> list_declarations(const PluginRegistry& registry) {
  std::vector<Declaration> declarations{make_section_declaration(get_schema())};
  std::ranges::transform(get_schema().sections, std::back_inserter(declarations),
                         make_section_declaration);
  declarations.push_back(make_section_declaration(get_slurm_schema()));
  std::ranges::copy(registry.get_declarations(), std::back_inserter(declarations));
  return declarations;
}

ResultSet make_operations_table() {
  ResultSet result_set{{"group", "operation"}};
  for (const auto& [title, signatures] : get_stable_operations()) {
    for (const std::string_view signature : signatures)
      result_set.rows.push_back({title, signature});
  }
  return result_set;
}

}  // namespace

void show_declaration(const PluginRegistry& registry, const std::string& name,
                      OutputFormat output_format) {
  if (name == "operations") {
    fmt::print("{}", render_table(make_operations_table(), output_format));
    return;
  }
  std::vector<Declaration> matches = list_declarations(registry);
  const Arguments known_names = get_names(matches);
  std::erase_if(matches, [&](const Declaration& component) { return component.name != name; });
  if (matches.empty())
    throw InputError("no component is called \"{}\"{}", name, format_suggestion(name, known_names));
  if (output_format == OutputFormat::kJson) {
    fmt::print("{}\n", Json(matches).dump(2));
    return;
  }
  for (const Declaration& component : matches) {
    fmt::print("{}{} ({}): {}\n", &component == matches.data() ? "" : "\n", name, component.kind,
               component.summary);
    if (!component.build.file.empty())
      fmt::print("{} plugin {}\n", component.api_variant, component.build.file);
    if (!component.options.empty())
      fmt::print("\n{}", render_table(make_options_table(component.options), output_format));
  }
}

void show_reference(const PluginRegistry& registry) {
  fmt::print(
      "# Settings and components\n\nThis page is the output of `skelbench plugins reference`.\n");
  std::string kind;
  for (const Declaration& component : list_declarations(registry)) {
    if (std::exchange(kind, component.kind) != component.kind) fmt::print("\n## {}\n", kind);
    fmt::print("\n### `{}`\n\n{}.\n", component.name, component.summary);
    if (!component.options.empty())
      fmt::print("\n{}",
                 render_table(make_options_table(component.options), OutputFormat::kMarkdown));
  }
  fmt::print(
      "\n## Operations\n\nThe stable operations that [portable plugins](plugins.md#operations) may "
      "call.\n");
  for (const auto& [title, signatures] : get_stable_operations())
    fmt::print("\n### {}\n\n```\n{}\n```\n", title, fmt::join(signatures, "\n"));
}

}  // namespace skelbench
