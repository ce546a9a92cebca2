// Input-dependent adjacency: 2s-AGCN's attention, and CTR-GCN's channel-wise topology.
#include <cmath>
#include <numeric>

#include "nn/backends/cpu/kernels/gemm.hpp"
#include "nn/backends/cpu/sequence_kernel.hpp"
#include "nn/ops/add.hpp"

namespace skelbench::nn::cpu {
namespace {

/// Computes softmax(Q · Kᵀ / (head width · frames)) per head, with the GEMM summed over frames. The
/// output is [joints · heads, joints]; the static adjacency is added by a separate node.
class Attention : public SequenceKernel {
 public:
  void forward(const SequenceOperands& sequence) override {
    const Matrix scores = sequence.output.value;
    for_each_frame_and_head(sequence, [&](const HeadSlice& head, int64_t t) {
      gemm(head.slice_queries(sequence.inputs[0].value),
           head.slice_keys(sequence.inputs[0].value).transpose(), head.slice_scores(scores), t > 0);
    });
    for (int64_t row = 0; row < scores.rows; ++row) {
      const std::span values(scores[row], scores.columns);
      const float max_score = std::ranges::max(values), scale = get_score_scale(sequence);
      float total = 0;
      for (float& value : values) total += value = std::exp((value - max_score) * scale);
      for (float& value : values) value /= total;
    }
  }

  void backward(const SequenceOperands& sequence) override {
    const Operand &x = sequence.inputs[0], &y = sequence.output;
    Workspace workspace;
    const Matrix score_gradient = allocate_matrix(workspace, y.value.rows, y.value.columns);
    for (int64_t row = 0; row < score_gradient.rows; ++row) {
      const float *probabilities = y.value[row], *gradient = y.gradient[row];
      const float mean_gradient =
          std::inner_product(probabilities, probabilities + score_gradient.columns, gradient, 0.0F);
      for (int64_t v = 0; v < score_gradient.columns; ++v)
        score_gradient[row][v] =
            probabilities[v] * (gradient[v] - mean_gradient) * get_score_scale(sequence);
    }
    for_each_frame_and_head(sequence, [&](const HeadSlice& head, int64_t /*t*/) {
      gemm(head.slice_scores(score_gradient), head.slice_keys(x.value),
           head.slice_queries(x.gradient), x.gradient.accumulate);
      gemm(head.slice_scores(score_gradient).transpose(), head.slice_queries(x.value),
           head.slice_keys(x.gradient), x.gradient.accumulate);
    });
  }

 private:
  /// Selects one head's keys and queries in one frame, and that head's rows of the scores.
  struct HeadSlice {
    int64_t head_index, head_count, width, first_row, joints;

    Matrix slice_keys(Matrix x) const {
      return x.slice_rows(first_row, joints).slice_columns(head_index * width, width);
    }
    Matrix slice_queries(Matrix x) const {
      return slice_keys(x.slice_columns(head_count * width, head_count * width));
    }
    Matrix slice_scores(Matrix scores) const {
      return scores.stride_rows(head_count, head_index, joints);
    }
  };

  static int64_t get_head_width(const SequenceOperands& sequence) {
    return sequence.inputs[0].value.columns / (2 * sequence.output.joints);
  }
  static float get_score_scale(const SequenceOperands& sequence) {
    return 1.0F / (get_head_width(sequence) * sequence.inputs[0].frames);
  }

  template <class Visit>
  static void for_each_frame_and_head(const SequenceOperands& sequence, const Visit& visit) {
    const Operand& x = sequence.inputs[0];
    for (int64_t t = 0; t < x.frames; ++t) {
      for (int64_t head_index = 0; head_index < sequence.output.joints; ++head_index)
        visit(HeadSlice{head_index, sequence.output.joints, get_head_width(sequence), t * x.joints,
                        x.joints},
              t);
    }
  }
};

class PairDifferences : public SequenceKernel {
 public:
  bool is_cheap_to_recompute() const override { return true; }

  void forward(const SequenceOperands& sequence) override {
    const Matrix pose = sequence.inputs[0].value, out = sequence.output.value;
    for (int64_t u = 0; u < pose.rows; ++u) {
      get_elementwise_kernels().tanh_of_difference(pose.stride_rows(0, u, pose.rows),
                                                   pose.slice_columns(out.columns, out.columns),
                                                   out.slice_rows(u * pose.rows, pose.rows));
    }
  }

  void backward(const SequenceOperands& sequence) override {
    const Matrix pose_gradient = sequence.inputs[0].get_gradient_accumulator();
    const int64_t joints = pose_gradient.rows, width = sequence.output.value.columns;
    Workspace workspace;
    const Matrix difference_gradient = allocate_matrix(workspace, joints, width);
    for (int64_t u = 0; u < joints; ++u) {
      get_elementwise_kernels().tanh_backward(
          sequence.output.value.slice_rows(u * joints, joints),
          sequence.output.gradient.slice_rows(u * joints, joints), difference_gradient);
      get_elementwise_kernels().sum_rows(difference_gradient, 1, pose_gradient[u]);
      get_elementwise_kernels().scale(difference_gradient, -1,
                                      {pose_gradient.slice_columns(width, width), true});
    }
  }
};

/// Implements aggregate_channelwise(). Both inputs are contiguous, so each can be viewed as a
/// matrix whose elements are channel vectors: x as [frames, joints · groups], and the topology as
/// [joints, joints · groups].
class ChannelwiseAggregation : public SequenceKernel {
 public:
  void forward(const SequenceOperands& sequence) override {
    const Operand &x = sequence.inputs[0], &y = sequence.output;
    multiply(sequence, view_as_vectors(sequence, x.value),
             view_as_vectors(sequence, sequence.inputs[1].value).transpose(),
             {view_as_vectors(sequence, y.value)});
  }

  void backward(const SequenceOperands& sequence) override {
    const Operand &x = sequence.inputs[0], &topology = sequence.inputs[1];
    const Matrix gradient = view_as_vectors(sequence, sequence.output.gradient);
    multiply(sequence, gradient, view_as_vectors(sequence, topology.value),
             {view_as_vectors(sequence, x.gradient), x.gradient.accumulate});
    multiply(
        sequence, view_as_vectors(sequence, x.value).transpose(), gradient,
        {view_as_vectors(sequence, topology.gradient).transpose(), topology.gradient.accumulate});
  }

 private:
  static Matrix view_as_vectors(const SequenceOperands& sequence, Matrix matrix) {
    const int64_t channels = sequence.output.value.columns,
                  row_size = sequence.output.joints * matrix.columns;
    return {matrix.data, matrix.rows / sequence.output.joints, row_size / channels, row_size,
            channels};
  }

  static void multiply(const SequenceOperands& sequence, Matrix left, Matrix right,
                       OutputMatrix result) {
    gemm_channelwise(left, right, result, sequence.output.value.columns, result.accumulate);
  }
};

}  // namespace

Value record_operator(const ops::JointAttention& /*op*/, ValueShape shape, const Value& x,
                      const at::Tensor& adjacency) {
  return add(add_kernel<Attention>({x}, shape), x.graph->add_parameter(adjacency));
}

Value record_operator(const ops::PairDifferences& /*op*/, ValueShape shape, const Value& x) {
  return add_kernel<PairDifferences>({x}, shape);
}

Value record_operator(const ops::AggregateChannelwise& /*op*/, ValueShape shape, const Value& x,
                      const Value& topology) {
  return add_kernel<ChannelwiseAggregation>({x, topology}, shape);
}

}  // namespace skelbench::nn::cpu
