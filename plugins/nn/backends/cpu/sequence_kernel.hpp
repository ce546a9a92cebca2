#pragma once

#include <span>

#include "nn/backends/cpu/kernels/elementwise.hpp"
#include "nn/backends/cpu/operators.hpp"
#include "nn/graph/graph.hpp"

namespace skelbench::nn::cpu {

inline Matrix allocate_matrix(Workspace& workspace, int64_t rows, int64_t columns) {
  return {workspace.allocate<float>(rows * columns), rows, columns};
}

/// A node's input or output for one sequence (one person in one clip). Its matrices have a
/// row for each frame and joint, and a column for each channel.
struct Operand {
  Matrix value;
  /// Set only in the backward pass. Unless `gradient.accumulate` is set, the kernel must write
  /// every element of an input's gradient.
  OutputMatrix gradient;
  int64_t frames = 0, joints = 0;

  /// Returns the rows of frames [first, first + count) of `matrix`, which has the layout of
  /// `value`.
  Matrix slice_frames(Matrix matrix, int64_t first, int64_t count = 1) const {
    return matrix.slice_rows(first * joints, count * joints);
  }
  /// Returns `gradient` for a kernel to add to, after zeroing it unless `gradient.accumulate` is
  /// set.
  Matrix get_gradient_accumulator() const;
};

struct SequenceOperands {
  std::span<const Operand> inputs;
  Operand output;
  int64_t index = 0;
  int thread = 0;
  /// The number of identical sequences in the batch that this sequence represents (see
  /// SequenceGroups).
  float multiplicity = 1;
};

/// A graph node on the CPU. Several threads call forward and backward, each for its own sequences.
class SequenceKernel : public NodeKernel {
 public:
  virtual void forward(const SequenceOperands& sequence) = 0;
  virtual void backward(const SequenceOperands& sequence) = 0;

  /// Hooks for a kernel that reduces over all sequences. They run after the last forward() call and
  /// before the first backward() call. `sequence_count` is the count before deduplication.
  virtual void end_forward(int64_t /*sequence_count*/) {}
  virtual void begin_backward() {}
};

/// Adds a Kernel(arguments...) to the graph of `inputs`, and returns its output.
template <class Kernel, class... Arguments>
Value add_kernel(std::vector<Value> inputs, ValueShape output_shape, Arguments&&... arguments) {
  Graph& graph = *inputs.front().graph;
  return graph.add_node(std::make_unique<Kernel>(std::forward<Arguments>(arguments)...),
                        std::move(inputs), graph.add_value(output_shape));
}

}  // namespace skelbench::nn::cpu
