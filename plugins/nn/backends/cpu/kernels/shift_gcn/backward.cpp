#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "nn/backends/cpu/kernels/shift_gcn/backward.cpp"
#include <hwy/foreach_target.h>

#include "nn/backends/cpu/kernels/shift_gcn/common-inl.h"

HWY_BEFORE_NAMESPACE();
namespace skelbench::nn::cpu::HWY_NAMESPACE {
namespace {

template <class T>
FrameSpan<T> get_output_gradient(const KernelContext<T>& context, const SequenceBuffers& sequence) {
  return {static_cast<T*>(sequence.gradient), context.s.count, context.s.frame_size};
}

template <class T>
void reduce_output_gradient(const BlockConstants& constants, const SequenceBuffers& sequence,
                            BlockAccumulators& accumulators) {
  KernelContext<T> context(constants, sequence);
  const FrameSpan<T> gradient = get_output_gradient(context, sequence);
  FrameShift shift(constants.shift_out, context.h, context.joints, context.workspace);
  for (int64_t frame = 0; frame < gradient.count; ++frame) {
    shift.forward(
        frame, [gradient_data = gradient[frame], sums = BatchNormSumsView(accumulators.norm_out)](
                   int64_t i, int64_t c, Vec shifted)
                   HWY_ATTR { sums.add(c, load(gradient_data + i), shifted); });
  }
  accumulators.norm_out.flush();
  if (!constants.has_skip) return;
  for_each_vector(gradient.count * context.joints, context.out,
                  [gradient_data = gradient.data, s = context.s.data,
                   sums = BatchNormSumsView(accumulators.skip_norm)](int64_t i, int64_t c)
                      HWY_ATTR {
                        prefetch(s + i);
                        sums.add(c, load(gradient_data + i), load(s + i));
                      });
  accumulators.skip_norm.flush();
}

/// Streams over frames through three ring buffers. `shifted_h_gradient` (norm_out's backward) and
/// `normalized_y` feed the temporal GEMM's backward, which fills `gemm_input_gradient`. The
/// backward of shift_in turns that into the gradient of norm_in(y), which overwrites h.
template <class T>
void temporal_backward(const BlockConstants& constants, const SequenceBuffers& sequence,
                       BlockAccumulators& accumulators) {
  KernelContext<T> context(constants, sequence);
  const FrameSpan<T> gradient = get_output_gradient(context, sequence);
  const int64_t joints = context.joints, frame_size = context.h.frame_size;

  FrameShift shift_out(constants.shift_out, context.h, joints, context.workspace);
  FrameRingBuffer shifted_h_gradient(
      gradient.count, frame_size, constants.shift_out.get_span(), 1, context.workspace,
      [&](int64_t frame, int64_t, float* destination) HWY_ATTR {
        shift_out.forward(frame, [destination, gradient_data = gradient[frame],
                                  norm = BatchNormView(constants.norm_out, context.multiplicity)](
                                     int64_t i, int64_t c, Vec shifted) HWY_ATTR {
          prefetch(gradient_data + i);
          store(norm.backward(c, shifted, load(gradient_data + i)), destination + i);
        });
      });
  FrameShift shift_out_backward(constants.shift_out, shifted_h_gradient, joints, context.workspace);

  auto normalized_y = context.make_normalized_y_buffer();
  FrameShift shift_in(constants.shift_in, normalized_y, joints, context.workspace);

  const FrameSpan<T> gemm_input = context.template allocate_tile<T>(context.out),
                     gemm_output_gradient = context.template allocate_tile<T>(context.out);
  FrameRingBuffer gemm_input_gradient(
      constants.frames, frame_size, constants.shift_in.get_span(), context.tile_frames,
      context.workspace, [&](int64_t first, int64_t count, float* destination) HWY_ATTR {
        for (int64_t t = 0; t < count; ++t) {
          shift_out_backward.backward(
              first + t, [h = context.h[first + t], row = gemm_output_gradient[t],
                          position_gradient = accumulators.shift_out.data(),
                          bias_gradient = accumulators.temporal_bias.data()](
                             int64_t i, int64_t c, Vec dh, Vec position_derivative) HWY_ATTR {
                const Vec value = load(h + i), pre_relu_gradient = relu_backward(dh, value);
                add_to(position_gradient + c, value * position_derivative);
                add_to(bias_gradient + c, pre_relu_gradient);
                store(pre_relu_gradient, row + i);
              });
        }
        for (int64_t t = 0; t < count; ++t) {
          shift_in.forward(first + t, [row = gemm_input[t]](int64_t i, int64_t, Vec value)
                                          HWY_ATTR { store(value, row + i); });
        }
        gemm_transposed_accumulate(gemm_input.data, gemm_output_gradient.data, count * joints,
                                   context.out, context.out, constants.precision,
                                   accumulators.temporal.data());
        constants.backward.temporal.multiply(gemm_output_gradient.data, count * joints,
                                             destination);
      });
  FrameShift shift_in_backward(constants.shift_in, gemm_input_gradient, joints, context.workspace);

  for (int64_t frame = 0; frame < constants.frames; ++frame) {
    // Forces the last read of h[frame], which is overwritten below.
    gemm_input_gradient[frame];
    shift_in_backward.backward(
        frame,
        [destination = context.h[frame], y = context.get_y(frame),
         norm = BatchNormView(constants.norm_in), sums = BatchNormSumsView(accumulators.norm_in),
         position_gradient = accumulators.shift_in.data()](int64_t i, int64_t c, Vec gradient,
                                                           Vec position_derivative) HWY_ATTR {
          const Vec value = y(i, c);
          add_to(position_gradient + c, norm.forward(c, value) * position_derivative);
          sums.add(c, gradient, value);
          store(gradient, destination + i);
        });
  }
  accumulators.norm_in.flush();
  for (Accumulator* sums :
       {&accumulators.shift_in, &accumulators.shift_out, &accumulators.temporal_bias})
    sums->flush();
}

/// Calls visit(i, c, dy, y) for each vector of `frame`. dy is the gradient of the input of y's
/// ReLU, and y is the frame's SpatialOutputFrame.
template <class T, class Visit>
HWY_INLINE void for_each_y_gradient(const KernelContext<T>& context, int64_t frame, Visit visit) {
  for_each_vector(
      context.joints, context.out,
      [visit, y = context.get_y(frame), gradient_data = context.h[frame],
       norm = BatchNormView(context.constants.norm_in, context.multiplicity)](int64_t i, int64_t c)
          HWY_ATTR {
            y.prefetch_inputs(i);
            prefetch(gradient_data + i);
            const Vec value = y(i, c);
            visit(i, c, relu_backward(norm.backward(c, value, load(gradient_data + i)), value), y);
          });
}

template <class T>
void reduce_spatial_gradient(const BlockConstants& constants, const SequenceBuffers& sequence,
                             BlockAccumulators& accumulators) {
  const KernelContext<T> context(constants, sequence);
  for (int64_t frame = 0; frame < constants.frames; ++frame) {
    for_each_y_gradient(context, frame,
                        [z_sums = BatchNormSumsView(accumulators.spatial_norm),
                         d_sums = BatchNormSumsView(accumulators.down_norm)](
                            int64_t i, int64_t c, Vec dy, const SpatialOutputFrame<T>& y) HWY_ATTR {
                          z_sums.add(i, dy, load(y.z + i));
                          if (y.has_down) d_sums.add(c, dy, load(y.d + i));
                        });
  }
  accumulators.down_norm.flush();
}

/// The spatial_backward kernel, tiled over frames. `shortcut_gradient_` accumulates the part of x's
/// gradient that comes through the two shortcuts.
template <class T>
class SpatialBackward : KernelContext<T> {
  using KernelContext<T>::constants, KernelContext<T>::joints, KernelContext<T>::in,
      KernelContext<T>::out, KernelContext<T>::x, KernelContext<T>::workspace;

