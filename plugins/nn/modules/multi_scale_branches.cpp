#include "nn/modules/multi_scale_branches.hpp"

#include "nn/ops/concatenate.hpp"
#include "nn/ops/max_pool.hpp"
#include "nn/ops/subsample_frames.hpp"

namespace skelbench::nn {

MultiScaleBranches::MultiScaleBranches(const Options& options) : options_(options) {
  const int64_t branch_count = options.dilation_count + 2,
                branch_width = options.out / branch_count;
  for (int64_t branch = 0; branch < (branch_width > 0 ? branch_count : 1); ++branch) {
    const int64_t width =
        branch == 0 ? options.out - (branch_count - 1) * branch_width : branch_width;
    const std::string name = std::to_string(branch);
    const bool is_dilated = branch < options.dilation_count, is_last = branch == branch_count - 1;
    pointwise_.push_back(add_module<Convolution>(
        *this, is_last && !options.has_output_norms ? name : name + ".0", options.in, width));
    if (!is_last) hidden_norms_.push_back(add_module<BatchNorm>(*this, name + ".1", width));
    if (is_dilated) {
      dilated_.push_back(
          add_module<Convolution>(*this, name + ".3.conv", width, width,
                                  TemporalWindow{options.kernel_size, options.stride, branch + 1}));
    }
    if (options.has_output_norms)
      output_norms_.push_back(add_module<BatchNorm>(*this,
                                                    name + (is_dilated ? ".3.bn"
                                                            : is_last  ? ".1"
                                                                       : ".4"),
                                                    width));
  }
}

AddInput MultiScaleBranches::operator()(const Value& x) const {
  const int64_t branch_width = options_.out / (options_.dilation_count + 2),
                last_branch_offset = options_.out - branch_width;
  const Value projected = convolve_all(pointwise_, x);
  const Value hidden =
      relu(batch_norm(projected.slice_channels(0, last_branch_offset), hidden_norms_));
  std::vector<Value> outputs;
  int64_t channel_offset = 0;
  for (const auto& convolution : dilated_) {
    outputs.push_back(
        (*convolution)(hidden.slice_channels(channel_offset, convolution->weight.size(0))));
    channel_offset += outputs.back().channels;
  }
  if (branch_width > 0) {
    outputs.push_back(
        max_pool(hidden.slice_channels(channel_offset, branch_width), options_.stride));
    outputs.push_back(subsample_frames(projected.slice_channels(last_branch_offset, branch_width),
                                       options_.stride));
  }
  return options_.has_output_norms ? batch_norm(concatenate(outputs), output_norms_)
                                   : concatenate(outputs);
}

}  // namespace skelbench::nn
