#include "training/stage_context.hpp"

#include "base/error.hpp"
#include "loader/library.hpp"

namespace skelbench {

StageContext StageContext::copy_with_dataset(const Dataset& other_dataset) const {
  StageContext context{config, plugins, other_dataset, seed, device, execution};
  context.config.data.persons = get_clip_shape().persons;
  return context;
}

sb_shape StageContext::get_clip_shape() const {
  return {config.data.persons > 0 ? config.data.persons : dataset.persons, config.data.frames,
          std::ssize(dataset.layout.joints), dataset.channels};
}

std::unique_ptr<Component> StageContext::create_component(
    const std::string& kind, const std::string& key, const ComponentConfig& component_config,
    const sb_shape& input_shape, at::Device state_device, std::vector<std::string> names) const {
  const PluginBuild& plugin = plugins.at(kind + "." + component_config.name);
  try {
    auto component = std::make_unique<Component>(
        load_plugin(plugin), component_config.options,
        ComponentSetup{dataset, get_clip_shape(), input_shape, static_cast<int>(config.train.views),
                       std::move(names), config.data.align},
        seed["initial"][key]);
    for (const StateTensor& state : component->state())
      state.value.set_data(state.value.detach().to(state_device));
    return component;
  } catch (const std::exception& error) {
    throw SettingError(key, "{}", get_error_message(error));
  }
}

}  // namespace skelbench
