#include <skelbench/plugin.hpp>

using namespace skelbench;

/// Resamples a clip to data.frames by selecting frames, without interpolation.
class FrameSampling : public Augmentation {
 public:
  static constexpr const char* summary = "Samples data.frames random frames, in temporal order";

  static void describe(Options& options) {
    options.choice("from", {"bins", "anywhere"},
                   "bins: one from each equal bin, looping a short clip (PYSKL); anywhere: with "
                   "replacement (CTR-GCN on NW-UCLA)");
  }

  explicit FrameSampling(const Setup& setup)
      : output_frames_(setup.clip().frames), use_bins_(setup.text("from") == "bins") {}

  Clip apply(const Clip& clip, Random& random) const {
    const int64_t frames = clip.shape().frames, start = random.index(frames);
    std::vector<int64_t> frame_indices(output_frames_);
    for (int64_t i = 0; i < output_frames_; ++i) {
      const int64_t bin_begin = i * frames / output_frames_,
                    bin_end = (i + 1) * frames / output_frames_;
      frame_indices[i] = !use_bins_                ? random.index(frames)
                         : frames < output_frames_ ? (start + i) % frames
                                                   : bin_begin + random.index(bin_end - bin_begin);
    }
    if (!use_bins_) std::ranges::sort(frame_indices);
    return clip.select(output_frames_, [&](int64_t frame) { return frame_indices[frame]; });
  }

 private:
  int64_t output_frames_;
  bool use_bins_;
};

SKELBENCH_PLUGIN(FrameSampling, "frame_sampling")
