// Every GEMM of the CPU backend. Each runs on the calling thread, on tiles that fit in cache.
#pragma once

#include <memory>

#include "nn/backends/cpu/kernels/matrix.hpp"
#include "nn/backends/precision.hpp"

namespace skelbench::nn::cpu {

/// Returns whether this processor has bf16 instructions. Emulating them would be slower than fp32.
bool has_bf16_gemm();

// GEMMs on strided fp32 operands, which may be narrow, sliced or transposed, and change with every
// call. These use Highway, because oneDNN would create a primitive, and often copy, for each shape.

/// result = left · right, or result += left · right if `accumulate`. A transposed `left` costs
/// nothing extra; a transposed `right` is packed one element at a time.
void gemm(Matrix left, Matrix right, Matrix result, bool accumulate);

/// Computes `channels` independent GEMMs. Each matrix element is the first of `channels`
/// consecutive floats, one per GEMM, and `result` may have a column_stride too.
void gemm_channelwise(Matrix left, Matrix right, Matrix result, int64_t channels, bool accumulate);

// GEMMs on dense row-major operands in fp32 or bf16, with shapes that recur. These use oneDNN.

/// The right operand [inner, columns] of many GEMMs, in oneDNN's preferred layout.
class PackedWeights {
 public:
  PackedWeights() = default;
  /// Element (i, j) is values[i * row_stride + j * column_stride].
  PackedWeights(const float* values, int64_t inner, int64_t columns, int64_t row_stride,
                int64_t column_stride, Precision precision);

  /// result[rows, columns] = left[rows, inner] · this, or += if `accumulate`.
  void multiply(const void* left, int64_t rows, float* result, bool accumulate = false) const;

 private:
  struct Packed;
  std::shared_ptr<const Packed> packed_;
};

/// sums[inner, columns] += leftᵀ · right, for left[rows, inner] and right[rows, columns].
void gemm_transposed_accumulate(const void* left, const void* right, int64_t rows, int64_t inner,
                                int64_t columns, Precision precision, float* sums);

}  // namespace skelbench::nn::cpu
