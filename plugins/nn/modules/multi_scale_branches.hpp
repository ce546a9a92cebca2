#pragma once

#include "nn/modules/convolution.hpp"

namespace skelbench::nn {

/// MS-G3D's multi-scale temporal convolution, also used by CTR-GCN and ST-GCN++. It has
/// `dilation_count` dilated convolution branches, a max-pool branch and a subsampling branch. Each
/// starts with a pointwise convolution, followed (except in the last branch) by batch norm and
/// ReLU. If `out` is not divisible by the branch count, the first branch gets the remainder.
class MultiScaleBranches : public torch::nn::Module {
 public:
  struct Options {
    int64_t in, out, stride, kernel_size, dilation_count;
    /// Whether each branch ends with a batch norm.
    bool has_output_norms = true;
  };

  explicit MultiScaleBranches(const Options& options);

  /// Concatenates the branches' outputs. The Addend has no batch norm unless `has_output_norms`.
  AddInput operator()(const Value& x) const;

 private:
  Options options_;
  Convolutions pointwise_, dilated_;
  std::vector<std::shared_ptr<BatchNorm>> hidden_norms_, output_norms_;
};

}  // namespace skelbench::nn
