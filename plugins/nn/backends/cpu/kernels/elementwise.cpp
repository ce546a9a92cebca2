#include "nn/backends/cpu/kernels/elementwise.hpp"

#include <optional>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "nn/backends/cpu/kernels/elementwise.cpp"
#include <hwy/foreach_target.h>
// After foreach_target.h, as are all headers that depend on the instruction set.
#include <hwy/contrib/math/math-inl.h>

#include "nn/backends/cpu/kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace skelbench::nn::cpu::HWY_NAMESPACE {
namespace {

void scale(Matrix source, float factor, OutputMatrix destination) {
  for_each_matrix_vector(destination, [=](int64_t row, int64_t c, auto lanes) HWY_ATTR {
    store_or_accumulate(lanes, lanes.load(source[row] + c) * broadcast(factor),
                        destination[row] + c, destination.accumulate);
  });
}

void sum_rows(Matrix source, float factor, float* sums) {
  for (int64_t first = 0; first < source.rows; first += 32) {
    const Matrix row_block = source.slice_rows(first, std::min<int64_t>(32, source.rows - first));
    for_each_matrix_vector(
        row_block.slice_rows(0, 1), [=](int64_t, int64_t c, auto lanes) HWY_ATTR {
          Vec sum = zero();
          for (int64_t row = 0; row < row_block.rows; ++row) sum += lanes.load(row_block[row] + c);
          store_or_accumulate(lanes, sum * broadcast(factor), sums + c, /*accumulate=*/true);
        });
  }
}

// `multiplicity` is the number of identical input sequences that `x` represents (see
// SequenceGroups).
void accumulate_statistics(Matrix x, float multiplicity, BatchNormSums& moments) {
  for_each_matrix_vector(
      x, [=, sums = BatchNormSumsView(moments)](int64_t row, int64_t c, auto lanes) HWY_ATTR {
        const Vec value = lanes.load(x[row] + c);
        sums.add(c, value * broadcast(multiplicity), value);
      });
  moments.flush();
}

void batch_norm_backward(Matrix x, Matrix gradient, const BatchNormState& norm_state,
                         float multiplicity, OutputMatrix destination) {
  for_each_matrix_vector(x, [=, norm = BatchNormView(norm_state, multiplicity)](
                                int64_t row, int64_t c, auto lanes) HWY_ATTR {
    prefetch(x[row] + c);
    prefetch(gradient[row] + c);
    store_or_accumulate(lanes,
                        norm.backward(c, lanes.load(x[row] + c), lanes.load(gradient[row] + c)),
                        destination[row] + c, destination.accumulate);
  });
}

/// A by-value copy of an AddOperand, which the compiler can keep in registers.
class AddOperandView {
 public:
  explicit AddOperandView(const AddOperand& operand)
      : value_(operand.value), gradient_(operand.gradient) {
    if (operand.norm != nullptr) norm_.emplace(*operand.norm);
    if (operand.moments != nullptr) gradient_sums_.emplace(*operand.moments);
  }

  template <class Lanes>
  HWY_INLINE Vec forward(int64_t row, int64_t c, Lanes lanes) const {
    if (value_.data == nullptr) return zero();
    prefetch(value_[row] + c);
    const Vec value = lanes.load(value_[row] + c);
    return norm_ ? norm_->forward(c, value) : value;
  }

  template <class Lanes>
  HWY_INLINE void backward(int64_t row, int64_t c, Lanes lanes, Vec gradient) const {
    if (gradient_.data == nullptr) return;
    prefetch(gradient_[row] + c);
    store_or_accumulate(lanes, gradient, gradient_[row] + c, gradient_.accumulate);
    if (!gradient_sums_) return;
    prefetch(value_[row] + c);
    gradient_sums_->add(c, gradient, lanes.load(value_[row] + c));
  }