 public:
  static void run(const BlockConstants& constants, const SequenceBuffers& sequence,
                  BlockAccumulators& accumulators) {
    SpatialBackward context(constants, sequence, accumulators);
    for (int64_t first = 0; first < constants.frames; first += context.tile_frames) {
      const int64_t count = std::min(context.tile_frames, constants.frames - first);
      for (int64_t t = 0; t < count; ++t) context.spatial_sum_backward(first + t, t);
      if (constants.has_down)
        context.gemm_backward(context.x[first], context.projection_gradient_, count,
                              constants.backward.down, accumulators.down,
                              context.shortcut_gradient_);
      if (constants.has_skip) context.skip_backward(first, count);
      for (int64_t t = 0; t < count; ++t)
        context.gate_and_shift(context.shift_x_, first + t, context.gemm_input_[t]);
      context.gemm_backward(context.gemm_input_.data, context.gemm_output_gradient_, count,
                            constants.backward.spatial, accumulators.spatial,
                            context.gemm_input_gradient_);
      for (int64_t t = 0; t < count; ++t) context.write_x_gradient(first + t, t);
    }
  }

 private:
  SpatialBackward(const BlockConstants& constants, const SequenceBuffers& sequence,
                  BlockAccumulators& accumulators)
      : KernelContext<T>(constants, sequence),
        accumulators_(accumulators),
        gradient_(get_output_gradient(*this, sequence)),
        x_gradient_{static_cast<T*>(sequence.x_gradient), x.count, x.frame_size} {}

