#include <stdexcept>

#include "nn/backends/cuda/kernels/launch.hpp"

namespace skelbench::nn::cuda {
namespace {

__device__ Index3 to_index3(uint3 index) {
  return {static_cast<int>(index.x), static_cast<int>(index.y), static_cast<int>(index.z)};
}

dim3 to_dim3(Index3 size) { return dim3(size.x, size.y, size.z); }

template <class Kernel>
__global__ void __launch_bounds__(LaunchConfig::kWarpSize* LaunchConfig::kWarpSize)
    global_kernel(const Kernel kernel, const LaunchConfig config, float* partial_sums) {
  run_thread(kernel, config, partial_sums, to_index3(blockIdx), to_index3(threadIdx));
}

void check_cuda(cudaError_t error) {
  if (error != cudaSuccess) throw std::runtime_error(cudaGetErrorString(error));
}

}  // namespace

int get_resident_block_count(const AnyKernel& kernel, const LaunchConfig& config) {
  int device = 0, multiprocessor_count = 0, blocks_per_multiprocessor = 0;
  check_cuda(cudaGetDevice(&device));
  check_cuda(cudaDeviceGetAttribute(&multiprocessor_count, cudaDevAttrMultiProcessorCount, device));
  std::visit(
      [&]<class Kernel>(const Kernel&) {
        check_cuda(cudaOccupancyMaxActiveBlocksPerMultiprocessor(
            &blocks_per_multiprocessor, global_kernel<Kernel>,
            config.get_block_size().x * config.get_block_size().y, 0));
      },
      kernel);
  return multiprocessor_count * blocks_per_multiprocessor;
}

void launch(const AnyKernel& kernel, const LaunchConfig& config, float* partial_sums,
            void* stream) {
  std::visit(
      [&](const auto& typed_kernel) {
        global_kernel<<<to_dim3(config.get_grid_size()), to_dim3(config.get_block_size()), 0,
                        static_cast<cudaStream_t>(stream)>>>(typed_kernel, config, partial_sums);
      },
      kernel);
  check_cuda(cudaGetLastError());
}

}  // namespace skelbench::nn::cuda
