#pragma once

#include <ATen/core/ivalue.h>

#include <unordered_map>

namespace skelbench::nn {

/// A backend's state from an operator's forward pass to its backward pass.
class Executor : public torch::CustomClassHolder {
 public:
  /// Returns the output. The executor must not store that tensor: autograd makes the tensor own the
  /// executor, which would form a reference cycle.
  virtual at::Tensor forward(at::TensorList inputs) = 0;
  /// Returns each input's gradient. Called at most once, so it may overwrite the activations.
  virtual std::vector<at::Tensor> backward(const at::Tensor& output,
                                           const at::Tensor& output_gradient) = 0;
};

/// Runs `executor` as one autograd node.
at::Tensor execute(const c10::intrusive_ptr<Executor>& executor, at::TensorList inputs);

/// Maps each parameter tensor to its gradient.
class GradientMap {
 public:
  void set(const at::Tensor& parameter, const at::Tensor& gradient) {
    gradients_[parameter.unsafeGetTensorImpl()] = gradient.to(at::kFloat).contiguous();
  }
  const at::Tensor& get(const at::Tensor& parameter) const {
    return gradients_.at(parameter.unsafeGetTensorImpl());
  }
  void merge(GradientMap& other) { gradients_.merge(other.gradients_); }

  /// Returns `x_gradient`, followed by the gradient of each of `parameters`.
  std::vector<at::Tensor> list(const at::Tensor& x_gradient, at::TensorList parameters) const {
    std::vector<at::Tensor> gradients{x_gradient};
    for (const at::Tensor& parameter : parameters) gradients.push_back(get(parameter));
    return gradients;
  }

 private:
  std::unordered_map<const c10::TensorImpl*, at::Tensor> gradients_;
};

}  // namespace skelbench::nn
