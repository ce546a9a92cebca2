// Every setting of an experiment that is not a component's option. The defaults are the
// hyperparameters of the ST-Graph CRL paper, on synthetic data.
#pragma once

#include "registry/plugin_registry.hpp"
#include "yaml/node.hpp"

namespace skelbench {

/// A setting that selects a component or, if `default_value` is an array, a list of components.
struct ComponentSetting {
  std::string name, kind;
  Json default_value;
  std::string help;
};

struct Section {
  std::string name;
  std::vector<ComponentSetting> components;
  std::vector<Option> options;
  std::vector<Section> sections;
  /// If true, resolved settings omit the section unless one of its keys is set.
  bool is_optional = false;
};

/// Returns the schema of one cell's settings.
const Section& get_schema();

/// Returns the schema of the section `slurm`: the resources that each task of `run --slurm`
/// requests.
const Section& get_slurm_schema();

/// Returns the top-level keys that apply to the whole experiment and are not part of any cell.
const std::vector<std::string>& get_grid_keys();

/// Returns the settings that experiment files are merged into: the default components of `section`,
/// with no source location.
Node get_default_settings(const Section& section = get_schema());

/// Returns a registry of the plugins in `directories`, and of the host's data formats, splits,
/// optimizers, schedules and protocols.
PluginRegistry create_registry(const std::vector<std::string>& directories);

}  // namespace skelbench
