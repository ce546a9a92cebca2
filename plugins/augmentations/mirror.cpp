#include <skelbench/plugin.hpp>

using namespace skelbench;

/// Horizontal flip: negates x, and swaps each left joint with its right counterpart.
class Mirror : public Augmentation {
 public:
  static constexpr const char* summary = "Swaps left and right in some clips";

  static void describe(Options& options) {
    options.real("chance", 0.5, "Probability that a clip is mirrored").within(0, 1);
  }

  explicit Mirror(const Setup& setup)
      : probability_(setup.real("chance")),
        mirror_indices_(setup.layout().mirrors, setup.layout().mirrors + setup.layout().joints) {
    if (std::ranges::is_sorted(mirror_indices_))
      throw std::invalid_argument(
          "the layout has no left and right joints; list them under its `mirror` key");
  }

  Clip apply(const Clip& clip, Random& random) const {
    if (random.uniform() >= probability_) return clip;
    const auto [persons, frames, joints, channels] = clip.shape();
    Clip result = clip.blank(frames);
    for (int64_t person = 0; person < persons; ++person) {
      for (int64_t frame = 0; frame < frames; ++frame) {
        for (int64_t joint = 0; joint < joints; ++joint) {
          float* const destination = &result.pose(person, frame)[joint * channels];
          std::copy_n(&clip.pose(person, frame)[mirror_indices_[joint] * channels], channels,
                      destination);
          destination[0] = 0 - destination[0];  // unlike -x, keeps a missing joint at +0
        }
      }
    }
    return result;
  }

 private:
  double probability_;
  std::vector<int32_t> mirror_indices_;
};

SKELBENCH_PLUGIN(Mirror, "mirror")
