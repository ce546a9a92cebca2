#include <skelbench/plugin.hpp>

using namespace skelbench;

class MyPartitioner : public Partitioner {
 public:
  static constexpr const char* summary = "Assigns frames to parts round-robin";

  static void describe(Options& options) {
    options.integer("parts", 2, "Number of parts").within(1, 1000);
  }

  explicit MyPartitioner(const Setup& setup)
      : map_shape_(setup.input()), parts_(setup.integer("parts")) {
    if (parts_ > map_shape_.frames)
      throw std::invalid_argument("parts exceeds the feature map's frame count");
  }

  /// Returns pooling weights [parts, frames, joints] over the encoder's feature map.
  Tensor weights() const {
    const Tensor result = Tensor::zeros({parts_, map_shape_.frames, map_shape_.joints});
    for (int64_t frame = 0; frame < map_shape_.frames; ++frame) {
      const int64_t row = frame % parts_ * map_shape_.frames + frame;
      std::ranges::fill(result.values().subspan(row * map_shape_.joints, map_shape_.joints), 1);
    }
    return result;
  }

 private:
  Shape map_shape_;
  int64_t parts_;
};

SKELBENCH_PLUGIN(MyPartitioner, "my_partitioner")
