#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "nn/backends/cpu/kernels/shift_gcn/forward.cpp"
#include <hwy/foreach_target.h>

#include "nn/backends/cpu/kernels/shift_gcn/common-inl.h"

HWY_BEFORE_NAMESPACE();
namespace skelbench::nn::cpu::HWY_NAMESPACE {
namespace {

/// Stores a shortcut GEMM's result as T, and accumulates its batch norm statistics if requested.
template <bool WithStatistics, class T>
void store_projection(const KernelContext<T>& context, const float* source, int64_t frames,
                      T* destination, BatchNormSums& moments) {
  for_each_vector(frames * context.joints, context.out,
                  [=, moments_view = BatchNormSumsView(moments),
                   multiplicity = context.multiplicity](int64_t i, int64_t c) HWY_ATTR {
                    const Vec value = load(source + i);
                    prefetch(destination + i);
                    store(value, destination + i);
                    if (WithStatistics) moments_view.add(c, value * broadcast(multiplicity), value);
                  });
  if constexpr (WithStatistics) moments.flush();
}

template <class T, bool WithStatistics>
void spatial_forward(const BlockConstants& constants, const SequenceBuffers& sequence,
                     BlockAccumulators& accumulators) {
  KernelContext<T> context(constants, sequence);
  const JointShift shift_x(context.joints, context.in, context.workspace),
      shift_z(context.joints, context.out, context.workspace);
  const FrameSpan<T> gemm_input = context.template allocate_tile<T>(context.in);
  const FrameSpan<float> gemm_output = context.template allocate_tile<float>(context.out);

  for (int64_t first = 0; first < constants.frames; first += context.tile_frames) {
    const int64_t count = std::min(context.tile_frames, constants.frames - first);
    for (int64_t t = 0; t < count; ++t) context.gate_and_shift(shift_x, first + t, gemm_input[t]);
    constants.forward.spatial.multiply(gemm_input.data, count * context.joints, gemm_output.data);
    for (int64_t t = 0; t < count; ++t) {
      shift_z.apply<-1>(
          [source = gemm_output[t]](int64_t i) HWY_ATTR { return load(source + i); },
          [destination = context.z[first + t], prefetch_distance = context.z.frame_size * sizeof(T),
           multiplicity = context.multiplicity,
           moments_view = BatchNormSumsView(accumulators.spatial_norm)](int64_t i, Vec z) HWY_ATTR {
            if (WithStatistics) prefetch(destination + i, prefetch_distance);
            store(z, destination + i);
            if (WithStatistics) moments_view.add(i, z * broadcast(multiplicity), z);
          });
    }
    if (constants.has_down) {
      constants.forward.down.multiply(context.x[first], count * context.joints, gemm_output.data);
      store_projection<WithStatistics>(context, gemm_output.data, count, context.d[first],
                                       accumulators.down_norm);
    }
    if (constants.has_skip) {
      const int64_t strided_count = context.gather_strided(first, count, gemm_input);
      constants.forward.skip.multiply(gemm_input.data, strided_count * context.joints,
                                      gemm_output.data);
      store_projection<WithStatistics>(context, gemm_output.data, strided_count,
                                       context.s[first / constants.stride], accumulators.skip_norm);
    }
  }
}

template <class T>
void accumulate_y_statistics(const BlockConstants& constants, const SequenceBuffers& sequence,
                             BlockAccumulators& accumulators) {
  const KernelContext<T> context(constants, sequence);
  for (int64_t frame = 0; frame < constants.frames; ++frame) {
    for_each_vector(
        context.joints, context.out,
        [y = context.get_y(frame), moments_view = BatchNormSumsView(accumulators.norm_in),
         multiplicity = context.multiplicity](int64_t i, int64_t c) HWY_ATTR {
          y.prefetch_inputs(i);
          const Vec value = y(i, c);
          moments_view.add(c, value * broadcast(multiplicity), value);
        });
  }
  accumulators.norm_in.flush();
}

/// Writes out = relu(norm_out(shift_out(h)) + R). `h` is a FrameSpan or a FrameRingBuffer.
template <class T, class Source>
void write_output(KernelContext<T>& context, Source& h, T* out) {
  const BlockConstants& constants = context.constants;
  FrameShift shift(constants.shift_out, h, context.joints, context.workspace);
  for (int64_t frame = 0; frame < context.s.count; ++frame) {
    shift.forward(frame, [destination = out + frame * context.s.frame_size,
                          s = context.s[constants.has_residual ? frame : 0],
                          norm = BatchNormView(constants.norm_out),
                          skip_norm = BatchNormView(constants.skip_norm),
                          has_residual = constants.has_residual, has_skip = constants.has_skip](
                             int64_t i, int64_t c, Vec shifted) HWY_ATTR {
      Vec sum = norm.forward(c, shifted);
      if (has_residual) {
        prefetch(s + i);
        sum += has_skip ? skip_norm.forward(c, load(s + i)) : load(s + i);
      }
      prefetch(destination + i);
      store(relu(sum), destination + i);
    });
  }
}

/// Computes h. If `Training`, stores it and accumulates the statistics of shift_out(h); otherwise
/// computes the block's output without storing h.
template <class T, bool Training>
void temporal_forward(const BlockConstants& constants, const SequenceBuffers& sequence,
                      BlockAccumulators& accumulators) {
  KernelContext<T> context(constants, sequence);
  auto normalized_y = context.make_normalized_y_buffer();
  FrameShift shift_in(constants.shift_in, normalized_y, context.joints, context.workspace);
  const FrameSpan<T> gemm_input = context.template allocate_tile<T>(context.out);

  FrameRingBuffer h(
      constants.frames, context.h.frame_size, constants.shift_out.get_span(), context.tile_frames,
      context.workspace, [&](int64_t first, int64_t count, float* destination) HWY_ATTR {
        for (int64_t t = 0; t < count; ++t) {
          shift_in.forward(first + t, [row = gemm_input[t]](int64_t i, int64_t, Vec value)
                                          HWY_ATTR { store(value, row + i); });
        }
        constants.forward.temporal.multiply(gemm_input.data, count * context.joints, destination);
        for_each_vector(count * context.joints, context.out,
                        [destination, stored_h = Training ? context.h[first] : nullptr,
                         bias = constants.temporal_bias.data()](int64_t i, int64_t c) HWY_ATTR {
                          const Vec value = relu(load(destination + i) + load(bias + c));
                          store(value, destination + i);
                          if constexpr (Training) {
                            prefetch(stored_h + i);
                            store(value, stored_h + i);
                          }
                        });
      });

  if constexpr (Training) {
    FrameShift shift_out(constants.shift_out, h, context.joints, context.workspace);
    for (int64_t frame = 0; frame < constants.count_output_frames(); ++frame) {
      shift_out.forward(
          frame, [moments_view = BatchNormSumsView(accumulators.norm_out),
                  multiplicity = context.multiplicity](int64_t, int64_t c, Vec value)
                     HWY_ATTR { moments_view.add(c, value * broadcast(multiplicity), value); });
    }
    // Forces all frames of h to be computed: backward also reads those that no tap has read.
    h[constants.frames - 1];
    accumulators.norm_out.flush();
  } else {
    write_output(context, h, static_cast<T*>(sequence.out));
  }
}

template <class T>
void output_forward(const BlockConstants& constants, const SequenceBuffers& sequence,
                    BlockAccumulators& /*accumulators*/) {
  KernelContext<T> context(constants, sequence);
  write_output(context, context.h, static_cast<T*>(sequence.out));
}

template <class T>
void infer(const BlockConstants& constants, const SequenceBuffers& sequence,
           BlockAccumulators& accumulators) {
  spatial_forward<T, false>(constants, sequence, accumulators);
  temporal_forward<T, false>(constants, sequence, accumulators);
}

template <class T>
constexpr shift_gcn::ForwardKernels kForwardKernels{spatial_forward<T, true>,
                                                    accumulate_y_statistics<T>,
                                                    temporal_forward<T, true>,
                                                    output_forward<T>,
                                                    infer<T>,
                                                    spatial_forward<T, false>};

shift_gcn::ForwardKernels get_target_forward_kernels(Precision precision) {
  return precision == Precision::kFp32 ? kForwardKernels<float> : kForwardKernels<Bf16>;
}

}  // namespace
}  // namespace skelbench::nn::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace skelbench::nn::cpu {

HWY_EXPORT(get_target_forward_kernels);

shift_gcn::ForwardKernels shift_gcn::get_forward_kernels(Precision precision) {
  return HWY_DYNAMIC_DISPATCH(get_target_forward_kernels)(precision);
}

}  // namespace skelbench::nn::cpu
#endif
