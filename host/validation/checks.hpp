#pragma once

#include "base/json.hpp"

namespace skelbench {

/// Runs request["check"] on the plugin request["file"], with request["options"]. Returns {"note":
/// ...} if the check passes, and throws otherwise.
Json run_plugin_check(const Json& request);

}  // namespace skelbench
