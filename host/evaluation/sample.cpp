#include "evaluation/sample.hpp"

#include <ATen/ATen.h>

#include "evaluation/probes.hpp"

namespace skelbench {
namespace {

constexpr size_t kMaxSamplePoints = 600, kSampleClipCount = 3;
constexpr int64_t kMaxSampleFeatures = 256;
constexpr int64_t kMaxSampleFrames = 50;

Json convert_to_json(const at::Tensor& quantized_values) {
  if (quantized_values.dim() == 1) {
    const int64_t* values = quantized_values.const_data_ptr<int64_t>();
    return std::vector(values, values + quantized_values.numel());
  }
  Json rows = Json::array();
  for (const at::Tensor& row : quantized_values.unbind()) rows.push_back(convert_to_json(row));
  return rows;
}

at::Tensor quantize(const at::Tensor& values, const at::Tensor& step_size) {
  return (values / step_size.clamp_min(1e-12)).nan_to_num().round().to(at::kLong).contiguous();
}

Json serialize_clip(const StageContext& context, const Model& model, int64_t clip) {
  StageContext joint_context = context;
  joint_context.config.data.stream = Stream::kJoint;
  const at::Tensor input = ClipLoader(joint_context).load_clips({&clip, 1});
  const at::Tensor
      joints = input[0].slice(1, 0, {}, (input.size(2) - 1) / kMaxSampleFrames + 1).transpose(0, 1),
      poses = joints.slice(3, 0, context.dataset.dimensions), step_size = poses.abs().max() / 1000,
      quantized_values = quantize(poses, step_size);
  // An all-zero joint denotes a missing joint, so a present joint that rounds to the origin is
  // offset by one quantization step.
  quantized_values.select(3, 0).masked_fill_(joints.ne(0).any(3) & quantized_values.eq(0).all(3),
                                             1);
  const ClipInfo& info = context.dataset.clips[clip];
  Json result{{"name", info.name},
              {"label", info.label},
              {"poses", convert_to_json(quantized_values)},
              {"zero_is_missing", true}};
  at::Tensor anchor_points;
  if (context.config.data.stream == Stream::kJoint)
    model.compute_features(input, {.points = &anchor_points});
  if (anchor_points.defined())
    result["anchors"] = convert_to_json(quantize(anchor_points[0], step_size));
  return result;
}

/// Projects centred rows to kMaxSampleFeatures columns, which approximately preserves their
/// distances.
at::Tensor project_to_principal_components(const at::Tensor& rows) {
  const auto [values, vectors] = at::linalg_eigh(rows.mm(rows.t()));
  return (vectors * values.relu().sqrt()).slice(1, -kMaxSampleFeatures);
}

}  // namespace

void save_sample(const StageContext& context, const Model& model, const ClipFeatures& test,
                 const ClipFeatures& train, const StageDirectory& directory) {
  const Dataset& dataset = context.dataset;
  Json sample{{"parents", dataset.layout.parents}, {"spine", dataset.layout.spine}};
  std::vector<at::Tensor> rows;
  for (const ClipFeatures* subset : {&test, &train}) {
    if (subset->clips.empty()) continue;
    Indices sampled_rows = Random(Seed(0)).permutation(subset->clips.size());
    sampled_rows.resize(
        std::min(sampled_rows.size(), kMaxSamplePoints / (train.clips.empty() ? 1 : 2)));
    rows.push_back(subset->features.cpu().index_select(0, at::tensor(sampled_rows)));
    for (const int64_t row : sampled_rows) {
      const int64_t clip = subset->clips[row];
      sample["labels"].push_back(dataset.clips[clip].label);
      sample["cameras"].push_back(dataset.clips[clip].view);
      if (subset == &test && sample["clips"].size() < kSampleClipCount)
        sample["clips"].push_back(serialize_clip(context, model, clip));
    }
  }
  at::Tensor features = normalize_rows(at::cat(rows));
  features = features - features.mean(0);
  if (features.size(1) > kMaxSampleFeatures) features = project_to_principal_components(features);
  sample["features"] = convert_to_json(quantize(features, features.abs().max() / 127));
  const std::vector<uint8_t> bytes = Json::to_msgpack(sample);
  write_file_atomically(directory.get_sample_file(), as_byte_view(std::span(bytes)));
}

}  // namespace skelbench
