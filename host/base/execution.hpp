#pragma once

#include <string>

#include "base/json.hpp"

namespace skelbench {

/// A worker's runtime options. They are not part of the stage key.
struct Execution {
  std::string device = "cpu";
  int threads = 1;
  double checkpoint_seconds = 60;
  /// On a GPU, use only deterministic kernels.
  bool deterministic = false;
  /// On a GPU, capture the training step as a CUDA graph and replay it.
  bool replay = false;
};

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Execution, device, threads, checkpoint_seconds,
                                                deterministic, replay)

}  // namespace skelbench
