#pragma once

#include <skelbench/plugin.h>

#include "base/declaration.hpp"
#include "registry/plugin_build.hpp"

namespace skelbench {

/// Validates and loads a plugin, which is never unloaded. If `build.hash` is set, the files must
/// match it.
sb_component load_plugin(const PluginBuild& build);

/// Collects a component's options, and checks that it implements the function that its kind
/// requires.
Declaration describe_component(const sb_component& component);

/// Returns the name of the component `kind`, such as "encoder" for SB_ENCODER.
std::string get_kind_name(int32_t kind);

}  // namespace skelbench