  /// Backpropagates y's gradient through spatial_norm and through the shortcut D, into tile row
  /// `t`.
  void spatial_sum_backward(int64_t frame, int64_t t) {
    const bool has_identity_residual = constants.has_residual && !constants.has_skip;
    for_each_y_gradient(
        *this, frame,
        [dz = dz_, dd = projection_gradient_[t], shortcut_gradient = shortcut_gradient_[t],
         gradient_data = has_identity_residual ? gradient_[frame] : nullptr](
            int64_t i, int64_t c, Vec dy, const SpatialOutputFrame<T>& y) HWY_ATTR {
          store(y.spatial_norm.backward(i, load(y.z + i), dy), dz + i);
          if (y.has_down) {
            store(y.down_norm.backward(c, load(y.d + i), dy), dd + i);
          } else if (gradient_data != nullptr) {
            prefetch(gradient_data + i);
            store(dy + load(gradient_data + i), shortcut_gradient + i);
          } else {
            store(dy, shortcut_gradient + i);
          }
        });
    shift_z_.template apply<+1>([dz = dz_](int64_t i) HWY_ATTR { return load(dz + i); },
                                [destination = gemm_output_gradient_[t]](int64_t i, Vec value)
                                    HWY_ATTR { store(value, destination + i); });
  }

  /// Backward of input · weights: accumulates `weight_gradient`, and writes `input_gradient`.
  void gemm_backward(const T* input, const FrameSpan<T>& gradient, int64_t count,
                     const PackedWeights& transposed_weights, Accumulator& weight_gradient,
                     const FrameSpan<float>& input_gradient) const {
    gemm_transposed_accumulate(input, gradient.data, count * joints, in, out, constants.precision,
                               weight_gradient.data());
    transposed_weights.multiply(gradient.data, count * joints, input_gradient.data);
  }

  void skip_backward(int64_t first, int64_t count) {
    const int64_t strided_count = this->gather_strided(first, count, gemm_input_);
    for_each_vector(
        strided_count * joints, out,
        [destination = projection_gradient_.data,
         gradient_data = gradient_[first / constants.stride], s = this->s[first / constants.stride],
         norm = BatchNormView(constants.skip_norm, this->multiplicity)](int64_t i, int64_t c)
            HWY_ATTR {
              store(norm.backward(c, load(s + i), load(gradient_data + i)), destination + i);
            });
    gemm_backward(gemm_input_.data, projection_gradient_, strided_count, constants.backward.skip,
                  accumulators_.skip, gemm_input_gradient_);
    for (int64_t t = 0; t < strided_count; ++t) {
      for_each_vector(joints, in,
                      [destination = shortcut_gradient_[t * constants.stride],
                       source = gemm_input_gradient_[t]](int64_t i, int64_t)
                          HWY_ATTR { add_to(destination + i, load(source + i)); });
    }
  }

  void write_x_gradient(int64_t frame, int64_t t) {
    shift_x_.template apply<-1>(
        [source = gemm_input_gradient_[t]](int64_t i) HWY_ATTR { return load(source + i); },
        [destination = x_gradient_[frame], x = x[frame], shortcut_gradient = shortcut_gradient_[t],
         gate = constants.gate.data(), gate_gradient = accumulators_.gate.data(),
         x_is_relu_output = constants.has_residual](int64_t i, Vec gated_gradient) HWY_ATTR {
          const Vec value = load(x + i),
                    dx = hn::MulAdd(gated_gradient, load(gate + i), load(shortcut_gradient + i));
          add_to(gate_gradient + i, gated_gradient * value);
          store(x_is_relu_output ? relu_backward(dx, value) : dx, destination + i);
        });
  }

  BlockAccumulators& accumulators_;
  const FrameSpan<T> gradient_, x_gradient_;
  const JointShift shift_x_{joints, in, workspace}, shift_z_{joints, out, workspace};
  const FrameSpan<T> gemm_input_ = this->template allocate_tile<T>(in),
                     gemm_output_gradient_ = this->template allocate_tile<T>(out),
                     projection_gradient_ = this->template allocate_tile<T>(out);
  const FrameSpan<float> gemm_input_gradient_ = this->template allocate_tile<float>(in),
                         shortcut_gradient_ = this->template allocate_tile<float>(in);
  float* const dz_ = workspace.template allocate<float>(joints * out);
};

template <class T>
constexpr shift_gcn::BackwardKernels kBackwardKernels{
    reduce_output_gradient<T>, temporal_backward<T>, reduce_spatial_gradient<T>,
    SpatialBackward<T>::run};

shift_gcn::BackwardKernels get_target_backward_kernels(Precision precision) {
  return precision == Precision::kFp32 ? kBackwardKernels<float> : kBackwardKernels<Bf16>;
}

}  // namespace
}  // namespace skelbench::nn::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace skelbench::nn::cpu {

HWY_EXPORT(get_target_backward_kernels);

shift_gcn::BackwardKernels shift_gcn::get_backward_kernels(Precision precision) {
  return HWY_DYNAMIC_DISPATCH(get_target_backward_kernels)(precision);
}

}  // namespace skelbench::nn::cpu
#endif
