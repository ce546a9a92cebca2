#pragma once

#include "nn/graph/graph.hpp"
#include "nn/ops/convolution.hpp"

namespace skelbench::nn {

namespace ops {

struct GraphConvolution {
  TemporalWindow window;
  int64_t out;

  ValueShape get_output_shape(ValueShape x) const {
    return {window.count_output_frames(x.frames) * window.kernel_size, x.joints, out};
  }

  at::Tensor run_reference(const at::Tensor& x, const at::Tensor& matrices,
                           const at::Tensor& weight, const at::Tensor& bias) const {
    const at::Tensor nodes = at::constant_pad_nd(x, {0, 0, 0, 0, window.padding, window.padding})
                                 .unfold(1, window.kernel_size, window.stride)
                                 .permute({0, 1, 4, 2, 3})
                                 .flatten(2, 3);
    const at::Tensor aggregated = at::einsum("bwkv,btvc->btwkc", {matrices, nodes});
    return Convolution::mix_channels(
        aggregated.reshape({x.size(0), nodes.size(1) * window.kernel_size, x.size(2), -1}), weight,
        bias);
  }
};

}  // namespace ops

/// Aggregates the nodes of each window (the joints of its frames, in order) with each of `count`
/// matrices, then mixes the results' channels. `matrices` is [clips · persons, target nodes, count,
/// source nodes], and `weight` is [out, count · in]. The result has window.kernel_size frames for
/// each window.
inline Value convolve_graph(const Value& x, const Value& matrices, const at::Tensor& weight,
                            const at::Tensor& bias, TemporalWindow window = {}) {
  return apply_operator(ops::GraphConvolution{window, weight.size(0)}, x, matrices, weight, bias);
}

/// Applies convolve_graph with the same `matrices` for every clip and person. Their shape is
/// [target nodes, count, source nodes].
inline Value convolve_graph(const Value& x, const at::Tensor& matrices, const at::Tensor& weight,
                            const at::Tensor& bias, TemporalWindow window = {}) {
  const Value shared =
      x.graph != nullptr ? x.graph->add_parameter(matrices) : Value(matrices.unsqueeze(0));
  return convolve_graph(x, shared, weight, bias, window);
}

}  // namespace skelbench::nn

#ifdef SKELBENCH_OPERATOR_TESTS
#include "nn/ops/test_case.hpp"

namespace skelbench::nn::test {

inline Case make_graph_convolution_case(const std::string& name, ValueShape shape, int64_t count,
                                        TemporalWindow window) {
  return {"convolve_graph: " + name, shape, [=](Context& context, const Value& x) {
            const int64_t nodes = window.kernel_size * x.joints;
            return convolve_graph(x, context.get_parameter("matrices", {nodes, count, nodes}),
                                  context.get_parameter("weight", {19, count * x.channels}),
                                  context.get_parameter("bias", {19}), window);
          }};
}

inline const CaseTable kGraphConvolutionCases{
    make_graph_convolution_case("one node", {3, 1, 1}, 1, {}),
    make_graph_convolution_case("several tiles", {13, 25, 7}, 3, {}),
    make_graph_convolution_case("strided windows", {7, 5, 17}, 2, {5, 2}),
    {"convolve_graph: matrices for each sequence",
     {5, 3, 7},
     [](Context& context, const Value& x) {
       const Value matrices = convolve(x, context.get_parameter("embedding", {3, 7, 3}), {},
                                       {.kernel_size = 3, .padding = 0});
       return convolve_graph(x, matrices, context.get_parameter("weight", {9, 21}),
                             context.get_parameter("bias", {3, 9}));
     }},
};

}  // namespace skelbench::nn::test
#endif
