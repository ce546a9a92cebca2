#pragma once

#include <array>
#include <skelbench/plugin.hpp>

namespace skelbench {

using Matrix = std::array<std::array<double, 3>, 3>;

/// Maps each joint's coordinates p to matrix · p. 2D clips use the upper-left 2×2 block.
inline Clip apply_linear_map(const Clip& clip, const Matrix& matrix, int dimensions) {
  Clip result = clip.copy();
  result.for_each_joint([&](int64_t, std::span<float> joint) {
    std::array<double, 3> mapped{};
    for (int row = 0; row < dimensions; ++row) {
      for (int axis = 0; axis < dimensions; ++axis) mapped[row] += matrix[row][axis] * joint[axis];
    }
    for (int row = 0; row < dimensions; ++row) joint[row] = static_cast<float>(mapped[row]);
  });
  return result;
}

}  // namespace skelbench
