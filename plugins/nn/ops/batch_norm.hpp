#pragma once

#include "nn/backends/apply.hpp"
#include "nn/modules/batch_norm.hpp"

namespace skelbench::nn {

namespace ops {

struct BatchNorm {
  BatchNorms norms;

  ValueShape get_output_shape(ValueShape x) const { return x; }

  at::Tensor run_reference(const at::Tensor& x) const {
    if (norms.size() == 1) return norms[0]->forward(x);
    std::vector<at::Tensor> parts;
    int64_t first = 0;
    for (const auto& norm : norms) {
      parts.push_back(norm->forward(x.narrow(3, first, norm->weight.size(0))));
      first += norm->weight.size(0);
    }
    return at::cat(parts, 3);
  }
};

}  // namespace ops

/// Applies each of `norms` to the next consecutive range of the channels of `x`.
inline AddInput batch_norm(const Value& x, BatchNorms norms) {
  return apply_operator<AddInput>(ops::BatchNorm{std::move(norms)}, x);
}

}  // namespace skelbench::nn

#ifdef SKELBENCH_OPERATOR_TESTS
#include "nn/ops/add.hpp"
#include "nn/ops/test_case.hpp"

namespace skelbench::nn::test {

inline AddInput normalize_channels(Context& context, const std::string& name, const Value& x) {
  return batch_norm(x, {context.get_module<BatchNorm>(name, x.channels)});
}

inline const CaseTable kBatchNormCases{
    {"batch_norm: one channel",
     {5, 3, 1},
     [](Context& context, const Value& x) { return add(normalize_channels(context, "norm", x)); }},
    {"batch_norm: two channel ranges",
     {9, 5, 23},
     [](Context& context, const Value& x) {
       return relu(batch_norm(
           x, {context.get_module<BatchNorm>("a", 6), context.get_module<BatchNorm>("b", 17)}));
     }},
    {"batch_norm: both addends, then a residual",
     {7, 3, 33},
     [](Context& context, const Value& x) {
       const AddInput a = normalize_channels(context, "a", x),
                      b = normalize_channels(context, "b", x);
       const Value y = relu(a, b);
       return relu(normalize_channels(context, "c", y), y);
     }},
};

}  // namespace skelbench::nn::test
#endif
