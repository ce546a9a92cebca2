#include "evaluation/features.hpp"

#include <ATen/ATen.h>

namespace skelbench {

constexpr size_t kClipsPerBatch = 32;

at::Tensor extract_features(const Model& model, const ClipLoader& loader, const Indices& clips,
                            const std::function<void(size_t)>& report_progress) {
  const at::NoGradGuard no_grad;
  std::vector<at::Tensor> batch_features;
  for (size_t first = 0; first < clips.size(); first += kClipsPerBatch) {
    const auto batch =
        std::span(clips).subspan(first, std::min(kClipsPerBatch, clips.size() - first));
    batch_features.push_back(model.compute_features(loader.load_clips(batch)));
    report_progress(batch.size());
  }
  at::Tensor features = at::cat(batch_features);
  if (!features.isfinite().all().item<bool>())
    throw Divergence("the encoder's features are not finite");
  return features;
}

}  // namespace skelbench
