#include <ATen/core/dispatch/Dispatcher.h>

#include <regex>

#include "base/text.hpp"
#include "fixture.hpp"
#include "registry/stable_operations.hpp"

namespace skelbench {
namespace {

using Portable = Components;

TEST_F(Portable, CEncoderMatchesTheEquivalentTorchEncoder) {
  registry = create_registry({get_test_plugin_path()});
  const sb_shape shape{2, 12, 25, 3};
  const auto portable = create("encoder", "portable_encoder", {{"width", 16}}, shape),
             reference = create("encoder", "torch_encoder", {{"width", 16}}, shape);
  const TensorMap reference_state = get_tensors(reference->state());
  load_state(portable->state(), reference_state);

  const at::Tensor portable_input = at::randn({3, 2, 12, 25, 3}).requires_grad_(),
                   reference_input = portable_input.detach().clone().requires_grad_(),
                   output_gradient = at::randn({3, 2, 12, 25, 16});
  const at::Tensor output = portable->forward(portable_input, kTraining),
                   expected = reference->forward(reference_input, kTraining);
  (output * output_gradient).sum().backward();
  (expected * output_gradient).sum().backward();
  EXPECT_LT(relative_error(output, expected), 1e-6);
  EXPECT_LT(relative_error(portable_input.grad(), reference_input.grad()), 1e-6);
  ASSERT_EQ(portable->state().size(), 24);
  for (const auto& [name, value, trainable, decay] : portable->state()) {
    EXPECT_LT(trainable ? relative_error(value.grad(), reference_state.at(name).grad())
                        : relative_error(value, reference_state.at(name)),
              1e-6)
        << name;
  }
  EXPECT_LT(relative_error(portable->forward(portable_input, {}),
                           reference->forward(reference_input, {})),
            1e-6);
}

TEST_F(Portable, StableOperationsHaveTheDocumentedArgumentNames) {
  for (const OperationGroup& group : get_stable_operations()) {
    for (const std::string_view signature : group.signatures) {
      const Strings name_and_arguments = split(
          std::regex_replace(std::string(signature), std::regex(R"(=(\[.*?\]|[^,)]*)|[ )])"), ""),
          '(');
      const Strings name = split(name_and_arguments[0] + ".", '.'),
                    documented = split(name_and_arguments[1], ',');
      const auto operation = c10::Dispatcher::singleton().findSchemaOrThrow(
          ("aten::" + name[0]).c_str(), name[1].c_str());
      Strings actual;
      for (const c10::Argument& argument : operation.schema().arguments())
        actual.push_back(argument.name());
      actual.resize(documented.size());
      EXPECT_EQ(documented, actual) << signature;
    }
  }
}

}  // namespace
}  // namespace skelbench
