#pragma once

#include "training/batches.hpp"

namespace skelbench {

/// One forward and backward pass. It sets the parameters' gradients and returns the metrics.
using StepFunction = std::function<MetricValues(const Batch&)>;

/// Wraps `step`: runs it for a few warm-up iterations, captures it as a CUDA graph, and then
/// launches that graph. Every batch must have the same shape. `state` contains the parameters.
StepFunction make_cuda_graph_step(StepFunction step, at::Device device,
                                  const std::vector<StateTensor>& state);

}  // namespace skelbench
