// The mapping of a kernel to CUDA threads. Each thread owns one (joint, channel) pair and one
// partition of the frame tiles, so its partial sums need no atomics and are deterministic.
#pragma once

#include <algorithm>
#include <variant>

#include "nn/backends/cuda/kernels/shift_gcn.hpp"

namespace skelbench::nn::cuda {

template <class... T>
using KernelVariant =
    std::variant<FinalizeBatchNorm, GateJoints<T>..., AccumulateStatistics<T>..., AddRelu<T>...,
                 ShiftIn<T>..., ShiftOut<T>..., AddReluBackward<T>..., BatchNormBackward<T>...,
                 ShiftOutBackward<T>..., ShiftInBackward<T>..., GateJointsBackward<T>...>;
using AnyKernel = KernelVariant<float, c10::BFloat16>;

struct Index3 {
  int x, y, z;
};

/// A thread block has one warp of 32 channels per joint, so the joint shift's loads hit its L1
/// cache.
struct LaunchConfig {
  static constexpr int kWarpSize = 32;

  SKELBENCH_HOST_DEVICE int count_tiles_per_sequence() const {
    return (frames + kTileFrames - 1) / kTileFrames;
  }
  Index3 get_block_size() const { return {kWarpSize, std::min(joints, kWarpSize), 1}; }
  Index3 get_grid_size() const {
    return {(channels + kWarpSize - 1) / kWarpSize, (joints + kWarpSize - 1) / kWarpSize,
            partition_count};
  }

  /// Uses as many partitions as fit in `max_blocks` thread blocks, with at least one tile each.
  void set_partition_count(int max_blocks) {
    partition_count = std::clamp(max_blocks / (get_grid_size().x * get_grid_size().y), 1,
                                 sequences * count_tiles_per_sequence());
  }

  int sequences, frames, joints, channels;
  int partition_count = 1;
};

/// Runs one thread. `partial_sums` is [partitions, Kernel::kSumCount, joints, channels], or null.
template <class Kernel>
SKELBENCH_HOST_DEVICE void run_thread(const Kernel& kernel, const LaunchConfig& config,
                                      float* partial_sums, Index3 block, Index3 thread) {
  const int channel = block.x * LaunchConfig::kWarpSize + thread.x;
  ThreadCoordinate coordinate{0,
                              0,
                              block.y * LaunchConfig::kWarpSize + thread.y,
                              channel,
                              config.joints,
                              config.channels,
                              channel % config.joints};
  if (coordinate.joint >= config.joints || coordinate.channel >= config.channels) return;
  const int tiles_per_sequence = config.count_tiles_per_sequence();
  const int64_t tile_count = int64_t{config.sequences} * tiles_per_sequence;
  const auto first_tile = static_cast<int>(tile_count * block.z / config.partition_count),
             end_tile = static_cast<int>(tile_count * (block.z + 1) / config.partition_count);
  coordinate.sequence = first_tile / tiles_per_sequence;
  coordinate.frame = first_tile % tiles_per_sequence * kTileFrames;
  float sums[Kernel::kSumCount + 1] = {};
  for (int tile = first_tile; tile < end_tile; ++tile) {
    kernel(coordinate, sums);
    coordinate.frame += kTileFrames;
    if (coordinate.frame >= config.frames) coordinate.frame = 0, ++coordinate.sequence;
  }
  if (partial_sums == nullptr) return;
  if constexpr (requires { kernel.sums_direction; })
    coordinate = coordinate.shift_joint(kernel.sums_direction);
  for (int i = 0; i != Kernel::kSumCount; ++i)
    partial_sums[(block.z * Kernel::kSumCount + i) * config.joints * config.channels +
                 coordinate.get_column()] = sums[i];
}

/// Runs every thread sequentially on the CPU, to test the kernels without a GPU.
void emulate(const AnyKernel& kernel, const LaunchConfig& config, float* partial_sums);

// Only in a CUDA build. Both throw if CUDA fails.

/// Returns how many thread blocks of `kernel` can be resident on the current GPU at once.
int get_resident_block_count(const AnyKernel& kernel, const LaunchConfig& config);
/// Launches `kernel` asynchronously on `stream`, which is a cudaStream_t.
void launch(const AnyKernel& kernel, const LaunchConfig& config, float* partial_sums, void* stream);

}  // namespace skelbench::nn::cuda
