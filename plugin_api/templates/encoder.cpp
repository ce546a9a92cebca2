#include <skelbench/plugin.hpp>

using namespace skelbench;

class MyEncoder : public Encoder {
 public:
  static constexpr const char* summary = "One graph convolution with a learned graph";

  static void describe(Options& options) {
    options.integer("width", 32, "Number of output channels").within(1, 4096);
  }

  explicit MyEncoder(const Setup& setup) {
    Shape shape = setup.input();
    const int64_t width = setup.integer("width");
    graph_ = setup.parameter("graph",
                             op("normal_", Tensor::zeros({shape.joints, shape.joints}), 0, 0.2));
    weight_ = setup.parameter("weight", op("normal_", Tensor::zeros({width, shape.channels})));
    shape.channels = width;
    setup.set_output(shape);
  }

  /// The batch and the feature map are both [clips, persons, frames, joints, channels].
  Tensor forward(Tensor batch) const {
    return op("relu", op("linear", op("matmul", graph_, batch), weight_));
  }

 private:
  Tensor graph_, weight_;
};

SKELBENCH_PLUGIN(MyEncoder, "my_encoder")
