#pragma once

#include <ATen/ATen.h>
#include <gtest/gtest.h>
#include <hwy/targets.h>

#include <map>

namespace skelbench {

/// What one training step computes, by name.
struct StepResult {
  std::map<std::string, at::Tensor> values, gradients;
};

/// Bounds on relative errors in the L2 norm.
struct Tolerance {
  double values, gradients;
  /// A gradient's error is relative to its own norm, or to this fraction of the median gradient's
  /// norm if that is larger. The fraction is 1 for a gradient that is zero in theory, as for a bias
  /// before a batch norm.
  double min_norm_fraction = 0.1;
};

inline void expect_close(const StepResult& actual, const StepResult& expected,
                         Tolerance tolerance) {
  const auto get_norm = [](const at::Tensor& tensor) {
    return tensor.to(at::kDouble).norm().item<double>();
  };
  const auto get_error = [&](const at::Tensor& a, const at::Tensor& b) {
    EXPECT_EQ(a.sizes(), b.sizes());
    return get_norm(a.to(at::kDouble) - b);
  };
  ASSERT_EQ(actual.gradients.size(), expected.gradients.size());
  for (const auto& [name, value] : expected.values)
    EXPECT_LE(get_error(actual.values.at(name), value), tolerance.values * get_norm(value)) << name;
  std::vector<double> norms{0};
  for (const auto& [name, gradient] : expected.gradients) norms.push_back(get_norm(gradient));
  const double zero_threshold = 1e-7 * std::ranges::max(norms);
  std::erase_if(norms, [&](double norm) { return norm < zero_threshold; });
  std::ranges::sort(norms);
  const double median = norms[norms.size() / 2];
  for (const auto& [name, gradient] : expected.gradients) {
    const double norm = get_norm(gradient),
                 scale = norm <= zero_threshold
                             ? median
                             : std::max(norm, tolerance.min_norm_fraction * median);
    EXPECT_LT(get_error(actual.gradients.at(name), gradient) / (scale + 1e-30), tolerance.gradients)
        << "gradient of " << name;
  }
}

/// Calls `function` with the CPU kernels restricted to each instruction set that this processor
/// has.
inline void for_each_instruction_set(const std::function<void()>& function) {
  for (const int64_t target : {HWY_AVX3_ZEN4, HWY_AVX3, HWY_AVX2, HWY_SSE2}) {
    if ((hwy::SupportedTargets() & target) == 0) continue;
    SCOPED_TRACE(hwy::TargetName(target));
    hwy::SetSupportedTargetsForTest(target);
    function();
    hwy::SetSupportedTargetsForTest(0);
  }
}

/// Returns the seed of a test's `index`-th repetition. --gtest_random_seed=N selects other seeds.
inline uint64_t get_test_seed(int index = 0) { return 100 * GTEST_FLAG_GET(random_seed) + index; }

}  // namespace skelbench
