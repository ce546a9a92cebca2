#include "training/cuda_graph.hpp"

#ifdef SKELBENCH_CUDA
#include <ATen/ATen.h>
#include <ATen/cuda/CUDAEvent.h>
#include <ATen/cuda/CUDAGraph.h>
#include <c10/cuda/CUDAGuard.h>

namespace skelbench {
namespace {

/// Autotuning and allocation must finish before CUDA graph capture.
constexpr int kWarmupIterations = 3;

/// Makes `consumer` wait for the work that is queued on `producer`.
void wait_for_stream(c10::cuda::CUDAStream producer, c10::cuda::CUDAStream consumer) {
  at::cuda::CUDAEvent event;
  event.record(producer);
  event.block(consumer);
}

class CudaGraphStep {
 public:
  CudaGraphStep(StepFunction step, at::Device device, std::vector<StateTensor> state)
      : step_(std::move(step)),
        device_(device),
        state_(std::move(state)),
        side_stream_(c10::cuda::getStreamFromPool(/*isHighPriority=*/false, device.index())) {}

  MetricValues run(const Batch& batch) {
    for (const auto member : {&Batch::clips, &Batch::labels, &Batch::samples}) {
      if (!(batch.*member).defined()) continue;
      if (call_count_ == 0)
        inputs_.*member =
            at::empty((batch.*member).sizes(), (batch.*member).options().device(device_));
      (inputs_.*member).copy_(batch.*member, /*non_blocking=*/true);
    }
    if (call_count_ <= kWarmupIterations)
      run_on_side_stream(/*capture=*/call_count_ == kWarmupIterations);
    if (call_count_++ >= kWarmupIterations) {
      graph_.replay();
      for (size_t i = 0; i < state_.size(); ++i) state_[i].value.mutable_grad() = gradients_[i];
    }
    // Copied because the next launch overwrites `metrics_`.
    MetricValues copies;
    for (const auto& [name, value] : metrics_) copies[name] = value.clone();
    return copies;
  }

 private:
  /// Runs `step_` on `side_stream_`, and records it in `graph_` if `capture`. A side stream is
  /// needed because the default stream cannot be captured.
  void run_on_side_stream(bool capture) {
    const c10::cuda::CUDAStream main_stream = c10::cuda::getCurrentCUDAStream(device_.index());
    wait_for_stream(main_stream, side_stream_);
    {
      const c10::cuda::CUDAStreamGuard stream_guard(side_stream_);
      if (capture) {
        // The graph allocates from a private pool, so release the cached blocks first.
        side_stream_.synchronize();
        c10::cuda::CUDACachingAllocator::emptyCache();
        // Relaxed mode, because another thread is loading the next batch into pinned memory.
        graph_.capture_begin({0, 0}, cudaStreamCaptureModeRelaxed);
      }
      try {
        metrics_ = step_(inputs_);
      } catch (...) {
        if (capture) abort_capture();
        throw;
      }
      if (capture) {
        graph_.capture_end();
        for (const StateTensor& state : state_) gradients_.push_back(state.value.grad());
      }
    }
    wait_for_stream(side_stream_, main_stream);
  }

  void abort_capture() noexcept {
    try {
      graph_.capture_end();
    } catch (const c10::Error&) {  // NOLINT(bugprone-empty-catch): the caller rethrows the cause
    }
  }

  StepFunction step_;
  at::Device device_;
  std::vector<StateTensor> state_;
  c10::cuda::CUDAStream side_stream_;
  at::cuda::CUDAGraph graph_;
  int64_t call_count_ = 0;
  /// The graph reads and writes these tensors in every launch.
  Batch inputs_;
  MetricValues metrics_;
  std::vector<at::Tensor> gradients_;
};

}  // namespace

StepFunction make_cuda_graph_step(StepFunction step, at::Device device,
                                  const std::vector<StateTensor>& state) {
  return [graph_step = std::make_shared<CudaGraphStep>(std::move(step), device, state)](
             const Batch& batch) { return graph_step->run(batch); };
}

}  // namespace skelbench

#else

skelbench::StepFunction skelbench::make_cuda_graph_step(StepFunction step, at::Device /*device*/,
                                                        const std::vector<StateTensor>& /*state*/) {
  return step;
}

#endif
