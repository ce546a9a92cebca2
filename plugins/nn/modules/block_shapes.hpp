#pragma once

#include <skelbench/plugin.h>

#include <vector>

namespace skelbench::nn {

struct BlockShape {
  int64_t in, out, stride;
  bool residual;
};

/// Returns ST-GCN's ten-block architecture, which its successors share: blocks 5 and 8 double the
/// channels and halve the frames, and block 1 has no residual. Sets `shape` to the output shape.
inline std::vector<BlockShape> make_block_shapes(sb_shape& shape, int64_t width) {
  std::vector<BlockShape> blocks;
  for (int number = 1; number <= 10; ++number) {
    const int64_t stride = number == 5 || number == 8 ? 2 : 1;
    width *= stride;
    blocks.push_back({shape.channels, width, stride, number > 1});
    shape.channels = width;
    shape.frames = (shape.frames + stride - 1) / stride;
  }
  return blocks;
}

}  // namespace skelbench::nn
