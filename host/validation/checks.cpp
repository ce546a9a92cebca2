#include "validation/checks.hpp"

#include <ATen/ATen.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include "base/error.hpp"
#include "loader/library.hpp"
#include "registry/stable_operations.hpp"
#include "validation/component_harness.hpp"

namespace skelbench {
namespace {

constexpr std::array kInputShapes{InputShape{"ntu", 3, 2, 32}, InputShape{"nw_ucla", 3, 1, 25},
                                  InputShape{"coco", 2, 3, 21}, InputShape{"mediapipe", 3, 1, 40}};

/// Creates a harness from a seed and a clip count.
using HarnessFactory = std::function<ComponentHarness(uint64_t seed, int64_t clip_count)>;

template <class... Arguments>
void require(bool condition, fmt::format_string<Arguments...> message, Arguments&&... arguments) {
  if (!condition) throw InputError(message, std::forward<Arguments>(arguments)...);
}

bool is_finite(const at::Tensor& tensor) { return tensor.isfinite().all().item<bool>(); }

void require_equal(const TensorMap& before, const TensorMap& after, const char* message) {
  for (const auto& [name, tensor] : before)
    require(tensor.equal(after.at(name)), "{} {}", name, message);
}

/// Runs two steps of sign gradient descent, so that the state differs from its initial values.
void run_training_steps(const ComponentHarness& harness) {
  for (const uint64_t seed : {1, 2}) {
    const at::Tensor output = harness.run(/*training=*/true, seed);
    if (output.requires_grad()) ComponentHarness::project_to_scalar(output).backward();
    for (const StateTensor& state : harness.component().state()) {
      if (state.value.grad().defined())
        state.value.detach().sub_(std::exchange(state.value.mutable_grad(), {}).sign(), 1e-3);
    }
  }
}

void check_shapes(const HarnessFactory& make_harness) {
  require(is_finite(make_harness(0, 4).run(/*training=*/true)),
          "its output in training is not finite");
  const ComponentHarness single_clip = make_harness(0, 1);
  if (!single_clip.component().needs(SB_NEEDS_VIEWS))
    require(is_finite(single_clip.run(/*training=*/false)),
            "its output for one clip is not finite");
}

void check_determinism(const HarnessFactory& make_harness) {
  const ComponentHarness first = make_harness(0, 4), second = make_harness(0, 4);
  require_equal(first.copy_state(), second.copy_state(),
                "is initialized differently from the same seed; use the host's random generator");
  for (uint64_t seed = 0; seed < 3; ++seed) {
    require(first.run(/*training=*/true, seed).equal(second.run(/*training=*/true, seed)),
            "the same seed gave a different output; use the host's random generator");
  }
}

void check_inputs_unmodified(const HarnessFactory& make_harness) {
  ComponentHarness harness = make_harness(0, 4);
  harness.after_run = [&](const TensorMap& passed_inputs) {
    require_equal(harness.inputs, passed_inputs, "was modified in place; modify a copy instead");
  };
  for (const uint64_t seed : {0, 1, 2, 3}) harness.run(/*training=*/seed > 0, seed);
}

/// Compares the gradient with a central difference along the direction sign(gradient).
void check_gradient_numerically(const ComponentHarness& harness, const std::string& name,
                                const at::Tensor& tensor) {
  constexpr double kStep = 2e-3;
  const at::Tensor value = tensor.detach(), original = value.clone(),
                   direction = at::where(tensor.grad() < 0, -1, 1);
  const auto evaluate_at = [&](double offset) {
    value.copy_(original + offset * direction);
    const double result =
        ComponentHarness::project_to_scalar(harness.run(/*training=*/true)).item<double>();
    value.copy_(original);
    return result;
  };
  const double numerical = (evaluate_at(kStep) - evaluate_at(-kStep)) / (2 * kStep),
               analytical = tensor.grad().abs().sum().item<double>();
  require(std::abs(numerical - analytical) <= 0.1 * analytical + 0.05,
          "the gradient of {} is wrong: the directional derivative is {:.3g} from backward, but "
          "{:.3g} from finite differences",
          name, analytical, numerical);
}

void check_gradients(const HarnessFactory& make_harness) {
  const ComponentHarness harness = make_harness(0, 4);
  const at::Tensor output = harness.run(/*training=*/true);
  if (output.requires_grad()) ComponentHarness::project_to_scalar(output).backward();
  TensorMap checked_tensors;
  bool has_differentiable_input = false;
  for (const auto& [name, tensor] : harness.inputs) {
    has_differentiable_input |= tensor.requires_grad();
    if (tensor.grad().defined()) checked_tensors[name] = tensor;
  }
  require(!has_differentiable_input || !checked_tensors.empty(),
          "no gradient reaches its input, so the preceding components would not be trained");
  for (const StateTensor& state : harness.component().state()) {
    if (state.trainable) checked_tensors[state.name] = state.value;
  }
  for (const auto& [name, tensor] : checked_tensors) {
    require(tensor.grad().defined(), "{} gets no gradient; use it, or make it a buffer", name);
    require(is_finite(tensor.grad()), "the gradient of {} is not finite", name);
    if (HostApiUsage::active->uses_custom_function)
      check_gradient_numerically(harness, name, tensor);
  }
}

void check_evaluation(const HarnessFactory& make_harness) {
  const ComponentHarness harness = make_harness(0, 4);
  run_training_steps(harness);
  const TensorMap before = harness.copy_state();
  const at::Tensor output = harness.run(/*training=*/false);
  require_equal(before, harness.copy_state(), "changed outside training");
  require(output.equal(harness.run(/*training=*/false)),
          "a second call gave a different output, so unregistered state has changed");
}

void check_state_round_trip(const HarnessFactory& make_harness) {
  const ComponentHarness trained = make_harness(0, 4), loaded = make_harness(1, 4);
  run_training_steps(trained);
  const fs::path file = get_cache_directory() / fmt::format("checked-{}.safetensors", ::getpid());
  save_safetensors(file, trained.copy_state());
  const TensorMap saved = load_safetensors(file);
  fs::remove(file);
  load_state(loaded.component().state(), saved);
  for (const bool training : {false, true}) {
    require(trained.run(training).equal(loaded.run(training)),
            "its output differs once its state is loaded into a new instance; register all of its "
            "state");
  }
}

void check_absent_persons(const HarnessFactory& make_harness) {
  const ComponentHarness harness = make_harness(0, 4);
  const auto is_present = [](const at::Tensor& clip) { return (clip != 0).flatten(2).any(2); };
  const at::Tensor before = is_present(harness.inputs.at("clip"));
  for (uint64_t seed = 0; seed < 16; ++seed) {
    const at::Tensor after = is_present(harness.run(/*training=*/true, seed));
    require(!(after.any(1) & ~before.any(1)).any().item<bool>(),
            "an absent person is no longer all zeros");
  }
}

void check_operations(const HarnessFactory& make_harness) {
  const ComponentHarness harness = make_harness(0, 4);
  HostApiUsage& usage = *HostApiUsage::active;
  usage.uses_host_memory = false;
  harness.run(/*training=*/true);
  require(!harness.component().is_replayable() || harness.inputs.empty() ||
              !(usage.uses_host_memory || usage.uses_custom_function),
          "it declares SB_REPLAYABLE, but uses host memory during a step");
  harness.run(/*training=*/false);
  std::erase_if(usage.operations, is_stable_operation);
  require(usage.operations.empty(),
          "future host versions may not support {}; `skelbench plugins show operations` lists the "
          "stable operations",
          fmt::join(usage.operations, ", "));
}

}  // namespace

Json run_plugin_check(const Json& request) {
  static const std::map<std::string, void (*)(const HarnessFactory&)> checks{
      {"shapes", check_shapes},
      {"repeats", check_determinism},
      {"inputs", check_inputs_unmodified},
      {"gradients", check_gradients},
      {"evaluation", check_evaluation},
      {"saving", check_state_round_trip},
      {"absent bodies", check_absent_persons},
      {"operations", check_operations}};
  const sb_component abi = load_plugin({.file = request.at("file")});
  const std::string name = request.at("check");
  static HostApiUsage usage;
  HostApiUsage::active = &usage;

  // The "shapes" check runs on every input shape that the component accepts; other checks run on
  // the first accepted shape.
  std::vector<std::string> passed_layouts, rejections;
  for (const InputShape& input_shape : kInputShapes) {
    const HarnessFactory make_harness = [&](uint64_t seed, int64_t clip_count) {
      return ComponentHarness(abi, request.at("options"), input_shape, seed, clip_count);
    };
    try {
      make_harness(0, 4);
    } catch (const std::exception& error) {
      rejections.push_back(
          fmt::format("rejects {} ({})", input_shape.layout, get_error_message(error)));
      continue;
    }
    try {
      checks.at(name)(make_harness);
    } catch (const std::exception& error) {
      throw InputError("on {}: {}", input_shape.layout, get_error_message(error));
    }
    passed_layouts.emplace_back(input_shape.layout);
    if (name != "shapes") return {{"note", ""}};
  }
  require(!passed_layouts.empty(), "it {}; choose options with --set",
          rejections.empty() ? "" : rejections[0]);
  rejections.insert(rejections.begin(), fmt::format("on {}", fmt::join(passed_layouts, ", ")));
  return {{"note", fmt::to_string(fmt::join(rejections, "; "))}};
}

}  // namespace skelbench
