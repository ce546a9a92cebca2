#include "training/fingerprint.hpp"

#include <ATen/ATen.h>

#include "base/error.hpp"
#include "base/random.hpp"
#include "lineage/safetensors_header.hpp"
#include "registry/plugin_build.hpp"

namespace skelbench {
namespace {

constexpr const char* kFingerprintKey = "skelbench.behaviour";
constexpr int64_t kMaxFingerprintFeatures = 256;
/// The maximum relative error of the features. It allows for fp32 rounding, which depends on the
/// kernels and the device.
constexpr double kFingerprintTolerance = 1e-2;

/// Returns the hashes of the backbone's built-in plugins, by their keys in StageContext::plugins.
Json get_builtin_hashes(const StageContext& context) {
  Json hashes = Json::object();
  const ModelConfig& model = context.config.model;
  for (const std::string& key :
       {"view_selector." + model.view_selector.name, "encoder." + model.encoder.name}) {
    const PluginBuild& build = context.plugins.at(key);
    if (is_builtin_plugin(build.file)) hashes[key] = build.hash;
  }
  return hashes;
}

/// Returns at most kMaxFingerprintFeatures evenly spaced features of a fixed random clip, computed
/// in fp32.
at::Tensor compute_reference_features(const StageContext& context, const Model& model) {
  const auto [persons, frames, joints, channels] = context.get_clip_shape();
  const at::Tensor clip = at::empty({1, persons, frames, joints, channels});
  Random random(Seed(0));
  for (float& value : std::span(clip.data_ptr<float>(), clip.numel()))
    value = static_cast<float>(random.uniform(-0.5, 0.5));
  const at::NoGradGuard no_grad;
  const at::Tensor features = model.compute_fp32_features(clip)[0];
  return features.slice(0, 0, {}, (features.numel() - 1) / kMaxFingerprintFeatures + 1)
      .to(at::kCPU, at::kDouble)
      .nan_to_num(0, 0, 0)
      .contiguous();
}

}  // namespace

Json record_fingerprint(const StageContext& context, const Model& model) {
  const at::Tensor features = compute_reference_features(context, model);
  const std::span values(features.const_data_ptr<double>(), features.numel());
  return {
      {kFingerprintKey, serialize_json({{"plugins", get_builtin_hashes(context)},
                                        {"features", std::vector(values.begin(), values.end())}})}};
}

void verify_fingerprint(const StageContext& context, const Model& model,
                        const fs::path& weights_file) {
  if (!is_safetensors(MappedFile(weights_file).bytes())) return;
  const Json metadata = read_metadata(weights_file);
  if (!metadata.contains(kFingerprintKey)) return;
  const Json recorded = Json::parse(metadata[kFingerprintKey].get<std::string>());
  if (recorded.at("plugins") == get_builtin_hashes(context)) return;
  const at::Tensor expected =
                       at::tensor(recorded.at("features").get<std::vector<double>>(), at::kDouble),
                   actual = compute_reference_features(context, model);
  if (actual.sizes() == expected.sizes() &&
      (actual - expected).norm().item<double>() <=
          kFingerprintTolerance * expected.norm().item<double>())
    return;
  throw InputError(
      "{}: the built-in {} or {} has been rebuilt, and computes different features from these "
      "weights "
      "than the build that trained them; use that build, or run the experiment again",
      weights_file.string(), context.config.model.view_selector.name,
      context.config.model.encoder.name);
}

}  // namespace skelbench
