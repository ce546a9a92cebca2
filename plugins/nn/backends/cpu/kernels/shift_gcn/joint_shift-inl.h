#if defined(SKELBENCH_NN_JOINT_SHIFT_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SKELBENCH_NN_JOINT_SHIFT_INL_H
#undef SKELBENCH_NN_JOINT_SHIFT_INL_H
#else
#define SKELBENCH_NN_JOINT_SHIFT_INL_H
#endif

#include "nn/backends/cpu/kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace skelbench::nn::cpu::HWY_NAMESPACE {

/// Shift-GCN's spatial shift, within one frame [joints, channels]:
/// y[v, c] = x[(v ± c) mod joints, c].
///
/// Each lane of an output vector comes from a different joint. A two-stage barrel shifter avoids a
/// gather: the first blend stage shifts lane l by l mod 4 joints, and the second by l - l mod 4.
class JointShift {
 public:
  JointShift(int64_t joints, int64_t channels, Workspace& workspace)
      : joints_(joints),
        channels_(channels),
        stage_buffer_(workspace.allocate<float>((joints + kLanes) * kLanes)) {}

  /// Loads x with read(i), possibly more than once per i, and stores y with write(i, value).
  /// `Direction` is +1 or -1.
  template <int Direction, class Read, class Write>
  HWY_INLINE HWY_FLATTEN void apply(Read read, Write write) const {
    const int64_t joints = joints_, channels = channels_, frame_size = joints * channels;
    float* const stage_buffer = stage_buffer_;
    const auto get_next_row = [=](int64_t row) {
      if constexpr (Direction > 0) return row + channels == frame_size ? 0 : row + channels;
      return (row == 0 ? frame_size : row) - channels;
    };
    for (int64_t c = 0; c < channels; c += kLanes) {
      int64_t row = (joints + Direction * (c % joints)) % joints * channels;
      const auto read_next = [&]() HWY_ATTR {
        return read(std::exchange(row, get_next_row(row)) + c);
      };
      Vec first = read_next(), second = read_next(), third = read_next();
      for (int64_t j = 0; j < joints; ++j) {
        const Vec fourth = read_next();
        store(blend<1>(first, second, third, fourth), stage_buffer + j * kLanes);
        first = second;
        second = third;
        third = fourth;
      }
      for (int64_t j = 0; j < kLanes - 4; ++j)
        store(load(stage_buffer + j * kLanes), stage_buffer + (joints + j) * kLanes);
      row = 0;
      for (int64_t j = 0; j < joints; ++j, row = get_next_row(row)) {
        const auto load_ahead = [&](int64_t distance) HWY_ATTR {
          return load(stage_buffer + (j + distance % kLanes) * kLanes);
        };
        write(row + c, blend<4>(load_ahead(0), load_ahead(4), load_ahead(8), load_ahead(12)));
      }
    }
  }

 private:
  /// Takes lane l from argument (l / GroupSize) mod 4, where a is argument 0.
  template <int GroupSize>
  static HWY_INLINE Vec blend(Vec a, Vec b, Vec c, Vec d) {
    const hn::RebindToSigned<Tag> int32_tag;
    const auto has_bit = [&](int bit) HWY_ATTR {
      return hn::RebindMask(Tag(), hn::TestBit(hn::Iota(int32_tag, 0), hn::Set(int32_tag, bit)));
    };
    return hn::IfThenElse(has_bit(2 * GroupSize), hn::IfThenElse(has_bit(GroupSize), d, c),
                          hn::IfThenElse(has_bit(GroupSize), b, a));
  }

  int64_t joints_, channels_;
  float* stage_buffer_;
};

}  // namespace skelbench::nn::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
