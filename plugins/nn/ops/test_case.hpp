// The test cases at the end of each operator's header. tests/components/operator_test.cpp runs each
// on every backend, with several seeds and kinds of input, against the float64 reference.
#pragma once

#include <cmath>

#include "nn/modules/batch_norm.hpp"
#include "nn/ops/subgraph.hpp"

namespace skelbench::nn::test {

/// Gives a case its parameters. The first run creates them; later runs get the same values, in the
/// type and on the device of the backend under test.
struct Context : torch::nn::Module {
  at::Tensor get_parameter(const std::string& name, at::IntArrayRef shape) {
    if (!is_first_run) return named_parameters(/*recurse=*/false)[name];
    const auto fan_in = static_cast<double>(c10::multiply_integers(shape.slice(1)));
    return register_parameter(name, at::randn(shape, at::kDouble) / std::sqrt(fan_in));
  }

  template <class Layer, class... Arguments>
  std::shared_ptr<Layer> get_module(const std::string& name, const Arguments&... arguments) {
    if (!is_first_run) return std::static_pointer_cast<Layer>(named_children()[name]);
    const auto layer = register_module(name, std::make_shared<Layer>(arguments...));
    // Parameters that start as zeros or ones would hide a wrong index.
    for (const at::Tensor& parameter : layer->parameters())
      parameter.detach().add_(at::rand_like(parameter) - 0.5, parameter.dim() == 1 ? 0.6 : 0.2);
    layer->to(at::kDouble);
    return layer;
  }

  BackendOptions options;
  /// The input viewed as [clips, 1, ...], in which SequenceGroups finds the all-zero clips to
  /// deduplicate.
  at::Tensor batch;
  bool is_first_run = true;
};

/// One operator test case. Each ReLU in it must follow a bias or a batch norm, because the test
/// adjusts that bias to move the ReLU's inputs away from zero.
struct Case {
  using TensorFunction = std::function<at::Tensor(Context&, const at::Tensor&)>;
  using ValueFunction = std::function<Value(Context&, const Value&)>;

  Case(std::string name, ValueShape input_shape, TensorFunction function)
      : name(std::move(name)), input_shape(input_shape), run(std::move(function)) {}

  Case(std::string name, ValueShape input_shape, const ValueFunction& function)
      : Case(std::move(name), input_shape, [function](Context& context, const at::Tensor& x) {
          return dispatch(ops::Subgraph{std::bind_front(function, std::ref(context)), context.batch,
                                        context.is_training()},
                          x, context.options);
        }) {}

  std::string name;
  ValueShape input_shape;
  TensorFunction run;
};

inline std::vector<Case>& get_cases() {
  static std::vector<Case> cases;
  return cases;
}

/// Appends `cases` to get_cases() during static initialization.
struct CaseTable {
  CaseTable(std::initializer_list<Case> cases) { get_cases().append_range(cases); }
};

}  // namespace skelbench::nn::test
