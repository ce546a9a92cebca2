#include "nn/backends/cuda/kernels/launch.hpp"

namespace skelbench::nn::cuda {
namespace {

template <class Visit>
void for_each_index(Index3 size, const Visit& visit) {
  for (int x = 0; x < size.x; ++x) {
    for (int y = 0; y < size.y; ++y) {
      for (int z = 0; z < size.z; ++z) visit(Index3{x, y, z});
    }
  }
}

}  // namespace

void emulate(const AnyKernel& kernel, const LaunchConfig& config, float* partial_sums) {
  std::visit(
      [&](const auto& typed_kernel) {
        for_each_index(config.get_grid_size(), [&](Index3 block) {
          for_each_index(config.get_block_size(), [&](Index3 thread) {
            run_thread(typed_kernel, config, partial_sums, block, thread);
          });
        });
      },
      kernel);
}

}  // namespace skelbench::nn::cuda
