#include <fmt/ranges.h>

#include "cli/commands.hpp"
#include "data/formats.hpp"
#include "data/summary.hpp"
#include "experiment/grid.hpp"
#include "experiment/resolve.hpp"

namespace skelbench {
namespace {

void print_summary(const nlohmann::ordered_json& summary) {
  for (const auto& [key, value] : summary.items()) {
    std::vector<std::string> parts;
    if (value.is_object()) {
      for (const auto& [name, nested_value] : value.items())
        parts.push_back(name + ": " + format_value(nested_value));
    } else {
      for (const auto& item : value) parts.push_back(format_value(item));
    }
    if (parts.empty()) continue;
    constexpr size_t kMaxLines = 12;
    if (value.is_array() && parts.size() > kMaxLines) {
      parts.resize(kMaxLines);
      parts.push_back(
          fmt::format("and {} more; --format json lists all", value.size() - kMaxLines));
    }
    fmt::print("{:20}{}\n", key,
               fmt::join(parts, value.is_array() ? "\n" + std::string(20, ' ') : ", "));
  }
}

/// Returns a summary of the data set. An ambiguous layout is reported in the summary instead of
/// thrown, because counting clips does not depend on the layout.
nlohmann::ordered_json inspect_data(const DataFiles& files, Json data, bool with_split) {
  try {
    return summarize_dataset(files.open(data), data, with_split);
  } catch (const AmbiguousLayout& ambiguity) {
    data["layout"] = ambiguity.candidate;
    nlohmann::ordered_json summary = summarize_dataset(files.open(data), data, with_split);
    summary["layout"] = "unknown";
    if (!ambiguity.has_known_dimensions && data.at("dimensions") == "auto")
      summary.erase("dimensions");
    summary["before_running"] = ambiguity.what();
    return summary;
  }
}

}  // namespace

int handle_data_command(CommandLine& command_line) {
  std::string data_format, split;
  command_line.set_help(
      "data inspect PATH",
      "Imports a data set, and summarizes its content. PATH may be the word synthetic.");
  command_line.add_option("data-format", "F", data_format, "the data format (default: detected)")
      .add_option("split", "S", split, "also count the training and test clips of this split")
      .add_set_option()
      .add_format_option();
  Arguments positional = command_line.parse(1, 2);
  if (positional.size() == 1 && data_format == "synthetic") positional.emplace_back("synthetic");
  if (positional[0] != "inspect" || positional.size() != 2)
    throw InputError("usage: skelbench data inspect PATH");
  const OutputFormat output_format = command_line.get_output_format();
  if (output_format != OutputFormat::kText && output_format != OutputFormat::kJson)
    throw InputError("data inspect supports only --format text or json");

  const PluginRegistry registry = create_registry(command_line.get_plugin_directories());
  Node settings_node = get_default_settings();
  settings_node.location = SourceLocation::from_description("data inspect");
  const auto apply_override = [&](const Override& setting) {
    assign_setting(settings_node, setting.key, setting.value, setting.value.location);
  };
  if (positional[1] != "synthetic" || fs::exists(positional[1])) {
    assign_setting(settings_node, "data.path", Node::scalar(positional[1], settings_node.location),
                   settings_node.location);
  }
  const Json defaults = resolve_settings(settings_node, registry).at("data");
  const DataFiles files(defaults);
  if (data_format.empty() && !format_value(defaults.at("path")).empty())
    data_format = files.detect_format(defaults);
  if (!data_format.empty()) apply_override(Override("data.format=" + data_format));
  if (!split.empty()) apply_override(Override("data.split=" + split));
  std::ranges::for_each(command_line.get_overrides(), apply_override);

  const Json data = resolve_settings(settings_node, registry).at("data");
  if (data.at("path") != defaults.at("path"))
    throw InputError("pass the data path as the PATH argument, not with --set");
  const bool with_split =
      !split.empty() || data.at("split") != defaults.at("split") || data.at("validation") > 0;
  const auto summary = call_with_setting_location(
      settings_node, [&] { return inspect_data(files, data, with_split); });
  if (output_format == OutputFormat::kJson) {
    fmt::print("{}\n", summary.dump(2, ' ', false, Json::error_handler_t::replace));
  } else {
    print_summary(summary);
  }
  return 0;
}

}  // namespace skelbench
