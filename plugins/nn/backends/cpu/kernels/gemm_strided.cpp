#include "nn/backends/cpu/kernels/gemm.hpp"

#include <array>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "nn/backends/cpu/kernels/gemm_strided.cpp"
#include <hwy/foreach_target.h>

#include "nn/backends/cpu/kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace skelbench::nn::cpu::HWY_NAMESPACE {
namespace {

// Tile sizes. A tile's accumulators must fit in registers: 32 on AVX-512, and 16 on other targets.
constexpr int kMaxTileVectors = kLanes == 16 ? 4 : 2;
constexpr int kMaxTileRows = 8;
constexpr int get_max_tile_rows(int64_t vectors) {
  return vectors == kMaxTileVectors ? 6 : kMaxTileRows;
}
/// The channelwise microkernel's tile has this many rows and columns.
constexpr int kChannelwiseTile = kLanes == 16 ? 5 : 3;
/// The size of a packed panel of `right`: 24 KiB, so that it stays in the L1 cache.
constexpr int64_t kPanelFloats = 6144;

/// Splits [0, total) into the fewest near-equal chunks of at most `max_size`, and calls
/// visit(first, count) for each.
template <class Visit>
HWY_INLINE void for_each_chunk(int64_t total, int64_t max_size, const Visit& visit) {
  const int64_t chunk_count = (total + max_size - 1) / max_size, base_size = total / chunk_count,
                remainder = total % chunk_count;
  for (int64_t chunk = 0, first = 0; chunk < chunk_count; ++chunk) {
    const int64_t count = base_size + (chunk < remainder ? 1 : 0);
    visit(first, count);
    first += count;
  }
}

/// Multiplies left[Rows, depth] by the packed panel[depth, Vectors * kLanes] into `result`.
template <int Rows, int Vectors>
HWY_NOINLINE void run_microkernel(const Matrix& left, const float* panel, const Matrix& result,
                                  bool accumulate) {
  Vec sums[Rows][Vectors];
  const float* left_rows[Rows];
  HWY_UNROLL(8)
  for (int row = 0; row < Rows; ++row) {
    left_rows[row] = left[row];
    HWY_UNROLL(4)
    for (int v = 0; v < Vectors; ++v) {
      sums[row][v] = zero();
      __builtin_prefetch(result[row] + v * kLanes, 1);
    }
  }
  const int64_t step = left.column_stride, end = left.columns * step;
  for (int64_t k = 0; k != end; k += step, panel += Vectors * kLanes) {
    Vec panel_row[Vectors];
    HWY_UNROLL(4)
    for (int v = 0; v < Vectors; ++v) panel_row[v] = load(panel + v * kLanes);
    HWY_UNROLL(8)
    for (int row = 0; row < Rows; ++row) {
      const Vec factor = broadcast(left_rows[row][k]);
      HWY_UNROLL(4)
      for (int v = 0; v < Vectors; ++v)
        sums[row][v] = hn::MulAdd(factor, panel_row[v], sums[row][v]);
    }
  }
  const Matrix out = result;
  const PartialVector tail{out.columns - (Vectors - 1) * kLanes};
  HWY_UNROLL(8)
  for (int row = 0; row < Rows; ++row) {
    HWY_UNROLL(4)
    for (int v = 0; v < Vectors - 1; ++v)
      store_or_accumulate(FullVector(), sums[row][v], out[row] + v * kLanes, accumulate);
    store_or_accumulate(tail, sums[row][Vectors - 1], out[row] + (Vectors - 1) * kLanes,
                        accumulate);
  }
}

/// The microkernel for each tile shape, at index (vectors - 1) * kMaxTileRows + rows - 1.
constexpr auto kMicrokernels = []<int... I>(std::integer_sequence<int, I...>) {
  return std::array{
      run_microkernel<std::min(I % kMaxTileRows + 1, get_max_tile_rows(I / kMaxTileRows + 1)),
                      I / kMaxTileRows + 1>...};
}(std::make_integer_sequence<int, kMaxTileRows * kMaxTileVectors>());

/// Copies `right` to the row-major panel[right.rows, width], zero-padding each row.
void pack_panel(Matrix right, int64_t width, float* panel) {
  if (right.column_stride == 1) {
    for_each_matrix_vector(right, [=](int64_t row, int64_t c, auto lanes) HWY_ATTR {
      store(lanes.load(right[row] + c), panel + row * width + c);
    });
    return;
  }
  for (int64_t row = 0; row < right.rows; ++row) {
    const float* const source = right[row];
    float* const destination = panel + row * width;
    store(zero(), destination + width - kLanes);
    HWY_UNROLL(4)
    for (int64_t c = 0; c < right.columns; ++c) destination[c] = source[c * right.column_stride];
  }
}

void run_gemm(Matrix left, Matrix right, Matrix result, bool accumulate) {
  HWY_ALIGN_MAX float panel[kPanelFloats];
  for_each_chunk(
      (right.columns + kLanes - 1) / kLanes, kMaxTileVectors, [&](int64_t v, int64_t vectors) {
        const int64_t column = v * kLanes, width = vectors * kLanes;
        const int64_t columns = std::min(width, right.columns - column);
        for_each_chunk(right.rows, kPanelFloats / width, [&](int64_t k, int64_t depth) {
          pack_panel(right.slice_rows(k, depth).slice_columns(column, columns), width, panel);
          for_each_chunk(left.rows, get_max_tile_rows(vectors), [&](int64_t row, int64_t rows) {
            kMicrokernels[(vectors - 1) * kMaxTileRows + rows - 1](
                left.slice_rows(row, rows).slice_columns(k, depth), panel,
                result.slice_rows(row, rows).slice_columns(column, columns), accumulate || k > 0);
          });
        });
      });
}

/// Packs kChannelwiseTile rows of `source`, starting at row `first`, into `destination` as
/// [columns, kChannelwiseTile, kLanes]. Rows past the end are zeros.
void pack_channelwise(Matrix source, int64_t first, PartialVector lanes, float* destination) {
  for (int64_t row = 0; row < kChannelwiseTile; ++row) {
    const PartialVector valid_lanes{first + row < source.rows ? lanes.count : 0};
    const float* const source_row = source[std::min(first + row, source.rows - 1)];
    for (int64_t k = 0; k < source.columns; ++k)
      store(valid_lanes.load(source_row + k * source.column_stride),
            destination + (k * kChannelwiseTile + row) * kLanes);
  }
}

/// Computes one tile of `result` for kLanes channels, from operands packed by pack_channelwise().
HWY_NOINLINE void run_channelwise_microkernel(const float* left, const float* right, int64_t depth,
                                              Matrix result, PartialVector lanes, bool accumulate) {
  Vec sums[kChannelwiseTile * kChannelwiseTile];
  HWY_UNROLL(25)
  for (Vec& sum : sums) sum = zero();
  for (int64_t k = 0; k < depth * kChannelwiseTile * kLanes; k += kChannelwiseTile * kLanes) {
    HWY_UNROLL(25)
    for (int i = 0; i < kChannelwiseTile * kChannelwiseTile; ++i) {
      sums[i] = hn::MulAdd(load(left + k + i / kChannelwiseTile * kLanes),
                           load(right + k + i % kChannelwiseTile * kLanes), sums[i]);
    }
  }
  HWY_UNROLL(25)
  for (int i = 0; i < kChannelwiseTile * kChannelwiseTile; ++i) {
    if (i / kChannelwiseTile < result.rows && i % kChannelwiseTile < result.columns)
      store_or_accumulate(
          lanes, sums[i],
          result[i / kChannelwiseTile] + i % kChannelwiseTile * result.column_stride, accumulate);
  }
}

void run_gemm_channelwise(Matrix left, Matrix right, Matrix result, int64_t channels,
                          bool accumulate) {
  const int64_t depth = left.columns, packed_row_size = depth * kLanes;
  Workspace workspace;
  float* const packed_left = workspace.allocate<float>(kChannelwiseTile * packed_row_size);
  float* const packed_right =
      workspace.allocate<float>((right.columns + kChannelwiseTile) * packed_row_size);
  for (int64_t c = 0; c < channels;
       c += kLanes, left.data += kLanes, right.data += kLanes, result.data += kLanes) {
    const PartialVector lanes{std::min(kLanes, channels - c)};
    for (int64_t column = 0; column < right.columns; column += kChannelwiseTile)
      pack_channelwise(right.transpose(), column, lanes, packed_right + column * packed_row_size);
    for (int64_t row = 0; row < left.rows; row += kChannelwiseTile) {
      pack_channelwise(left, row, lanes, packed_left);
      for (int64_t column = 0; column < right.columns; column += kChannelwiseTile) {
        run_channelwise_microkernel(
            packed_left, packed_right + column * packed_row_size, depth,
            result.slice_rows(row, left.rows - row).slice_columns(column, right.columns - column),
            lanes, accumulate);
      }
    }
  }
}

}  // namespace
}  // namespace skelbench::nn::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace skelbench::nn::cpu {

HWY_EXPORT(run_gemm);
HWY_EXPORT(run_gemm_channelwise);

void gemm(Matrix left, Matrix right, Matrix result, bool accumulate) {
  if (left.rows > 0 && left.columns > 0)
    HWY_DYNAMIC_DISPATCH(run_gemm)(left, right, result, accumulate);
}

void gemm_channelwise(Matrix left, Matrix right, Matrix result, int64_t channels, bool accumulate) {
  HWY_DYNAMIC_DISPATCH(run_gemm_channelwise)(left, right, result, channels, accumulate);
}

}  // namespace skelbench::nn::cpu
#endif
