#pragma once

#include "nn/backends/apply.hpp"
#include "nn/ops/temporal_window.hpp"

namespace skelbench::nn {

namespace ops {

struct Convolution {
  TemporalWindow window;
  int64_t out;

  ValueShape get_output_shape(ValueShape x) const {
    return {window.count_output_frames(x.frames), x.joints, out};
  }

  at::Tensor run_reference(const at::Tensor& x, const at::Tensor& weight,
                           const at::Tensor& bias) const {
    if (window.kernel_size == 1)
      return mix_channels(x.slice(1, 0, x.size(1), window.stride), weight.squeeze(2), bias);
    return at::conv2d(x.permute({0, 3, 1, 2}), weight.unsqueeze(3), bias, {window.stride, 1},
                      {window.padding, 0}, {window.dilation, 1})
        .permute({0, 2, 3, 1});
  }

  static at::Tensor mix_channels(const at::Tensor& x, const at::Tensor& weight,
                                 const at::Tensor& bias) {
    return bias.defined() && bias.dim() == 2 ? at::linear(x, weight) + bias
                                             : at::linear(x, weight, bias);
  }
};

}  // namespace ops

/// Convolves along the frames, with zero padding. `weight` is [out, in, kernel_size]. `bias` is
/// [out] or undefined; with one tap it may be [joints, out].
inline Value convolve(const Value& x, const at::Tensor& weight, const at::Tensor& bias,
                      TemporalWindow window = {}) {
  return apply_operator(ops::Convolution{window, weight.size(0)}, x, weight, bias);
}

}  // namespace skelbench::nn

#ifdef SKELBENCH_OPERATOR_TESTS
#include "nn/ops/test_case.hpp"

namespace skelbench::nn::test {

inline Case make_convolution_case(const std::string& name, ValueShape shape, int64_t out,
                                  TemporalWindow window) {
  return {"convolve: " + name, shape, [=](Context& context, const Value& x) {
            return convolve(x,
                            context.get_parameter("weight", {out, x.channels, window.kernel_size}),
                            context.get_parameter("bias", {out}), window);
          }};
}

inline const CaseTable kConvolutionCases{
    make_convolution_case("pointwise, several tiles", {27, 25, 5}, 19, {}),
    make_convolution_case("pointwise, strided", {7, 3, 17}, 3, {1, 2}),
    make_convolution_case("dilated, strided", {13, 5, 7}, 9, {5, 2, 2}),
    make_convolution_case("window longer than the clip", {2, 1, 3}, 35, {9}),
    make_convolution_case("unpadded", {15, 3, 5}, 7, {.kernel_size = 3, .stride = 3, .padding = 0}),
    make_convolution_case("Winograd", {23, 3, 19}, 33, {9}),
    {"convolve: no bias",
     {5, 3, 7},
     [](Context& context, const Value& x) {
       return convolve(x, context.get_parameter("weight", {9, 7, 3}), {}, {3});
     }},
    {"convolve: a bias for each joint",
     {5, 3, 7},
     [](Context& context, const Value& x) {
       return convolve(x, context.get_parameter("weight", {9, 7, 1}),
                       context.get_parameter("bias", {3, 9}));
     }},
};

}  // namespace skelbench::nn::test
#endif
