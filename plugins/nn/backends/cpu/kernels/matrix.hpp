#pragma once

#include <cstdint>

namespace skelbench::nn::cpu {

/// A non-owning strided view of floats. Only gemm() and gemm_channelwise() accept a column_stride
/// other than 1.
struct Matrix {
  float* data = nullptr;
  int64_t rows = 0, columns = 0, row_stride = columns, column_stride = 1;

  float* operator[](int64_t row) const { return data + row * row_stride; }

  Matrix slice_rows(int64_t first, int64_t count) const {
    return {(*this)[first], count, columns, row_stride, column_stride};
  }
  Matrix slice_columns(int64_t first, int64_t count) const {
    return {data + first * column_stride, rows, count, row_stride, column_stride};
  }
  /// Returns `count` rows, starting at `first`, `step` rows apart. A step of 0 repeats one row.
  Matrix stride_rows(int64_t step, int64_t first, int64_t count) const {
    return {(*this)[first], count, columns, row_stride * step, column_stride};
  }
  Matrix transpose() const { return {data, columns, rows, column_stride, row_stride}; }
  /// Views the same values with `new_columns` columns. The matrix must be contiguous.
  Matrix reshape(int64_t new_columns) const {
    return {data, rows * columns / new_columns, new_columns};
  }
};

}  // namespace skelbench::nn::cpu
