#include <cmath>
#include <numbers>

#include "linear_map.hpp"

using namespace skelbench;

/// Simulates a different camera angle: R = Rx Ry Rz (ST-Graph CRL, eq. 8 and 9). 2D clips are
/// rotated about z only.
class ViewRotation : public Augmentation {
 public:
  static constexpr const char* summary = "Rotates the clip about each axis";

  static void describe(Options& options) {
    options.reals("degrees", {17}, "Maximum angle: one for all axes, or one each for x, y and z")
        .within(0, 180);
  }

  explicit ViewRotation(const Setup& setup)
      : degrees_(setup.reals("degrees")), dimensions_(setup.layout().dimensions) {
    if (degrees_.size() == 1) degrees_ = {degrees_[0], degrees_[0], degrees_[0]};
    if (degrees_.size() != 3)
      throw std::invalid_argument("degrees must have 1 or 3 items, got " +
                                  std::to_string(degrees_.size()));
  }

  Clip apply(const Clip& clip, Random& random) const {
    Matrix rotation{{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};
    for (int axis = dimensions_ == 2 ? 2 : 0; axis < 3; ++axis) {
      const double angle = random.uniform(-1, 1) * degrees_[axis] * std::numbers::pi / 180;
      // Right-multiplies by the rotation about `axis`, which updates the other two columns.
      for (auto& row : rotation) {
        double& first = row[(axis + 1) % 3];
        double& second = row[(axis + 2) % 3];
        const double rotated_first = first * std::cos(angle) - second * std::sin(angle);
        second = first * std::sin(angle) + second * std::cos(angle);
        first = rotated_first;
      }
    }
    return apply_linear_map(clip, rotation, dimensions_);
  }

 private:
  std::vector<double> degrees_;
  int dimensions_;
};

SKELBENCH_PLUGIN(ViewRotation, "view_rotation")
