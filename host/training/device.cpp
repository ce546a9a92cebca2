#include "training/device.hpp"

#include <ATen/Context.h>
#include <ATen/Parallel.h>
#include <c10/core/impl/VirtualGuardImpl.h>

#include <set>

#include "base/error.hpp"
#include "base/text.hpp"

namespace skelbench {

namespace {

/// Prints each distinct warning once: cuDNN's recurrent layers warn at every step.
struct DeduplicatingWarningHandler : c10::WarningHandler {
  void process(const c10::Warning& warning) override {
    if (messages.insert(warning.msg()).second) c10::WarningHandler::process(warning);
  }
  std::set<std::string> messages;
};

}  // namespace

int count_gpus() { return static_cast<unsigned char>(at::detail::getCUDAHooks().deviceCount()); }

c10::Device parse_device(const std::string& name) {
  if (name == "cpu") return at::kCPU;
  const auto make_error = [&](const std::string& cause) {
    return InputError("--device {}: {}", name, cause);
  };
  const double index = name == "cuda"              ? 0
                       : name.starts_with("cuda:") ? parse_number(name.substr(5)).value_or(-1)
                                                   : -1;
  if (index < 0 || index != std::floor(index)) throw make_error("expected cpu, cuda or cuda:N");
  if (!at::detail::getCUDAHooks().isBuilt())
    throw make_error("this build's LibTorch has no CUDA; use `./dev build --cuda`");
  const int count = count_gpus();
  if (count == 0) throw make_error("CUDA finds no GPU; check nvidia-smi and CUDA_VISIBLE_DEVICES");
  if (index >= count) throw make_error(fmt::format("the highest GPU index is cuda:{}", count - 1));
  return {at::kCUDA, static_cast<c10::DeviceIndex>(index)};
}

c10::Device prepare_device(const Execution& execution) {
  if (execution.threads > 0) at::set_num_threads(execution.threads);
  const c10::Device device = parse_device(execution.device);
  if (device.is_cpu()) return device;
  static DeduplicatingWarningHandler warnings;
  c10::WarningUtils::set_warning_handler(&warnings);
  at::Context& context = at::globalContext();
  // cuDNN would otherwise round fp32 to TF32's 10-bit mantissa.
  context.setAllowTF32CuDNN(false);
  context.setBenchmarkCuDNN(!execution.deterministic);
  context.setDeterministicCuDNN(execution.deterministic);
  context.setDeterministicAlgorithms(execution.deterministic, /*warn_only=*/false);
  context.setDeterministicFillUninitializedMemory(false);
  if (execution.deterministic) ::setenv("CUBLAS_WORKSPACE_CONFIG", ":4096:8", /*overwrite=*/0);
  context.lazyInitDevice(device.type());
  c10::impl::VirtualGuardImpl(device.type()).setDevice(device);
  return device;
}

}  // namespace skelbench
