#include "nn/backends/selection.hpp"

#include <ATen/autocast_mode.h>
#include <ATen/record_function.h>

#include "nn/backends/cpu/kernels/gemm.hpp"

namespace skelbench::nn {

void report_provenance(const char* name) {
  RECORD_FUNCTION(name, c10::ArrayRef<const c10::IValue>());
}

BackendSelection select_backend(Support cpu_support, Support cuda_support, const at::Tensor& x,
                                const BackendOptions& options, bool training) {
  const auto uses_autocast = [&] { return at::autocast::is_autocast_enabled(x.device().type()); };
  const auto can_run = [&](Support support) {
    return support != Support::kNone && x.scalar_type() != at::kDouble && x.numel() > 0 &&
           (training || !at::GradMode::is_enabled()) &&
           (support != Support::kFp32Only || !uses_autocast());
  };
  Backend backend = Backend::kReference;
  const char* event = "skelbench::backend::reference";
  bool use_bf16 = false;
  if (options.gpu_kernels && can_run(cuda_support)) {
    backend = Backend::kCuda;
    event = x.is_cuda() ? "skelbench::backend::cuda" : "skelbench::backend::cuda_emulation";
    use_bf16 = cuda_support == Support::kFp32AndBf16 && uses_autocast();
  } else if (options.fused && x.is_cpu() && can_run(cpu_support)) {
    backend = Backend::kCpu;
    event = "skelbench::backend::cpu";
    use_bf16 = cpu_support == Support::kFp32AndBf16 && uses_autocast() && cpu::has_bf16_gemm();
  }
  if (options.report_provenance) {
    report_provenance(event);
    if (use_bf16) report_provenance("skelbench::bf16");
  }
  return {backend, use_bf16 ? Precision::kBf16 : Precision::kFp32};
}

}  // namespace skelbench::nn
