#include "linear_map.hpp"

using namespace skelbench;

class Scale : public Augmentation {
 public:
  static constexpr const char* summary = "Scales the coordinates by a random factor";

  static void describe(Options& options) {
    options.real("low", 0.8, "Minimum scale factor").above(0);
    options.real("high", 1.2, "Maximum scale factor").above(0);
    options.flag("per_axis", false, "Sample an independent factor for each axis");
  }

  explicit Scale(const Setup& setup)
      : low_(setup.real("low")),
        high_(setup.real("high")),
        per_axis_(setup.flag("per_axis")),
        dimensions_(setup.layout().dimensions) {
    if (low_ > high_) throw std::invalid_argument("low must not exceed high");
  }

  Clip apply(const Clip& clip, Random& random) const {
    Matrix matrix{};
    for (int axis = 0; axis < 3; ++axis)
      matrix[axis][axis] = axis == 0 || per_axis_ ? random.uniform(low_, high_) : matrix[0][0];
    return apply_linear_map(clip, matrix, dimensions_);
  }

 private:
  double low_, high_;
  bool per_axis_;
  int dimensions_;
};

SKELBENCH_PLUGIN(Scale, "scale")
