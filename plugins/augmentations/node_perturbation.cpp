#include <skelbench/plugin.hpp>

using namespace skelbench;

/// Simulates sensor noise (ST-Graph CRL, section IV-D3).
class NodePerturbation : public Augmentation {
 public:
  static constexpr const char* summary = "Adds Gaussian noise to every coordinate";

  static void describe(Options& options) {
    options.real("deviation", 0.05, "Standard deviation, in the data's units").at_least(0);
  }

  explicit NodePerturbation(const Setup& setup)
      : stddev_(setup.real("deviation")), dimensions_(setup.layout().dimensions) {}

  Clip apply(const Clip& clip, Random& random) const {
    Clip result = clip.copy();
    result.for_each_joint([&](int64_t, std::span<float> joint) {
      // A missing joint is all zeros, and must remain zero.
      if (std::ranges::all_of(joint, [](float value) { return value == 0; })) return;
      for (float& coordinate : joint.first(dimensions_)) {
        coordinate += static_cast<float>(stddev_ * random.normal());
      }
    });
    return result;
  }

 private:
  double stddev_;
  int dimensions_;
};

SKELBENCH_PLUGIN(NodePerturbation, "node_perturbation")
