#include <cmath>
#include <skelbench/plugin.hpp>

using namespace skelbench;

/// Simulates occlusion: a few joints are zero throughout the clip (ST-Graph CRL, section IV-D3).
class NodeDropping : public Augmentation {
 public:
  static constexpr const char* summary = "Sets a few random joints to zero";

  static void describe(Options& options) {
    options.real("chance", 0.5, "Probability that a clip is changed").within(0, 1);
    options.real("share", 0.1, "Fraction of the joints to drop").within(0, 1);
  }

  explicit NodeDropping(const Setup& setup)
      : probability_(setup.real("chance")),
        drop_count_(std::lround(setup.real("share") * setup.layout().joints)) {}

  Clip apply(const Clip& clip, Random& random) const {
    if (random.uniform() >= probability_) return clip;
    std::vector<bool> dropped(clip.shape().joints);
    for (int64_t remaining = drop_count_; remaining > 0;) {
      const int64_t joint = random.index(clip.shape().joints);
      if (!dropped[joint]) --remaining;
      dropped[joint] = true;
    }
    Clip result = clip.copy();
    result.for_each_joint([&](int64_t joint, std::span<float> channels) {
      if (dropped[joint]) std::ranges::fill(channels, 0.0F);
    });
    return result;
  }

 private:
  double probability_;
  int64_t drop_count_;
};

SKELBENCH_PLUGIN(NodeDropping, "node_dropping")
