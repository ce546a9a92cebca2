#pragma once

#include "evaluation/features.hpp"
#include "store/directories.hpp"

namespace skelbench {

/// Saves the sample of features and clips that a report plots, so that the report needs neither the
/// data nor the plugins:
///
///   features, labels, cameras   of a few hundred clips; the features are normalized and quantized
///   parents, spine              of the layout
///   clips                       a few test clips: name, label, poses [frames, persons, joints,
///                               dimensions] and the view selector's anchors [persons, points, ...]
///   clips[].zero_is_missing     true: only a missing joint is all zeros. If the key is absent, a
///                               centred joint can be all zeros too
void save_sample(const StageContext& context, const Model& model, const ClipFeatures& test,
                 const ClipFeatures& train, const StageDirectory& directory);

}  // namespace skelbench
