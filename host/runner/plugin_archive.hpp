// Copies of user plugins in the results directory, so that weights are always loaded by the build
// that trained them:
//
//   runs/plugins/HASH/plugin.so, declaration.json, and the plugin's private shared libraries
#pragma once

#include "config/stage_specification.hpp"
#include "store/directories.hpp"

namespace skelbench {

/// Archives the user plugins in a specification's `plugins` that are not archived yet.
void archive_plugins(const PluginBuilds& plugins, const PluginRegistry& registry,
                     const ResultsDirectory& results);

/// Registers the user component `name` in `registry` from `trained_build` or from an equivalent
/// build. Throws InputError if neither the registry nor the archive has such a build.
void select_trained_build(const std::string& kind, const std::string& name,
                          const PluginBuild& trained_build, const ResultsDirectory& results,
                          PluginRegistry& registry);

}  // namespace skelbench
