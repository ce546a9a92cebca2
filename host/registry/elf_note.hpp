#pragma once

#include <skelbench/plugin.h>

#include <string_view>

namespace skelbench {

/// Reads a plugin's ELF note from the file's bytes, without executing its code. Throws InputError
/// if the plugin is incompatible with this host.
sb_compatibility validate_plugin(std::string_view bytes);

}  // namespace skelbench
