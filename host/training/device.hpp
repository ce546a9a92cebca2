#pragma once

#include <c10/core/Device.h>

#include "base/execution.hpp"

namespace skelbench {

int count_gpus();

/// Throws InputError unless this build supports the device and this machine has it.
c10::Device parse_device(const std::string& name);

/// Validates the device, and applies `execution` to LibTorch's global settings.
c10::Device prepare_device(const Execution& execution);

}  // namespace skelbench
