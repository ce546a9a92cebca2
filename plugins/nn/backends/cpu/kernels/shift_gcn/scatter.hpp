// Conversion between an unpadded float tensor [sequences, rows, channels] and the kernels'
// activations, in which one channel-padded sequence represents a group of identical sequences.
#pragma once

#include <span>

#include "nn/backends/cpu/kernels/gemm.hpp"

namespace skelbench::nn::cpu {

/// Copies `sequence` to output[index], without its padding, for each index in `group`.
void scatter_sequence(const void* sequence, Precision precision, int64_t rows, int64_t channels,
                      std::span<const int64_t> group, float* output);

/// Backward of scatter_sequence: sums `gradients` over `group`, applies the backward of the ReLU
/// that produced `outputs`, and writes the result to `sequence`.
void gather_sequence_gradient(const float* gradients, const float* outputs,
                              std::span<const int64_t> group, int64_t rows, int64_t channels,
                              Precision precision, void* sequence);

}  // namespace skelbench::nn::cpu
