// Elementwise kernels on the activations of one sequence (one person in one clip), viewed as
// matrices with one column per channel. `multiplicity` is the number of identical sequences in the
// batch that this sequence represents, including itself (see SequenceGroups).
#pragma once

#include "nn/backends/cpu/kernels/batch_norm.hpp"
#include "nn/backends/cpu/kernels/matrix.hpp"

namespace skelbench::nn::cpu {

/// A kernel's destination. The result is added to it if `accumulate`, and otherwise overwrites it.
struct OutputMatrix : Matrix {
  bool accumulate = false;
};

/// One operand of `add`. It counts as zero if `value.data` is null.
struct AddOperand {
  Matrix value;
  /// The batch norm to apply to `value`, or null.
  const BatchNormState* norm = nullptr;
  // Outputs of add_backward: the gradient dy and, if there is a batch norm, its Σdy and Σdy·x.
  OutputMatrix gradient;
  BatchNormSums* moments = nullptr;
};

/// The kernels compiled for the best instruction set of this processor.
struct ElementwiseKernels {
  /// destination = factor · source
  void (*scale)(Matrix source, float factor, OutputMatrix destination);
  /// sums[c] += factor · Σ source[row, c]
  void (*sum_rows)(Matrix source, float factor, float* sums);

  /// Adds multiplicity·x and multiplicity·x² to `moments`.
  void (*accumulate_statistics)(Matrix x, float multiplicity, BatchNormSums& moments);
  /// Computes the gradient of the batch norm's input `x` from the `gradient` of its output.
  void (*batch_norm_backward)(Matrix x, Matrix gradient, const BatchNormState& norm,
                              float multiplicity, OutputMatrix destination);

  void (*add)(const AddOperand& a, const AddOperand& b, bool apply_relu, Matrix out);
  /// Writes each operand's gradient with respect to its normalized value, and adds to its
  /// `moments` the gradient sums Σdy and Σdy·x.
  void (*add_backward)(const AddOperand& a, const AddOperand& b, bool apply_relu, Matrix out,
                       Matrix gradient);

  /// Writes the elementwise maximum of the three `source` frames to `out`. At either end of the
  /// clip, the caller passes one frame twice.
  void (*max_pool)(const Matrix (&source)[3], Matrix out);
  /// Adds `gradient` to destination[i], for the first i whose source[i] equals `out`.
  void (*max_pool_backward)(const Matrix (&source)[3], Matrix out, Matrix gradient,
                            const Matrix (&destination)[3]);

  /// Zeroes each value with `probability`, and scales the rest by 1 / (1 - probability). The mask
  /// depends only on `seed`, so backward can regenerate it.
  void (*dropout)(Matrix source, uint32_t seed, float probability, OutputMatrix destination);

  /// out = tanh(a - b)
  void (*tanh_of_difference)(Matrix a, Matrix b, Matrix out);
  /// destination = gradient · (1 - out²)
  void (*tanh_backward)(Matrix out, Matrix gradient, Matrix destination);
};

const ElementwiseKernels& get_elementwise_kernels();

}  // namespace skelbench::nn::cpu
