#include <skelbench/plugin.hpp>

using namespace skelbench;

/// Pools each body part separately, over all frames (ST-Graph CRL, fig. 4).
class Spatial : public Partitioner {
 public:
  static constexpr const char* summary =
      "Splits the feature map into the layout's body parts: trunk, arms and legs";
  static constexpr uint64_t promises = SB_REPLAYABLE;

  explicit Spatial(const Setup& setup)
      : map_shape_(setup.input()),
        part_count_(setup.layout().part_count),
        joint_parts_(setup.layout().parts, setup.layout().parts + setup.layout().joints) {
    if (part_count_ == 0) throw std::invalid_argument("the layout names no body parts");
    if (map_shape_.joints != setup.layout().joints) {
      throw std::invalid_argument("the encoder's output has no joints to group into body parts");
    }
  }

  Tensor weights() const {
    const Tensor result = Tensor::zeros({part_count_, map_shape_.frames, map_shape_.joints});
    const std::span<float> values = result.values();
    for (int64_t frame = 0; frame < map_shape_.frames; ++frame) {
      for (int64_t joint = 0; joint < map_shape_.joints; ++joint) {
        values[(joint_parts_[joint] * map_shape_.frames + frame) * map_shape_.joints + joint] = 1;
      }
    }
    return result;
  }

 private:
  Shape map_shape_;
  int64_t part_count_;
  std::vector<int32_t> joint_parts_;
};

SKELBENCH_PLUGIN(Spatial, "spatial")
