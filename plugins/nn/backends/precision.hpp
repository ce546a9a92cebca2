#pragma once

namespace skelbench::nn {

/// The floating-point type of activations and GEMM operands. Accumulation is always in fp32.
enum class Precision { kFp32, kBf16 };

}  // namespace skelbench::nn
