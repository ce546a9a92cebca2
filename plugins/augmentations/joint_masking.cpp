#include <cmath>
#include <skelbench/plugin.hpp>

using namespace skelbench;

/// Simulates temporary tracking loss. Unlike node_dropping, it masks only a range of frames.
class JointMasking : public Augmentation {
 public:
  static constexpr const char* summary = "Sets random joints to zero, each for a range of frames";

  static void describe(Options& options) {
    options.real("chance", 0.3, "Probability that a joint is masked").within(0, 1);
    options.real("length", 0.5, "Fraction of the frames in which it is masked").within(0, 1);
  }

  explicit JointMasking(const Setup& setup)
      : probability_(setup.real("chance")), length_fraction_(setup.real("length")) {}

  Clip apply(const Clip& clip, Random& random) const {
    const auto [persons, frames, joints, channels] = clip.shape();
    const int64_t mask_length = std::lround(length_fraction_ * frames);
    Clip result = clip.copy();
    for (int64_t person = 0; person < persons; ++person) {
      for (int64_t joint = 0; joint < joints; ++joint) {
        if (random.uniform() >= probability_) continue;
        const int64_t start = random.index(frames - mask_length + 1);
        for (int64_t frame = start; frame < start + mask_length; ++frame)
          std::fill_n(&result.pose(person, frame)[joint * channels], channels, 0.0F);
      }
    }
    return result;
  }

 private:
  double probability_, length_fraction_;
};

SKELBENCH_PLUGIN(JointMasking, "joint_masking")