 private:
  Matrix value_;
  OutputMatrix gradient_;
  std::optional<BatchNormView> norm_;
  std::optional<BatchNormSumsView> gradient_sums_;
};

void add(const AddOperand& first, const AddOperand& second, bool apply_relu, Matrix out) {
  for_each_matrix_vector(out, [=, a = AddOperandView(first), b = AddOperandView(second)](
                                  int64_t row, int64_t c, auto lanes) HWY_ATTR {
    const Vec total = a.forward(row, c, lanes) + b.forward(row, c, lanes);
    prefetch(out[row] + c);
    lanes.store(apply_relu ? relu(total) : total, out[row] + c);
  });
}

void add_backward(const AddOperand& first, const AddOperand& second, bool apply_relu, Matrix out,
                  Matrix gradient) {
  for_each_matrix_vector(out, [=, a = AddOperandView(first), b = AddOperandView(second)](
                                  int64_t row, int64_t c, auto lanes) HWY_ATTR {
    Vec sum_gradient = lanes.load(gradient[row] + c);
    if (apply_relu) sum_gradient = relu_backward(sum_gradient, lanes.load(out[row] + c));
    a.backward(row, c, lanes, sum_gradient);
    b.backward(row, c, lanes, sum_gradient);
  });
  for (const AddOperand* operand : {&first, &second}) {
    if (operand->moments != nullptr) operand->moments->flush();
  }
}

void max_pool(const Matrix (&source)[3], Matrix out) {
  for_each_matrix_vector(out, [&](int64_t row, int64_t c, auto lanes) HWY_ATTR {
    const auto load_tap = [&](int tap) HWY_ATTR { return lanes.load(source[tap][row] + c); };
    lanes.store(hn::Max(load_tap(0), hn::Max(load_tap(1), load_tap(2))), out[row] + c);
  });
}

void max_pool_backward(const Matrix (&source)[3], Matrix out, Matrix gradient,
                       const Matrix (&destination)[3]) {
  for_each_matrix_vector(out, [&](int64_t row, int64_t c, auto lanes) HWY_ATTR {
    Vec unassigned_gradient = lanes.load(gradient[row] + c);
    for (int tap = 0; tap < 3; ++tap) {
      const auto is_maximum = lanes.load(source[tap][row] + c) == lanes.load(out[row] + c);
      store_or_accumulate(lanes, hn::IfThenElseZero(is_maximum, unassigned_gradient),
                          destination[tap][row] + c,
                          /*accumulate=*/true);
      unassigned_gradient = hn::IfThenZeroElse(is_maximum, unassigned_gradient);
    }
  });
}

void dropout(Matrix source, uint32_t seed, float probability, OutputMatrix destination) {
  const hn::RebindToUnsigned<Tag> uint32_tag;
  const auto drop_threshold = static_cast<uint32_t>(probability * 0x1p32);
  for_each_matrix_vector(destination, [=](int64_t row, int64_t c, auto lanes) HWY_ATTR {
    // Counter-based random bits: an xorshift-multiply hash of the element index and the seed.
    auto bits = hn::Iota(uint32_tag, static_cast<uint32_t>(row * destination.columns + c) + seed);
    for (const uint32_t multiplier : {0x9E3779B1U, 0x85EBCA6BU + 2 * seed, 0xC2B2AE35U}) {
      bits = (bits ^ hn::ShiftRight<15>(bits)) * hn::Set(uint32_tag, multiplier);
    }
    const Vec scaled = lanes.load(source[row] + c) * broadcast(1 / (1 - probability));
    store_or_accumulate(
        lanes,
        hn::IfThenZeroElse(hn::RebindMask(Tag(), bits < hn::Set(uint32_tag, drop_threshold)),
                           scaled),
        destination[row] + c, destination.accumulate);
  });
}

void tanh_of_difference(Matrix a, Matrix b, Matrix out) {
  for_each_matrix_vector(out, [=](int64_t row, int64_t c, auto lanes) HWY_ATTR {
    lanes.store(hn::Tanh(Tag(), lanes.load(a[row] + c) - lanes.load(b[row] + c)), out[row] + c);
  });
}

void tanh_backward(Matrix out, Matrix gradient, Matrix destination) {
  for_each_matrix_vector(out, [=](int64_t row, int64_t c, auto lanes) HWY_ATTR {
    const Vec value = lanes.load(out[row] + c);
    lanes.store(lanes.load(gradient[row] + c) * hn::NegMulAdd(value, value, broadcast(1)),
                destination[row] + c);
  });
}

const ElementwiseKernels* get_target_kernels() {
  static constexpr ElementwiseKernels kKernels{scale,
                                               sum_rows,
                                               accumulate_statistics,
                                               batch_norm_backward,
                                               add,
                                               add_backward,
                                               max_pool,
                                               max_pool_backward,
                                               dropout,
                                               tanh_of_difference,
                                               tanh_backward};
  return &kKernels;
}

}  // namespace
}  // namespace skelbench::nn::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace skelbench::nn::cpu {

HWY_EXPORT(get_target_kernels);

const ElementwiseKernels& get_elementwise_kernels() {
  return *HWY_DYNAMIC_DISPATCH(get_target_kernels)();
}

}  // namespace skelbench::nn::cpu
#endif
