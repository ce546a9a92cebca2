#pragma once

#include "training/model.hpp"

namespace skelbench {

struct ClipFeatures {
  Indices clips;
  /// [clips, channels]
  at::Tensor features;
};

/// Returns the features of `clips`, without augmentation: [clips, channels]. Calls
/// `report_progress` with the size of each finished batch. Throws Divergence if a feature is not
/// finite.
at::Tensor extract_features(
    const Model& model, const ClipLoader& loader, const Indices& clips,
    const std::function<void(size_t)>& report_progress = [](size_t) {});

}  // namespace skelbench
