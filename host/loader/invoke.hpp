#pragma once

#include <span>

#include "loader/call.hpp"

namespace skelbench {

/// Calls the ATen operation NAME or NAME.OVERLOAD through the dispatcher, which records it for
/// autograd. The result is owned by `call`.
sb_value invoke_operation(Call& call, const std::string& name, std::span<const sb_value> arguments);

}  // namespace skelbench
