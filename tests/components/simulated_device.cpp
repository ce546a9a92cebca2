#include "simulated_device.hpp"

#include <ATen/ATen.h>
#include <ATen/EmptyTensor.h>
#include <ATen/detail/PrivateUse1HooksInterface.h>
#include <ATen/native/CPUFallback.h>
#include <ATen/ops/_reshape_alias_native.h>
#include <ATen/ops/as_strided_native.h>
#include <ATen/ops/unfold_native.h>
#include <ATen/ops/view_native.h>
#include <c10/core/impl/FakeGuardImpl.h>
#include <torch/library.h>

namespace skelbench {
namespace {

using at::Tensor;

constexpr c10::DeviceType kType = c10::DeviceType::PrivateUse1;
std::atomic<int64_t> synchronization_count = 0;
thread_local bool inside_kernel = false;

struct Allocator : c10::Allocator {
  c10::DataPtr allocate(size_t size) override {
    void* data = std::malloc(size + 1);
    return {data, data, std::free, c10::Device(kType, 0)};
  }
  void copy_data(void* destination, const void* source, size_t count) const override {
    default_copy_data(destination, source, count);
  }
} allocator;

struct SupervisorHooks : at::PrivateUse1HooksInterface {
  bool hasPrimaryContext(c10::DeviceIndex /*index*/) const override { return true; }
};

/// The same allocator, as the CPU's.
Tensor view_on_cpu(const Tensor& tensor) {
  return tensor.is_cpu() ? tensor
                         : at::from_blob(tensor.data_ptr(), tensor.sizes(), tensor.strides(),
                                         tensor.scalar_type());
}

Tensor empty_strided(at::IntArrayRef size, at::IntArrayRef stride,
                     std::optional<at::ScalarType> type, std::optional<at::Layout> /*layout*/,
                     std::optional<at::Device> /*device*/, std::optional<bool> /*pinned*/) {
  return at::detail::empty_strided_generic(size, stride, &allocator,
                                           c10::DispatchKeySet(c10::DispatchKey::PrivateUse1),
                                           type.value_or(at::kFloat));
}

Tensor empty(at::IntArrayRef size, std::optional<at::ScalarType> type,
             std::optional<at::Layout> /*layout*/, std::optional<at::Device> /*device*/,
             std::optional<bool> /*pinned*/, std::optional<at::MemoryFormat> format) {
  return at::detail::empty_generic(size, &allocator,
                                   c10::DispatchKeySet(c10::DispatchKey::PrivateUse1),
                                   type.value_or(at::kFloat), format);
}

Tensor copy_from(const Tensor& source, const Tensor& destination, bool non_blocking) {
  if (!inside_kernel && (destination.is_cpu() || (source.is_cpu() && !non_blocking)))
    ++synchronization_count;
  view_on_cpu(destination).copy_(view_on_cpu(source));
  return destination;
}

// NOLINTBEGIN(bugprone-return-const-ref-from-parameter): the dispatcher requires this signature
const Tensor& resize(const Tensor& tensor, at::IntArrayRef size,
                     std::optional<at::MemoryFormat> /*format*/) {
  if (tensor.sizes() == size) return tensor;
  const Tensor resized = at::empty(size, tensor.options());
  tensor.unsafeGetTensorImpl()->set_storage_keep_dtype(resized.storage());
  tensor.unsafeGetTensorImpl()->set_sizes_and_strides(size, resized.strides(), 0);
  return tensor;
}

// NOLINTEND(bugprone-return-const-ref-from-parameter)

void run_on_cpu(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  const std::string& name = op.schema().name();
  for (const c10::IValue& argument : torch::jit::last(*stack, op.schema().arguments().size())) {
    for (const c10::IValue& value :
         argument.isList() ? argument.toListRef() : c10::ArrayRef(argument)) {
      TORCH_CHECK(!value.isTensor() || !value.toTensor().defined() || !value.toTensor().is_cpu() ||
                      value.toTensor().dim() == 0,
                  name, " was given tensors on two devices");
    }
  }
  if (name == "aten::_local_scalar_dense" || name == "aten::nonzero" || name == "aten::equal" ||
      name == "aten::_linalg_eigh")
    ++synchronization_count;
  // Its schema does not declare that it writes the running statistics.
  if (name == "aten::native_batch_norm") {
    for (c10::IValue& running : std::span(*stack).last(5).first(2))
      running = view_on_cpu(running.toTensor());
  }
  const bool was_inside_kernel = std::exchange(inside_kernel, true);
  at::native::cpu_fallback(op, stack);
  inside_kernel = was_inside_kernel;
}

TORCH_LIBRARY_IMPL(_, PrivateUse1, library) {
  library.fallback(torch::CppFunction::makeFromBoxedFunction<run_on_cpu>());
}

TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) {
  library.impl("empty.memory_format", empty);
  library.impl("empty_strided", empty_strided);
  library.impl("resize_", resize);
  library.impl("_copy_from", copy_from);
  library.impl(
      "_copy_from_and_resize", +[](const Tensor& source, const Tensor& destination) {
        return copy_from(source, destination.resize_(source.sizes()), false);
      });
  library.impl("as_strided", at::native::as_strided_tensorimpl);
  library.impl("unfold", at::native::unfold);
  library.impl("view", at::native::view);
  library.impl("_reshape_alias", at::native::_reshape_alias);
  for (const char* name : {"convolution", "convolution_backward"})
    library.impl(name, torch::CppFunction::makeFromBoxedFunction<run_on_cpu>());
}

TORCH_LIBRARY_IMPL(aten, AutogradPrivateUse1, library) {
  library.impl(
      "_has_compatible_shallow_copy_type", +[](const Tensor&, const Tensor&) { return true; });
  library.impl(
      "_thnn_fused_gru_cell",
      +[](const Tensor& input, const Tensor& hidden, const Tensor& state,
          const std::optional<Tensor>& input_bias, const std::optional<Tensor>& hidden_bias) {
        const auto x = (input + input_bias.value_or(Tensor())).chunk(3, 1),
                   h = (hidden + hidden_bias.value_or(Tensor())).chunk(3, 1);
        const Tensor candidate = (x[2] + (x[0] + h[0]).sigmoid() * h[2]).tanh();
        return std::tuple(candidate + (x[1] + h[1]).sigmoid() * (state - candidate), Tensor());
      });
}

// Autograd counts the devices only once, so this is registered during static initialization.
const c10::impl::DeviceGuardImplRegistrar kGuard(kType, new c10::impl::FakeGuardImpl<kType>);

}  // namespace

c10::Device get_simulated_device() {
  if (!at::isPrivateUse1HooksRegistered()) {
    c10::register_privateuse1_backend("simulated");
    at::RegisterPrivateUse1HooksInterface(new SupervisorHooks);
  }
  return {kType, 0};
}

int64_t get_synchronization_count() { return synchronization_count; }

}  // namespace skelbench
