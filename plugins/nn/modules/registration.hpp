// Registration under dotted paths such as "gcn1.down.0", with empty intermediate modules, so that
// tensors have the names that they have in the authors' checkpoints.
#pragma once

#include <torch/nn/module.h>

namespace skelbench::nn {

/// Returns the module that owns the last component of `path`, and reduces `path` to that component.
inline torch::nn::Module& resolve_owner(torch::nn::Module& parent, std::string_view& path) {
  const size_t dot = path.find('.');
  if (dot == std::string_view::npos) return parent;
  const std::string name(path.substr(0, dot));
  path.remove_prefix(dot + 1);
  const auto children = parent.named_children();
  if (const auto* child = children.find(name)) return resolve_owner(**child, path);
  return resolve_owner(*parent.register_module(name, std::make_shared<torch::nn::Module>()), path);
}

/// Registers a new Module(arguments...) at `path` under `parent`, and returns it.
template <class Module, class... Arguments>
std::shared_ptr<Module> add_module(torch::nn::Module& parent, std::string_view path,
                                   Arguments&&... arguments) {
  torch::nn::Module& owner = resolve_owner(parent, path);
  return owner.register_module(std::string(path),
                               std::make_shared<Module>(std::forward<Arguments>(arguments)...));
}

inline at::Tensor add_parameter(torch::nn::Module& parent, std::string_view path,
                                at::Tensor initial) {
  torch::nn::Module& owner = resolve_owner(parent, path);
  return owner.register_parameter(std::string(path), std::move(initial));
}

}  // namespace skelbench::nn
