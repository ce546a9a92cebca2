#pragma once

#include <c10/core/Device.h>

#include "base/execution.hpp"
#include "store/directories.hpp"

namespace skelbench {

/// Runs the stage that `directory` specifies, and appends its outcome to the event log.
/// Throws only if the log cannot be written.
void run_stage(const StageDirectory& directory, c10::Device device, const Execution& execution);

}  // namespace skelbench
