// Computes and verifies the hashes of a plugin file and of its private shared libraries.
#pragma once

#include "base/declaration.hpp"
#include "base/files.hpp"

namespace skelbench {

/// Returns whether the file is in the plugin directory of any skelbench installation.
bool is_builtin_plugin(const fs::path& file);

/// Returns the hashes of the plugin `file` and of its libraries, without executing its code. Omits
/// a built-in plugin's libraries, which are part of the installation.
PluginBuild identify_build(const fs::path& file);

/// Throws std::runtime_error unless every file of the build still matches its hash.
void verify_build(const PluginBuild& build);

}  // namespace skelbench
