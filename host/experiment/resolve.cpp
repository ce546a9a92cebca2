#include "experiment/resolve.hpp"

#include <yaml-cpp/yaml.h>

#include <cmath>

#include "base/text.hpp"
#include "data/formats.hpp"
#include "yaml/reader.hpp"

namespace skelbench {
namespace {

using Kind = Node::Kind;
using Type = Option::Type;

std::string join_key(const std::string& prefix, const std::string& name) {
  return prefix.empty() ? name : prefix + "." + name;
}

/// Converts the scalar `node` to the type of `option`. Returns null if the value is invalid.
Json convert_scalar(const Option& option, const Node& node) {
  const std::string text = expand_variables(node);
  if (option.type == Type::kPathOrRun) {
    const bool is_run_id = text.find_first_not_of("0123456789abcdef") == std::string::npos;
    return is_run_id ? text : resolve_existing_path(node).string();
  }
  const bool is_path = option.type == Type::kPath;
  if (is_path && (option.choices.empty() || text.find_first_of("./") != std::string::npos))
    return resolve_existing_path(node).string();
  if (option.type == Type::kText || is_path) {
    const bool is_allowed = option.choices.empty() || std::ranges::count(option.choices, text) > 0;
    return is_allowed ? Json(text) : Json();
  }
  if (option.type == Type::kFlag) {
    bool flag = false;
    return YAML::convert<bool>::decode(YAML::Node(text), flag) ? Json(flag) : Json();
  }
  const std::optional<double> number = parse_number(text);
  if (!number || !option.is_in_range(*number)) return {};
  if (option.type == Type::kReal) return *number + 0.0;  // normalizes -0 to 0
  const bool is_integer = *number == std::trunc(*number) && std::abs(*number) <= 0x1p53;
  return is_integer ? Json(static_cast<int64_t>(*number)) : Json();
}

Json convert_option(const Option& option, const Node& node, const std::string& prefix) {
  const auto convert_item = [&](const Node& item) {
    Json value = item.is(Kind::kScalar) ? convert_scalar(option, item) : Json();
    if (!value.is_null()) return value;
    const std::string key = join_key(prefix, option.name);
    if (item.is(Kind::kScalar) && !option.choices.empty()) {
      item.location.fail("{} cannot be {}{}", key, item.describe(),
                         format_suggestion(item.text, option.choices));
    }
    item.location.fail("{} must be {}, got {}", key, option.describe_expected_value(),
                       item.describe());
  };
  if (!option.default_value.is_array()) return convert_item(node);
  Json values = Json::array();
  for (const Node& item : node.to_list()) values.push_back(convert_item(item));
  return values;
}

void read_options(const std::vector<Option>& options, const Node& node, const std::string& prefix,
                  Json& result) {
  for (const Option& option : options) {
    const Node* value_node = node.find(option.name);
    result[option.name] =
        value_node != nullptr ? convert_option(option, *value_node, prefix) : option.default_value;
  }
}

Json resolve_component(const ComponentSetting& setting, const Node& node, const std::string& key,
                       const PluginRegistry& registry, const SourceLocation& fallback_location) {
  const std::string name = node.get_component_name();
  if (name.empty()) {
    node.location.fail("{} must be NAME or {{use: NAME, OPTION: VALUE...}}, got {}", key,
                       node.is(Kind::kMap) ? "a map without \"use\"" : node.describe());
  }
  const Declaration* declaration = nullptr;
  try {
    declaration = &registry.find(setting.kind, name);
  } catch (const InputError& error) {
    const Node* use = node.find("use");
    const SourceLocation& location = (use != nullptr ? *use : node).location;
    (location.source ? location : fallback_location).fail("{}", error.what());
  }
  const std::vector<Option>& options = declaration->options;
  for (const Node& entry : node.children) {
    if (entry.key != "use" && std::ranges::count(options, entry.key, &Option::name) == 0) {
      entry.key_location.fail("{} has no option \"{}\"{}", name, entry.key,
                              format_suggestion(entry.key, get_names(options)));
    }
  }
  Json result{{"use", name}};
  read_options(options, node, setting.default_value.is_array() ? join_key(key, name) : key, result);
  return result;
}

Json resolve_component_setting(const ComponentSetting& setting, const Node& node,
                               const std::string& key, const PluginRegistry& registry,
                               const SourceLocation& fallback_location) {
  if (!setting.default_value.is_array())
    return resolve_component(setting, node, key, registry, fallback_location);
  Json list = Json::array();
  for (const Node& item : node.children) {
    list.push_back(resolve_component(setting, item, key, registry, fallback_location));
    if (std::ranges::count(node.children, item.get_component_name(), &Node::get_component_name) >
        1) {
      item.location.fail("{} lists {} twice", key, item.get_component_name());
    }
  }
  return list;
}

std::vector<std::string> get_section_keys(const Section& section) {
  std::vector<std::string> keys = get_names(section.sections);
  for (const auto& names : {get_names(section.components), get_names(section.options)}) {
    keys.insert(keys.end(), names.begin(), names.end());
  }
  return keys;
}

[[noreturn]] void reject_key(const Section& section, const Node& entry) {
  const std::string message = fmt::format("unknown key \"{}\"", join_key(section.name, entry.key));
  for (const Section& other : get_schema().sections) {
    for (const std::string& key : get_section_keys(other)) {
      if (entry.key == key || entry.key == join_key(other.name, key)) {
        entry.key_location.fail(R"({}; "{}" belongs under "{}:")", message, key, other.name);
      }
    }
  }
  std::vector<std::string> valid_keys = get_section_keys(section);
  if (section.name.empty()) {
    valid_keys.insert(valid_keys.end(), get_grid_keys().begin(), get_grid_keys().end());
    if (std::ranges::count(valid_keys, entry.key) > 0)
      entry.key_location.fail("a grid cannot vary {}", entry.key);
  }
  entry.key_location.fail("{}{}", message, format_suggestion(entry.key, valid_keys));
}

Json resolve_section(const Section& section, const Node& node, const PluginRegistry& registry,
                     const SourceLocation& fallback_location) {
  if (!node.is(Kind::kMap))
    node.location.fail("{} must be a map of settings, got {}", section.name, node.describe());
  const std::vector<std::string> valid_keys = get_section_keys(section);
  for (const Node& entry : node.children) {
    if (std::ranges::count(valid_keys, entry.key) == 0) reject_key(section, entry);
  }
  Json result;
  for (const Section& subsection : section.sections) {
    const Node& section_node = *node.find(subsection.name);
    if (!subsection.is_optional) {
      result[subsection.name] =
          resolve_section(subsection, section_node, registry, fallback_location);
    } else if (!section_node.children.empty() || !section_node.is(Kind::kMap)) {
      Node merged = get_default_settings(subsection);
      apply_overlay(merged, section_node);
      result[subsection.name] = resolve_section(subsection, merged, registry, fallback_location);
    }
  }
  for (const ComponentSetting& setting : section.components) {
    result[setting.name] = resolve_component_setting(setting, *node.find(setting.name),
                                                     join_key(section.name, setting.name), registry,
                                                     fallback_location);
  }
  read_options(section.options, node, section.name, result);
  return result;
}

void flatten_into(Json& flat_settings, const std::string& key, const Json& value) {
  if (value.is_object()) {
    for (const auto& [name, child] : value.items()) {
      flatten_into(flat_settings, name == "use" ? key : join_key(key, name), child);
    }
  } else if (value.is_array()) {
    flat_settings[key] = format_value(value);
    for (const Json& item : value) {
      if (!item.is_object()) continue;
      const std::string item_key = join_key(key, item.at("use"));
      flatten_into(flat_settings, item_key, item);
      flat_settings.erase(item_key);
    }
  } else {
    flat_settings[key] = value;
  }
}

/// Calls `visit` with the declaration and the settings of each component that `resolved` selects.
void for_each_component(auto& resolved, const PluginRegistry& registry, const auto& visit) {
  const auto visit_section = [&](const Section& section, auto& values) {
    for (const ComponentSetting& setting : section.components) {
      if (!values.contains(setting.name)) continue;
      auto& value = values[setting.name];
      if (!value.is_array()) {
        visit(registry.find(setting.kind, value.at("use")), value);
        continue;
      }
      for (auto& item : value) visit(registry.find(setting.kind, item.at("use")), item);
    }
  };
  visit_section(get_schema(), resolved);
  for (const Section& section : get_schema().sections) {
    if (resolved.contains(section.name)) visit_section(section, resolved[section.name]);
  }
}

/// Resolves `data.short_clips: auto`, so that short clips have the same playback speed in testing
/// as in training.
void resolve_short_clips(Json& settings) {
  Json& short_clips = settings.at("data").at("short_clips");
  if (short_clips != "auto") return;
  const bool loops_in_training =
      std::ranges::any_of(settings.at("train").at("augment"), [](const Json& augmentation) {
        return augmentation.at("use") == "frame_sampling" &&
               augmentation.value("from", "") == "bins";
      });
  short_clips = loops_in_training ? "loop" : "fit";
}

}  // namespace

Json resolve_settings(const Node& settings, const PluginRegistry& registry) {
  Json resolved = resolve_section(get_schema(), settings, registry, settings.location);
  resolve_short_clips(resolved);
  return resolved;
}

Json resolve_options(const std::string& kind, const Node& component,
                     const PluginRegistry& registry) {
  return resolve_component({.kind = kind}, component, "", registry, component.location);
}

Json resolve_slurm(Node section, const PluginRegistry& registry) {
  if (section.is(Kind::kNull)) section.kind = Kind::kMap;
  return resolve_section(get_slurm_schema(), section, registry, section.location);
}

Json flatten_settings(const Json& settings) {
  Json flat_settings = Json::object();
  flatten_into(flat_settings, "", settings);
  return flat_settings;
}

StageSpecification read_stage_specification(const fs::path& file) {
  Json stage = read_json_object(file);
  const auto add_defaults = [&](const char* path, const std::string& section_name) {
    const Json::json_pointer pointer(path);
    if (!stage.contains(pointer)) return;
    if (section_name == "data") add_original_preprocessing(stage[pointer]);
    const auto section = std::ranges::find(get_schema().sections, section_name, &Section::name);
    for (const Option& option : section->options)
      stage[pointer].emplace(option.name, option.default_value);
  };
  for (const char* path : {"/settings/data", "/tested"}) add_defaults(path, "data");
  for (const char* path : {"/settings/train", "/train"}) add_defaults(path, "train");
  add_defaults("/settings/model", "model");
  return stage;
}

PipelineConfig add_component_defaults(const PipelineConfig& config,
                                      const PluginRegistry& registry) {
  Json settings = config;
  for_each_component(settings, registry, [](const Declaration& declaration, Json& component) {
    for (const Option& option : declaration.options)
      component.emplace(option.name, option.default_value);
  });
  return settings;
}

PluginBuilds get_plugin_builds(const Json& settings, const PluginRegistry& registry) {
  PluginBuilds plugins;
  for_each_component(settings, registry, [&](const Declaration& component, const Json&) {
    if (!component.build.file.empty())
      plugins[component.kind + "." + component.name] = component.build;
  });
  return plugins;
}

}  // namespace skelbench
