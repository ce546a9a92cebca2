#pragma once

namespace skelbench {

/// Makes LibTorch reuse large blocks of host memory after their tensors are freed. Every step
/// allocates the same sizes, and page faults on fresh memory cost more than most kernels. The
/// process retains its peak usage, including fragmentation.
void install_caching_allocator();

}  // namespace skelbench
