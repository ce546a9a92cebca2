// Operators that pool or rearrange frames.
#include "nn/backends/cpu/sequence_kernel.hpp"
#include "nn/ops/max_pool.hpp"
#include "nn/ops/subsample_frames.hpp"

namespace skelbench::nn::cpu {
namespace {

class MaxPool : public SequenceKernel {
 public:
  explicit MaxPool(int64_t stride) : stride_(stride) {}

  void forward(const SequenceOperands& sequence) override {
    const Operand &x = sequence.inputs[0], &y = sequence.output;
    for (int64_t t = 0; t < y.frames; ++t) {
      get_elementwise_kernels().max_pool(
          {get_window_frame(x, x.value, t, -1), get_window_frame(x, x.value, t, 0),
           get_window_frame(x, x.value, t, 1)},
          y.slice_frames(y.value, t));
    }
  }

  void backward(const SequenceOperands& sequence) override {
    const Operand &x = sequence.inputs[0], &y = sequence.output;
    const Matrix input_gradient = x.get_gradient_accumulator();
    for (int64_t t = 0; t < y.frames; ++t) {
      get_elementwise_kernels().max_pool_backward(
          {get_window_frame(x, x.value, t, -1), get_window_frame(x, x.value, t, 0),
           get_window_frame(x, x.value, t, 1)},
          y.slice_frames(y.value, t), y.slice_frames(y.gradient, t),
          {get_window_frame(x, input_gradient, t, -1), get_window_frame(x, input_gradient, t, 0),
           get_window_frame(x, input_gradient, t, 1)});
    }
  }

 private:
  Matrix get_window_frame(const Operand& x, Matrix matrix, int64_t frame, int64_t offset) const {
    return x.slice_frames(matrix, std::clamp<int64_t>(frame * stride_ + offset, 0, x.frames - 1));
  }

  int64_t stride_;
};

/// Computes each output row as `factor` times a sum of input rows, selected by a RowPattern.
class GatherSum : public SequenceKernel {
 public:
  /// Output row (frame t, joint j) sums the input rows
  /// t · frame_step + j · joint_step + i · term_step, for i in [0, term_count).
  struct RowPattern {
    int64_t frame_step, joint_step = 1, term_count = 1, term_step = 0;
  };

  explicit GatherSum(RowPattern pattern, float factor = 1) : pattern_(pattern), factor_(factor) {}

  bool is_cheap_to_recompute() const override { return pattern_.term_count == 1; }

  void forward(const SequenceOperands& sequence) override {
    for_each_term(sequence.output, sequence.inputs[0].value, sequence.output.value,
                  [&](Matrix x, Matrix y, bool accumulate) {
                    get_elementwise_kernels().scale(x, factor_, {y, accumulate});
                  });
  }

  void backward(const SequenceOperands& sequence) override {
    for_each_term(sequence.output, sequence.inputs[0].get_gradient_accumulator(),
                  sequence.output.gradient, [&](Matrix x, Matrix y, bool /*accumulate*/) {
                    get_elementwise_kernels().scale(y, factor_, {x, true});
                  });
  }

 private:
  template <class Visit>
  void for_each_term(const Operand& output, Matrix x, Matrix y, const Visit& visit) const {
    for (int64_t t = 0; t < output.frames; ++t) {
      for (int64_t term = 0; term < pattern_.term_count; ++term) {
        visit(x.stride_rows(pattern_.joint_step,
                            t * pattern_.frame_step + term * pattern_.term_step, output.joints),
              output.slice_frames(y, t), term > 0);
      }
    }
  }

  RowPattern pattern_;
  float factor_;
};

}  // namespace

Value record_operator(const ops::MaxPool& op, ValueShape shape, const Value& x) {
  return add_kernel<MaxPool>({x}, shape, op.stride);
}

Value record_operator(const ops::SubsampleFrames& op, ValueShape shape, const Value& x) {
  return add_kernel<GatherSum>({x}, shape,
                               GatherSum::RowPattern{.frame_step = op.stride * x.joints});
}

Value record_operator(const ops::AverageFrames& /*op*/, ValueShape shape, const Value& x) {
  return add_kernel<GatherSum>(
      {x}, shape,
      GatherSum::RowPattern{.frame_step = 0, .term_count = x.frames, .term_step = x.joints},
      1.0F / x.frames);
}

Value record_operator(const ops::SwapFramesAndJoints& /*op*/, ValueShape shape, const Value& x) {
  return add_kernel<GatherSum>({x}, shape,
                               GatherSum::RowPattern{.frame_step = 1, .joint_step = x.joints});
}

}  // namespace skelbench::nn::cpu
