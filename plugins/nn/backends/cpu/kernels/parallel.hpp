#pragma once

#include <cstdint>
#include <functional>

namespace skelbench::nn::cpu {

int get_thread_count();

/// Calls work(thread, index) for each index in [0, count). The static schedule depends only on the
/// arguments and get_thread_count(), so reductions are deterministic. `reverse` makes each thread
/// iterate backwards, so that it starts on the data that the previous loop left in cache.
void parallel_for(int64_t count, bool reverse, const std::function<void(int, int64_t)>& work);

}  // namespace skelbench::nn::cpu
