#include <cmath>
#include <skelbench/plugin.hpp>

using namespace skelbench;

/// CTR-GCN's temporal crop. The host then resamples the crop to data.frames, as for every clip.
class CropResize : public Augmentation {
 public:
  static constexpr const char* summary = "Crops to a frame range of random length";

  static void describe(Options& options) {
    options.real("low", 0.5, "Minimum fraction of frames to keep").above(0).at_most(1);
    options.integer("min_frames", 1, "Minimum number of frames to keep, up to the clip's length")
        .at_least(1);
  }

  explicit CropResize(const Setup& setup)
      : min_fraction_(setup.real("low")), min_frames_(setup.integer("min_frames")) {}

  Clip apply(const Clip& clip, Random& random) const {
    const int64_t frame_count = clip.shape().frames;
    const int64_t crop_length =
        std::clamp<int64_t>(std::lround(random.uniform(min_fraction_, 1) * frame_count),
                            std::min(min_frames_, frame_count), frame_count);
    const int64_t start = random.index(frame_count - crop_length + 1);
    return clip.select(crop_length, [&](int64_t frame) { return start + frame; });
  }

 private:
  double min_fraction_;
  int64_t min_frames_;
};

SKELBENCH_PLUGIN(CropResize, "crop_resize")
