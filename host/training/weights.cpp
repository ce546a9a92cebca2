#include "training/weights.hpp"

#include <fmt/ranges.h>
#include <fnmatch.h>

#include "base/error.hpp"
#include "lineage/safetensors_header.hpp"
#include "training/checkpoint.hpp"

namespace skelbench {
namespace {

constexpr size_t kMaxListedMismatches = 20;

/// Returns the shape of `tensor` without axes of length 1, so that the weights of a 1x1 convolution
/// and of a linear layer compare equal.
std::vector<int64_t> get_squeezed_shape(const at::Tensor& tensor) {
  std::vector<int64_t> sizes = tensor.sizes().vec();
  std::erase(sizes, 1);
  return sizes;
}

std::string remove_component_prefix(const std::string& name) {
  return name.substr(name.find('.') + 1);
}

}  // namespace

PretrainedWeights::PretrainedWeights(fs::path file, const Model& model) : file_(std::move(file)) {
  const TensorMap checkpoint = load_checkpoint(file_);
  if (std::ranges::all_of(checkpoint,
                          [](const auto& entry) { return is_model_tensor_name(entry.first); })) {
    tensors_ = checkpoint;
    return;
  }
  ExternalNames external_names = model.get_external_names();
  external_names.renamed_prefixes.emplace(external_names.renamed_prefixes.begin(), "module.", "");
  external_names.ignored_patterns.emplace_back("*num_batches_tracked");
  const TensorMap model_tensors = get_tensors(model.get_state());
  for (const auto& [external_name, tensor] : checkpoint) {
    std::string name = external_name;
    for (const auto& [external_prefix, model_prefix] : external_names.renamed_prefixes) {
      if (name.starts_with(external_prefix)) name.replace(0, external_prefix.size(), model_prefix);
    }
    const auto matches_name = [&](const std::string& pattern) {
      return ::fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
    };
    const char* prefix = model_tensors.contains("view_selector." + name) ? "view_selector."
                         : !model_tensors.contains("encoder." + name) && name.starts_with("fc.")
                             ? "objective."
                             : "encoder.";
    if (model_tensors.contains(prefix + name) ||
        std::ranges::none_of(external_names.ignored_patterns, matches_name))
      tensors_[prefix + name] = tensor;
  }
}

int64_t PretrainedWeights::get_class_count() const {
  const auto weight = tensors_.find("objective.fc.weight");
  return weight != tensors_.end() && weight->second.dim() > 0 ? weight->second.size(0) : 0;
}

std::vector<std::string> PretrainedWeights::find_mismatches(const Model& model,
                                                            const std::string& prefix) const {
  const TensorMap model_tensors = get_tensors(model.get_state());
  std::vector<std::string> mismatches, missing;
  for (const auto& [name, tensor] : model_tensors) {
    if (!name.starts_with(prefix)) continue;
    const auto entry = tensors_.find(name);
    if (entry == tensors_.end()) {
      missing.push_back(remove_component_prefix(name) + " is missing");
    } else if (get_squeezed_shape(entry->second) != get_squeezed_shape(tensor)) {
      mismatches.push_back(
          fmt::format("{} is [{}], but the model's is [{}]", remove_component_prefix(name),
                      fmt::join(entry->second.sizes(), ", "), fmt::join(tensor.sizes(), ", ")));
    }
  }
  mismatches.insert(mismatches.end(), missing.begin(), missing.end());
  for (const auto& [name, tensor] : tensors_) {
    if (name.starts_with(prefix) && !model_tensors.contains(name))
      mismatches.push_back(remove_component_prefix(name) + " is not in the model");
  }
  return mismatches;
}

std::string PretrainedWeights::load_into(const Model& model, bool needs_classifier) const {
  std::vector<std::string> mismatches, loaded_prefixes{"view_selector.", "encoder."};
  if (needs_classifier) loaded_prefixes.emplace_back("objective.");
  for (const std::string& prefix : loaded_prefixes)
    std::ranges::copy(find_mismatches(model, prefix), std::back_inserter(mismatches));
  if (!mismatches.empty()) {
    const size_t count = mismatches.size();
    mismatches.resize(std::min(count, kMaxListedMismatches));
    if (count > mismatches.size())
      mismatches.push_back(fmt::format("and {} more", count - mismatches.size()));
    throw SettingError("model.weights",
                       "{} does not fit the model; check its encoder, view selector, layout and "
                       "data.persons:\n  {}",
                       file_.string(), fmt::join(mismatches, "\n  "));
  }
  const bool objective_matches = find_mismatches(model, "objective.").empty();
  for (const char* prefix : {"objective.", "partitions.", "combiner."}) {
    if (objective_matches && find_mismatches(model, prefix).empty())
      loaded_prefixes.emplace_back(prefix);
  }
  for (const StateTensor& state : model.get_state()) {
    if (std::ranges::any_of(loaded_prefixes, [&](const std::string& prefix) {
          return state.name.starts_with(prefix);
        }))
      state.value.detach().copy_(tensors_.at(state.name).reshape(state.value.sizes()));
  }
  model.update_ema_model(0);
  if (objective_matches) return "";
  return fmt::format("{} has no head compatible with {}, so the head is reinitialised.",
                     file_.string(), model.get_objective().name());
}

}  // namespace skelbench
