// Code shared by the Shift-GCN forward and backward kernels.
// kernels.hpp defines the activations x, z, y, d, h and s.
#if defined(SKELBENCH_NN_SHIFT_GCN_COMMON_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SKELBENCH_NN_SHIFT_GCN_COMMON_INL_H
#undef SKELBENCH_NN_SHIFT_GCN_COMMON_INL_H
#else
#define SKELBENCH_NN_SHIFT_GCN_COMMON_INL_H
#endif

#include "nn/backends/cpu/kernels/shift_gcn/frame_shift-inl.h"
#include "nn/backends/cpu/kernels/shift_gcn/joint_shift-inl.h"
#include "nn/backends/cpu/kernels/shift_gcn/kernels.hpp"

HWY_BEFORE_NAMESPACE();
namespace skelbench::nn::cpu::HWY_NAMESPACE {

using shift_gcn::BlockAccumulators;
using shift_gcn::BlockConstants;
using shift_gcn::SequenceBuffers;

/// Recomputes y = relu(spatial_norm(z) + D) for one frame, at flat index i and channel c.
template <class T>
struct SpatialOutputFrame {
  HWY_INLINE Vec operator()(int64_t i, int64_t c) const {
    const Vec shortcut = load(d + i);
    return relu(spatial_norm.forward(i, load(z + i)) +
                (has_down ? down_norm.forward(c, shortcut) : shortcut));
  }

  HWY_INLINE void prefetch_inputs(int64_t i) const {
    prefetch(z + i);
    prefetch(d + i);
  }

  const T *z, *d;
  BatchNormView spatial_norm, down_norm;
  bool has_down;
};

/// Typed views of a SequenceBuffers, and the workspace of one kernel call. T is float or Bf16.
template <class T>
struct KernelContext {
  KernelContext(const BlockConstants& constants, const SequenceBuffers& sequence)
      : constants(constants),
        joints(constants.joints),
        in(constants.in),
        out(constants.out),
        multiplicity(sequence.multiplicity),
        x{static_cast<T*>(sequence.x), constants.frames, joints * in},
        z{static_cast<T*>(sequence.z), constants.frames, joints * out},
        d{static_cast<T*>(constants.has_down ? sequence.d : sequence.x), constants.frames,
          joints * out},
        h{static_cast<T*>(sequence.h), constants.frames, joints * out},
        s{static_cast<T*>(constants.has_skip ? sequence.s : sequence.x),
          constants.count_output_frames(), joints * out} {
    // A tile has 270 to 600 GEMM rows: enough for oneDNN's peak rate, and few enough that several
    // tiles fit in the L2 cache.
    const int64_t max_tile_frames =
        std::max<int64_t>(1, std::clamp<int64_t>(36000 / out, 270, 600) / joints);
    const int64_t tile_count = (constants.frames + max_tile_frames - 1) / max_tile_frames;
    tile_frames = (constants.frames + tile_count * constants.stride - 1) /
                  (tile_count * constants.stride) * constants.stride;
  }

  /// Allocates [tile_frames, joints, channels] from the workspace.
  template <class Value>
  FrameSpan<Value> allocate_tile(int64_t channels) {
    return {workspace.allocate<Value>(tile_frames * joints * channels), tile_frames,
            joints * channels};
  }

  SpatialOutputFrame<T> get_y(int64_t frame) const {
    return {z[frame], d[frame], BatchNormView(constants.spatial_norm, multiplicity),
            BatchNormView(constants.down_norm, multiplicity), constants.has_down};
  }

  /// Returns a ring buffer that computes the frames of norm_in(y) on demand.
  auto make_normalized_y_buffer() {
    return FrameRingBuffer(
        constants.frames, z.frame_size, constants.shift_in.get_span(), 1, workspace,
        [this](int64_t frame, int64_t, float* destination) HWY_ATTR {
          for_each_vector(joints, out,
                          [destination, y = get_y(frame), norm = BatchNormView(constants.norm_in)](
                              int64_t i, int64_t c) HWY_ATTR {
                            y.prefetch_inputs(i);
                            store(norm.forward(c, y(i, c)), destination + i);
                          });
        });
  }

  /// Writes one frame of shift_joints(x · gate), the left operand of the spatial GEMM.
  void gate_and_shift(const JointShift& shift, int64_t frame, T* destination) const {
    shift.apply<+1>([source = x[frame], gate = constants.gate.data()](int64_t i)
                        HWY_ATTR { return load(source + i) * load(gate + i); },
                    [destination](int64_t i, Vec value)
                        HWY_ATTR { store(value, destination + i); });
  }

  /// Copies every stride-th frame of x in [first, first + count), and returns the number copied.
  int64_t gather_strided(int64_t first, int64_t count, const FrameSpan<T>& destination) const {
    int64_t copied_count = 0;
    for (int64_t t = 0; t < count; t += constants.stride)
      std::copy_n(x[first + t], x.frame_size, destination[copied_count++]);
    return copied_count;
  }

  const BlockConstants& constants;
  const int64_t joints, in, out;
  const float multiplicity;
  /// Where a shortcut is the identity, d and s are x.
  const FrameSpan<T> x, z, d, h, s;
  /// Frames per GEMM; a multiple of the stride.
  int64_t tile_frames;
  Workspace workspace;
};

}  // namespace skelbench::nn::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
