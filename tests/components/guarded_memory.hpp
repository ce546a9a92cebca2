#pragma once

#include <c10/core/Allocator.h>

namespace skelbench {

/// While an instance exists, new CPU tensors are filled with NaN and have NaN guards on both sides,
/// as the CPU kernels' workspaces have throughout this program. A kernel that uses a value from
/// outside a buffer, or an uninitialized one, thus returns NaN.
class GuardedMemory {
 public:
  GuardedMemory();
  GuardedMemory(const GuardedMemory&) = delete;
  GuardedMemory& operator=(const GuardedMemory&) = delete;
  ~GuardedMemory();

  /// Returns the number of buffers, live or freed, whose guards were overwritten since the last
  /// call.
  static int count_overwritten_buffers();

 private:
  c10::Allocator* previous_allocator_;
};

}  // namespace skelbench
