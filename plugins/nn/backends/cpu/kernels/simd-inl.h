// SIMD helpers; each lane holds one channel. Highway compiles every -inl.h file once per target.
#if defined(SKELBENCH_NN_SIMD_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SKELBENCH_NN_SIMD_INL_H
#undef SKELBENCH_NN_SIMD_INL_H
#else
#define SKELBENCH_NN_SIMD_INL_H
#endif

#include <hwy/cache_control.h>
#include <hwy/highway.h>

#include <algorithm>
#include <utility>

#include "nn/backends/cpu/kernels/batch_norm.hpp"
#include "nn/backends/cpu/kernels/matrix.hpp"

HWY_BEFORE_NAMESPACE();
namespace skelbench::nn::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Bf16 = hwy::bfloat16_t;
using Tag = hn::CappedTag<float, 16>;
using Vec = hn::Vec<Tag>;
constexpr int64_t kLanes = hn::MaxLanes(Tag());

HWY_INLINE Vec zero() { return hn::Zero(Tag()); }
HWY_INLINE Vec broadcast(float value) { return hn::Set(Tag(), value); }

// Arithmetic is in float, whatever the type in memory.
HWY_INLINE Vec load(const float* source) { return hn::LoadU(Tag(), source); }
HWY_INLINE Vec load(const Bf16* source) {
  return hn::PromoteTo(Tag(), hn::LoadU(hn::Rebind<Bf16, Tag>(), source));
}
HWY_INLINE void store(Vec value, float* destination) { hn::StoreU(value, Tag(), destination); }
HWY_INLINE void store(Vec value, Bf16* destination) {
  const hn::Rebind<Bf16, Tag> bf16_tag;
  hn::StoreU(hn::DemoteTo(bf16_tag, value), bf16_tag, destination);
}
HWY_INLINE void add_to(float* sums, Vec value) { store(load(sums) + value, sums); }

/// Prefetches `distance_bytes` beyond `address` into L2, for kernels that read sequentially.
template <class T>
HWY_INLINE void prefetch(const T* address, int64_t distance_bytes = 4096) {
  __builtin_prefetch(reinterpret_cast<const char*>(address) + distance_bytes, 0, 2);
}

/// Returns max(value, 0). Propagates NaN, so that a diverged run is detected.
HWY_INLINE Vec relu(Vec value) { return hn::IfThenZeroElse(value < zero(), value); }
/// Returns the gradient of a ReLU's input, given its `output` and the `gradient` of that output.
HWY_INLINE Vec relu_backward(Vec gradient, Vec output) {
  return hn::IfThenElseZero(output > zero(), gradient);
}

/// Calls visit(i, c) for each vector of [rows, channels], with flat index i and channel index c.
/// `visit` is taken by value, so that the compiler can keep its captures in registers.
template <class Visit>
HWY_INLINE HWY_FLATTEN void for_each_vector(int64_t rows, int64_t channels, Visit visit) {
  for (int64_t row = 0; row < rows * channels; row += channels) {
    for (int64_t c = 0; c < channels; c += kLanes) visit(row + c, c);
  }
}

/// Load and store policies for unpadded rows: all lanes, or only the first `count` (the row's
/// tail).
struct FullVector {
  static HWY_INLINE Vec load(const float* source) { return hn::LoadU(Tag(), source); }
  static HWY_INLINE void store(Vec value, float* destination) {
    hn::StoreU(value, Tag(), destination);
  }
};
struct PartialVector {
  int64_t count;

  HWY_INLINE Vec load(const float* source) const {
    return count == kLanes ? FullVector::load(source) : hn::LoadN(Tag(), source, count);
  }
  HWY_INLINE void store(Vec value, float* destination) const {
    count == kLanes ? FullVector::store(value, destination)
                    : hn::StoreN(value, Tag(), destination, count);
  }
};

template <class Lanes>
HWY_INLINE void store_or_accumulate(Lanes lanes, Vec value, float* destination, bool accumulate) {
  lanes.store(accumulate ? value + lanes.load(destination) : value, destination);
}

/// Calls visit(row, column, FullVector or PartialVector) for each vector of a matrix.
template <class Visit>
HWY_INLINE HWY_FLATTEN void for_each_matrix_vector(Matrix matrix, Visit visit) {
  const int64_t full_columns = matrix.columns / kLanes * kLanes,
                tail_columns = matrix.columns % kLanes;
  for (int64_t row = 0; row < matrix.rows; ++row) {
    for (int64_t c = 0; c < full_columns; c += kLanes) visit(row, c, FullVector());
    if (tail_columns > 0) visit(row, full_columns, PartialVector{tail_columns});
  }
}

/// Applies a BatchNormState's coefficients to one sequence (one person in one clip), which
/// represents `multiplicity` identical sequences. `feature` is the feature index of the first lane.
class BatchNormView {
 public:
  explicit BatchNormView(const BatchNormState& norm, float multiplicity = 1)
      : scale_(norm.scale.data()),
        shift_(norm.shift.data()),
        slope_(norm.slope.data()),
        offset_(norm.offset.data()),
        multiplicity_(multiplicity) {}

  HWY_INLINE Vec forward(int64_t feature, Vec x) const {
    return hn::MulAdd(x, load(scale_ + feature), load(shift_ + feature));
  }
  HWY_INLINE Vec backward(int64_t feature, Vec x, Vec gradient) const {
    const Vec statistics_term = hn::MulAdd(x, load(slope_ + feature), load(offset_ + feature));
    return hn::MulAdd(gradient, load(scale_ + feature), statistics_term * broadcast(multiplicity_));
  }

 private:
  const float *scale_, *shift_, *slope_, *offset_;
  float multiplicity_;
};

/// Accumulates batch norm statistics or gradient sums into a Moments.
class BatchNormSumsView {
 public:
  explicit BatchNormSumsView(BatchNormSums& moments)
      : first_(moments.first.data()), second_(moments.second.data()) {}

  /// first += factor, second += factor·x. In the forward pass, `factor` is x times the number of
  /// identical sequences; in the backward pass, it is dy.
  HWY_INLINE void add(int64_t feature, Vec factor, Vec x) const {
    add_to(first_ + feature, factor);
    store(hn::MulAdd(factor, x, load(second_ + feature)), second_ + feature);
  }

 private:
  float *first_, *second_;
};

}  // namespace skelbench::nn::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
