// bench_floor fp32|bf16 prints the GFLOP/s of oneDNN on cache-sized tiles, with every core busy.
#include <fmt/format.h>

#include "base/progress.hpp"
#include "nn/backends/cpu/kernels/gemm.hpp"
#include "nn/backends/cpu/kernels/parallel.hpp"
#include "nn/backends/cpu/kernels/workspace.hpp"

int main(int argc, char** argv) {
  using namespace skelbench::nn::cpu;
  using skelbench::nn::Precision;
  const bool use_bf16 = argc > 1 && std::string_view(argv[1]) == "bf16" && has_bf16_gemm();
  constexpr int64_t kRows = 400, kWidth = 128, kRepeats = 1000;
  const AlignedFloats ones(kRows * kWidth, 1);
  const PackedWeights weights(ones.data(), kWidth, kWidth, kWidth, 1,
                              use_bf16 ? Precision::kBf16 : Precision::kFp32);
  double peak_gflops = 0;
  for (int round = 0; round < 5; ++round) {
    const skelbench::Stopwatch stopwatch;
    parallel_for(get_thread_count(), false, [&](int, int64_t) {
      AlignedFloats result(kRows * kWidth);
      for (int i = 0; i < kRepeats; ++i) weights.multiply(ones.data(), kRows, result.data());
    });
    peak_gflops = std::max(peak_gflops, 2e-9 * kRows * kWidth * kWidth * kRepeats *
                                            get_thread_count() / stopwatch.get_elapsed_seconds());
  }
  fmt::print("{}\n", peak_gflops);
}
