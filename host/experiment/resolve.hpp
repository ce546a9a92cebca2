#pragma once

#include "config/stage_specification.hpp"
#include "experiment/schema.hpp"

namespace skelbench {

/// Validates one cell's settings against the schema and the components' declarations, and adds the
/// defaults. A component becomes {"use": NAME, OPTION: VALUE...}. Throws InputError with the source
/// location.
Json resolve_settings(const Node& settings, const PluginRegistry& registry);

/// Resolves one component, written as {use: NAME, OPTION: VALUE...}.
Json resolve_options(const std::string& kind, const Node& component,
                     const PluginRegistry& registry);

/// Resolves the section `slurm`, which may be null.
Json resolve_slurm(Node section, const PluginRegistry& registry);

/// Returns the resolved `settings` as a flat map with dotted keys. A component's key maps to the
/// component's name, and a list's key to the list formatted as a string.
Json flatten_settings(const Json& settings);

/// Reads a stage.json of this or an earlier version. A setting that `file` lacks gets its default
/// value or, if the default would change the preprocessing, the value that reproduces the original
/// preprocessing.
StageSpecification read_stage_specification(const fs::path& file);

/// Returns `config` with the default value added for each option that one of its components lacks.
PipelineConfig add_component_defaults(const PipelineConfig& config, const PluginRegistry& registry);

/// Returns the builds of the plugins that the resolved `settings` select. `settings` may lack any
/// section or key.
PluginBuilds get_plugin_builds(const Json& settings, const PluginRegistry& registry);

}  // namespace skelbench
