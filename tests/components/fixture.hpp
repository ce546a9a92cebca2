#pragma once

#include <ATen/ATen.h>

#include "experiment/grid.hpp"
#include "experiment/resolve.hpp"
#include "loader/library.hpp"
#include "support/workspace.hpp"
#include "training/device.hpp"
#include "training/model.hpp"

/// Sets the fixture's `device` to the GPU, or skips the test if there is none.
#define REQUIRE_GPU()                                                    \
  if (count_gpus() == 0) GTEST_SKIP() << "needs a GPU and a CUDA build"; \
  device = prepare_device({.device = "cuda", .deterministic = true})

namespace skelbench {

/// Creates built-in components from their plugins, as a worker does.
class Components : public Workspace {
 protected:
  Components() { at::manual_seed(0); }

  /// Creates a component whose options are its defaults, updated with `overrides`.
  std::unique_ptr<Component> create(const std::string& kind, const std::string& name,
                                    const Json& overrides, const sb_shape& input, int views = 2,
                                    Strings names = {}) const {
    const Declaration& declaration = registry.find(kind, name);
    Json options = declaration.get_defaults();
    for (const auto& [key, value] : overrides.items()) options.at(key) = value;
    return std::make_unique<Component>(
        load_plugin({.file = declaration.build.file}), options,
        skelbench::ComponentSetup{data, input, input, views, std::move(names)}, Seed(1));
  }

  /// Builds a supervised two-person model. `model_yaml` is the experiment's `model` section. The
  /// result is valid until the next call.
  const Model& assemble(const std::string& model_yaml, int frames, int classes) {
    write_file("model.yaml",
               fmt::format("{{name: m, data: {{frames: {}, persons: 2}}, model: {{{}}}, train: "
                           "{{objective: supervised, views: 2, partitions: []}}}}",
                           frames, model_yaml));
    const Json settings = load_grid("model.yaml", {}, registry).cells[0].settings;
    data.classes.resize(classes);
    assembled.reset();
    context = std::make_unique<StageContext>(settings, get_plugin_builds(settings, registry), data,
                                             Seed(), device);
    return *(assembled = std::make_unique<Model>(*context));
  }

  /// The device of the model that assemble() builds.
  at::Device device = at::kCPU;
  PluginRegistry registry = create_registry({});
  Dataset data{{load_layout("ntu"), 3, 3, Strings(60)}};
  std::unique_ptr<StageContext> context;
  std::unique_ptr<Model> assembled;
};

/// Returns ‖actual - expected‖ / ‖expected‖, computed in float64.
inline double relative_error(const at::Tensor& actual, const at::Tensor& expected) {
  const at::Tensor reference = expected.to(at::kCPU, at::kDouble);
  return ((actual.to(at::kCPU, at::kDouble) - reference).norm() / reference.norm().clamp_min(1e-30))
      .item<double>();
}

inline const ForwardContext kTraining{.training = true};

}  // namespace skelbench
