#include "nn/backends/cpu/kernels/workspace.hpp"

#include <vector>

namespace skelbench::nn::cpu {
namespace {

thread_local std::vector<hwy::AlignedVector<char>> blocks;
thread_local size_t blocks_in_use = 0;

}  // namespace

Workspace::Workspace() : first_block_(blocks_in_use) {}

Workspace::~Workspace() { blocks_in_use = first_block_; }

void* Workspace::allocate_bytes(size_t size) {
  if (blocks_in_use == blocks.size()) blocks.emplace_back();
  hwy::AlignedVector<char>& block = blocks[blocks_in_use++];
  if (block.size() < size) block = hwy::AlignedVector<char>(size);
  return block.data();
}

}  // namespace skelbench::nn::cpu
