#include <skelbench/plugin.hpp>

using namespace skelbench;

/// Pools each temporal segment separately (ST-Graph CRL, fig. 4). Segment lengths differ by at most
/// one frame.
class Temporal : public Partitioner {
 public:
  static constexpr const char* summary =
      "Splits the feature map into segments of consecutive frames";
  static constexpr uint64_t promises = SB_REPLAYABLE;

  static void describe(Options& options) {
    options.integer("parts", 5, "Number of parts").at_least(1);
  }

  explicit Temporal(const Setup& setup)
      : map_shape_(setup.input()), part_count_(setup.integer("parts")) {
    if (part_count_ > map_shape_.frames) {
      throw std::invalid_argument("cannot cut the encoder's " + std::to_string(map_shape_.frames) +
                                  " output frames into " + std::to_string(part_count_) +
                                  " parts; lower parts, raise data.frames or, if the encoder pools "
                                  "its frames, set train.partitions to []");
    }
  }

  Tensor weights() const {
    const Tensor result = Tensor::zeros({part_count_, map_shape_.frames, map_shape_.joints});
    const std::span<float> values = result.values();
    for (int64_t frame = 0; frame < map_shape_.frames; ++frame) {
      const int64_t part = frame * part_count_ / map_shape_.frames;
      std::ranges::fill(
          values.subspan((part * map_shape_.frames + frame) * map_shape_.joints, map_shape_.joints),
          1);
    }
    return result;
  }

 private:
  Shape map_shape_;
  int64_t part_count_;
};

SKELBENCH_PLUGIN(Temporal, "temporal")
