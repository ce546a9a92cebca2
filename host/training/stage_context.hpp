#pragma once

#include <memory>

#include "base/execution.hpp"
#include "config/stage_specification.hpp"
#include "loader/component.hpp"

namespace skelbench {

/// Training diverged. This is a result of the settings, not a bug.
class Divergence : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The stage received a stop signal, and can be resumed.
class Interruption : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The settings, data and device that a stage creates its components from.
struct StageContext {
  PipelineConfig config;
  PluginBuilds plugins;
  const Dataset& dataset;
  Seed seed;
  at::Device device = at::kCPU;
  Execution execution;

  /// Returns a copy of this context that uses `other_dataset` and keeps the same clip shape.
  StageContext copy_with_dataset(const Dataset& other_dataset) const;

  /// Returns the shape of the model's input.
  sb_shape get_clip_shape() const;

  /// Creates a component with its state on `state_device`. Throws SettingError for `key` if the
  /// component rejects its setup.
  std::unique_ptr<Component> create_component(const std::string& kind, const std::string& key,
                                              const ComponentConfig& component_config,
                                              const sb_shape& input_shape, at::Device state_device,
                                              std::vector<std::string> names = {}) const;
};

}  // namespace skelbench
