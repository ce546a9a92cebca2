#include "nn/backends/cpu/kernels/parallel.hpp"

#include <omp.h>

#include <exception>

namespace skelbench::nn::cpu {

int get_thread_count() { return omp_get_max_threads(); }

void parallel_for(int64_t count, bool reverse, const std::function<void(int, int64_t)>& work) {
  const int thread_count = get_thread_count();
  std::exception_ptr error;
#pragma omp parallel for schedule(static)
  for (int thread = 0; thread < thread_count; ++thread) {
    const int64_t begin = count * thread / thread_count, end = count * (thread + 1) / thread_count;
    try {
      for (int64_t i = begin; i < end; ++i) work(thread, reverse ? begin + end - 1 - i : i);
    } catch (...) {
#pragma omp critical
      error = std::current_exception();
    }
  }
  if (error) std::rethrow_exception(error);
}

}  // namespace skelbench::nn::cpu
