// Declarations of components and their options, used for both plugin and host components.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/json.hpp"

namespace skelbench {

struct Option {
  /// A path is relative to the file that sets it, and must exist unless it is one of `choices`.
  enum class Type { kFlag, kInteger, kReal, kText, kPath, kPathOrRun };

  std::string name;
  Type type = Type::kText;
  /// If `default_value` is an array, the option takes a list of values of `type`.
  Json default_value;
  std::string help;
  std::optional<double> at_least, above, at_most, below;
  std::vector<std::string> choices;

  static Option flag(std::string name, bool default_value, std::string help);
  static Option integer(std::string name, Json default_value, double at_least, double at_most,
                        std::string help);
  static Option real(std::string name, Json default_value, double at_least,
                     std::optional<double> at_most, std::string help);
  static Option text(std::string name, Json default_value, std::string help);
  static Option path(std::string name, std::string help, Json default_value = "");
  /// Returns a text option restricted to `choices`, with choices[0] as its default.
  static Option choice(std::string name, std::vector<std::string> choices, std::string help);

  bool is_in_range(double value) const;
  /// Describes a valid value for error messages, such as "an integer at least 1".
  std::string describe_expected_value() const;
};

/// A shared library that a plugin links.
struct LinkedLibrary {
  /// `name` is the name passed to the dynamic linker, and `hash` is the digest of `file`.
  std::string name, file, hash;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(LinkedLibrary, name, file, hash)

/// Identifies a plugin's code. Stored under "plugins" in a stage's specification.
struct PluginBuild {
  /// `hash` covers `file` and `libraries`.
  std::string file, hash;
  /// Direct and indirect dependencies in load order, excluding those that the worker links.
  std::vector<LinkedLibrary> libraries;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(PluginBuild, file, hash, libraries)

/// Describes a component that an experiment can select by name.
struct Declaration {
  std::string kind, name, summary;
  std::vector<Option> options;

  // The remaining members are set only for components from plugins.
  PluginBuild build;
  /// The API that the plugin was built with: "torch" or "portable".
  std::string api_variant;
  bool needs_labels = false, needs_views = false, needs_parts = false, classifies = false;

  /// Returns {"use": NAME, OPTION: DEFAULT...}
  Json get_defaults() const;
};

void to_json(Json& json, const Option& option);
void from_json(const Json& json, Option& option);
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Declaration, kind, name, summary, options, needs_labels,
                                   needs_views, needs_parts, classifies)

/// Formats a resolved value in YAML style: shift_gcn, 0.1, [a, b].
std::string format_value(const Json& value);

}  // namespace skelbench
