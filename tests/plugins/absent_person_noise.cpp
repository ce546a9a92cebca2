#include <skelbench/plugin.hpp>

using namespace skelbench;

/// Violates the augmentation contract: absent persons must remain all zeros.
class AbsentPersonNoise : public Augmentation {
 public:
  static constexpr const char* summary = "Adds an offset to every person, including absent ones";

  static Clip apply(const Clip& clip, Random& random) {
    return Clip(clip.tensor() + random.normal());
  }
};

SKELBENCH_PLUGIN(AbsentPersonNoise, "absent_person_noise")
