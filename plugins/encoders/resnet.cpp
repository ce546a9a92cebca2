#include <cmath>

#include "nn/modules/block_encoder.hpp"
#include "nn/ops/swap_frames_and_joints.hpp"

using namespace skelbench;
using namespace skelbench::nn;

namespace {

/// A ResNet bottleneck block. The image's height is stored in the Value's frame dimension, and its
/// width in the joint dimension.
struct Bottleneck : torch::nn::Module {
  Bottleneck(int64_t in, int64_t width, int64_t kernel_size, int64_t stride)
      : height_convolution(*this, {"conv1", "bn1"}, in, width, {kernel_size}, /*with_bias=*/false),
        width_convolution(*this, {"conv2", "bn2"}, width, width, {3, stride}, /*with_bias=*/false),
        expansion(*this, {"conv3", "bn3"}, width, 4 * width, {}, /*with_bias=*/false) {
    if (stride > 1)
      shortcut = {
          *this, {"downsample.0", "downsample.1"}, in, 4 * width, {1, stride}, /*with_bias=*/false};
    for_each_module<Convolution>(*this, &Convolution::init_fan_out);
    expansion.norm->weight.detach().zero_();
  }

  Value operator()(const Value& x) const {
    const auto transpose = swap_frames_and_joints;
    const AddInput y =
        expansion(transpose(relu(width_convolution(transpose(relu(height_convolution(x)))))));
    return relu(y, shortcut.norm ? batch_norm(transpose((*shortcut.convolution)(transpose(x))),
                                              {shortcut.norm})
                                 : x);
  }

  ConvolutionBatchNorm height_convolution, width_convolution, expansion, shortcut;
};

}  // namespace

/// The small ResNet released with SAP. It treats a clip as an image whose channels are the joints,
/// so the output has one joint.
class ResNet : public BlockEncoder {
 public:
  static constexpr const char* summary = "SAP's ResNet, which reads a clip as an image";
  static constexpr int64_t kImageWidth = 56, kStemSize = 7;

  static void describe(Options& options) { BlockEncoder::describe(options, 32); }

  explicit ResNet(const Setup& setup)
      : BlockEncoder(setup, InputNorm::kPerPerson),
        embed_(*this, {"conv1", "bn1"}, setup.input().channels, kImageWidth) {
    Shape shape = setup.input();
    int64_t width = setup.integer("width");
    stem_ = add_parameter(*this, "res.conv1.weight",
                          at::randn({width, shape.joints, kStemSize, kStemSize}) *
                              std::sqrt(2.0 / width) / kStemSize);
    stem_norm_ = add_module<BatchNorm>(*this, "res.bn1", width);
    shape.channels = width;
    for (const auto& [stage, depth] : {std::pair(2, 4), {3, 6}, {4, 3}}) {
      for (int block = 0; block < depth; ++block) {
        add_block<Bottleneck>("res.layer" + std::to_string(stage) + "." + std::to_string(block),
                              shape.channels, width, stage == 2 ? 1 : 3, block == 0 ? 2 : 1);
        shape.channels = 4 * width;
      }
      width *= 2;
    }
    shape.joints = 1;
    setup.set_output(shape);
    setup.ignore_tensors("res.fc.*");
  }

  Tensor forward(const Tensor& batch) const override {
    const Tensor image = relu(embed_(Value(normalize_input(batch)))).tensor.transpose(1, 2);
    const Tensor stem =
        at::conv2d(image.contiguous(at::MemoryFormat::ChannelsLast), stem_, {}, 1, kStemSize / 2);
    return run_blocks(stem_norm_->forward(stem.permute({0, 2, 3, 1})).relu(), batch)
        .mean(3, /*keepdim=*/true);
  }

 private:
  ConvolutionBatchNorm embed_;
  Tensor stem_;
  std::shared_ptr<BatchNorm> stem_norm_;
};

SKELBENCH_TORCH_PLUGIN(ResNet, "resnet")
