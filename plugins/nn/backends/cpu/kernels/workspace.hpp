// Scratch memory for the CPU kernels, and the channel padding of their activations.
#pragma once

#include <hwy/aligned_allocator.h>

#include <cstdint>

namespace skelbench::nn::cpu {

using AlignedFloats = hwy::AlignedVector<float>;

/// Rounds up to a multiple of 16 floats, the widest SIMD vector of any target.
constexpr int64_t pad_channels(int64_t channels) { return (channels + 15) / 16 * 16; }

/// A scoped allocator of scratch memory. Its thread-local blocks are reused between kernels, so
/// they stay in cache. Instances must be destroyed in reverse order of construction.
class Workspace {
 public:
  Workspace();
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;
  ~Workspace();

  /// Returns aligned, uninitialized memory, valid until this Workspace is destroyed.
  template <class T>
  T* allocate(int64_t count) {
    return static_cast<T*>(allocate_bytes(count * sizeof(T)));
  }

 private:
  static void* allocate_bytes(size_t size);

  size_t first_block_;
};

}  // namespace skelbench::nn::cpu
