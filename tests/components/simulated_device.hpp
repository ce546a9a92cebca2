// A device that computes with the CPU's kernels, but behaves as a GPU does for the calling code: it
// rejects an operator whose tensors are on two devices, and counts synchronizations.
#pragma once

#include <c10/core/Device.h>

namespace skelbench {

c10::Device get_simulated_device();

/// Returns the total number of copies to host memory, blocking copies from host memory, and calls
/// of operators that would synchronize.
int64_t get_synchronization_count();

}  // namespace skelbench
