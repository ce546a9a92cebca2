#include "nn/backends/cpu/kernels/shift_gcn/scatter.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "nn/backends/cpu/kernels/shift_gcn/scatter.cpp"
#include <hwy/foreach_target.h>

#include "nn/backends/cpu/kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace skelbench::nn::cpu::HWY_NAMESPACE {
namespace {

/// Calls visit(padded_index, unpadded_index, valid_lane_count) for each vector of a sequence.
template <class Visit>
HWY_INLINE void for_each_padded_vector(int64_t rows, int64_t channels, Visit visit) {
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t c = 0; c < pad_channels(channels); c += kLanes) {
      visit(row * pad_channels(channels) + c, row * channels + std::min(c, channels),
            std::clamp<int64_t>(channels - c, 0, kLanes));
    }
  }
}

template <class T>
void scatter(const T* sequence, int64_t rows, int64_t channels, std::span<const int64_t> group,
             float* output) {
  for (const int64_t member : group) {
    for_each_padded_vector(rows, channels,
                           [sequence, destination = output + member * rows * channels](
                               int64_t i, int64_t unpadded_index, size_t lane_count) HWY_ATTR {
                             hn::StoreN(load(sequence + i), Tag(), destination + unpadded_index,
                                        lane_count);
                           });
  }
}

template <class T>
void gather(const float* gradients, const float* outputs, std::span<const int64_t> group,
            int64_t rows, int64_t channels, T* sequence) {
  const int64_t size = rows * channels;
  Workspace workspace;
  float* const sums = workspace.allocate<float>(rows * pad_channels(channels));
  for (const int64_t member : group) {
    for_each_padded_vector(
        rows, channels,
        [=, is_first = member == group.front(), is_last = member == group.back()](
            int64_t i, int64_t unpadded_index, size_t lane_count) HWY_ATTR {
          const auto load_member = [&](const float* tensor) HWY_ATTR {
            return hn::LoadN(Tag(), tensor + member * size + unpadded_index, lane_count);
          };
          const Vec sum =
              is_first ? load_member(gradients) : load_member(gradients) + load(sums + i);
          is_last ? store(relu_backward(sum, load_member(outputs)), sequence + i)
                  : store(sum, sums + i);
        });
  }
}

void scatter_by_precision(const void* sequence, Precision precision, int64_t rows, int64_t channels,
                          std::span<const int64_t> group, float* output) {
  precision == Precision::kFp32
      ? scatter(static_cast<const float*>(sequence), rows, channels, group, output)
      : scatter(static_cast<const Bf16*>(sequence), rows, channels, group, output);
}

void gather_by_precision(const float* gradients, const float* outputs,
                         std::span<const int64_t> group, int64_t rows, int64_t channels,
                         Precision precision, void* sequence) {
  precision == Precision::kFp32
      ? gather(gradients, outputs, group, rows, channels, static_cast<float*>(sequence))
      : gather(gradients, outputs, group, rows, channels, static_cast<Bf16*>(sequence));
}

}  // namespace
}  // namespace skelbench::nn::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace skelbench::nn::cpu {

HWY_EXPORT(scatter_by_precision);
HWY_EXPORT(gather_by_precision);

void scatter_sequence(const void* sequence, Precision precision, int64_t rows, int64_t channels,
                      std::span<const int64_t> group, float* output) {
  HWY_DYNAMIC_DISPATCH(scatter_by_precision)(sequence, precision, rows, channels, group, output);
}

void gather_sequence_gradient(const float* gradients, const float* outputs,
                              std::span<const int64_t> group, int64_t rows, int64_t channels,
                              Precision precision, void* sequence) {
  HWY_DYNAMIC_DISPATCH(gather_by_precision)(gradients, outputs, group, rows, channels, precision,
                                            sequence);
}

}  // namespace skelbench::nn::cpu
#endif
