#include <skelbench/plugin.hpp>

using namespace skelbench;

class MyAugmentation : public Augmentation {
 public:
  static constexpr const char* summary = "Translates each clip by a random offset";

  static void describe(Options& options) {
    options.real("distance", 0.1, "Maximum offset along x").within(0, 100);
  }

  explicit MyAugmentation(const Setup& setup) : distance_(setup.real("distance")) {}

  /// A missing joint, like an absent person, is all zeros and must remain zero.
  Clip apply(const Clip& clip, Random& random) const {
    const auto offset = static_cast<float>(random.uniform(-distance_, distance_));
    Clip result = clip.copy();
    result.for_each_joint([&](int64_t /*joint*/, std::span<float> channels) {
      if (std::ranges::any_of(channels, [](float value) { return value != 0; }))
        channels[0] += offset;
    });
    return result;
  }

 private:
  double distance_;
};

SKELBENCH_PLUGIN(MyAugmentation, "my_augmentation")
