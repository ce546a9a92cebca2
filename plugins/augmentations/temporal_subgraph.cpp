#include <skelbench/plugin.hpp>

using namespace skelbench;

/// Crops to a range of consecutive frames, which the host then resamples to data.frames
/// (ST-Graph CRL, section III-A).
class TemporalSubgraph : public Augmentation {
 public:
  static constexpr const char* summary = "Crops to a random range of consecutive frames";

  static void describe(Options& options) {
    options.real("keep", 0.95, "Fraction of the frames to keep").above(0).at_most(1);
  }

  explicit TemporalSubgraph(const Setup& setup) : keep_fraction_(setup.real("keep")) {}

  Clip apply(const Clip& clip, Random& random) const {
    const int64_t frames = clip.shape().frames;
    // The epsilon prevents rounding error from truncating, for example, 0.57 * 100 to 56.
    const auto crop_length =
        std::max<int64_t>(1, static_cast<int64_t>(keep_fraction_ * frames + 1e-9));
    const int64_t start = random.index(frames - crop_length + 1);
    return clip.select(crop_length, [&](int64_t frame) { return start + frame; });
  }

 private:
  double keep_fraction_;
};

SKELBENCH_PLUGIN(TemporalSubgraph, "temporal_subgraph")
