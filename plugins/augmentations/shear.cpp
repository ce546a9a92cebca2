#include "linear_map.hpp"

using namespace skelbench;

/// Applies a matrix with a unit diagonal and random off-diagonal entries (ST-Graph CRL, eq. 10).
class Shear : public Augmentation {
 public:
  static constexpr const char* summary = "Applies a random shear to the coordinates";

  static void describe(Options& options) {
    options.real("low", 0.01, "Minimum shear factor");
    options.real("high", 0.1, "Maximum shear factor");
  }

  explicit Shear(const Setup& setup)
      : low_(setup.real("low")), high_(setup.real("high")), dimensions_(setup.layout().dimensions) {
    if (low_ > high_) throw std::invalid_argument("low must not exceed high");
  }

  Clip apply(const Clip& clip, Random& random) const {
    Matrix matrix{};
    for (int row = 0; row < 3; ++row) {
      for (int column = 0; column < 3; ++column) {
        matrix[row][column] = row == column ? 1 : random.uniform(low_, high_);
      }
    }
    return apply_linear_map(clip, matrix, dimensions_);
  }

 private:
  double low_, high_;
  int dimensions_;
};

SKELBENCH_PLUGIN(Shear, "shear")
