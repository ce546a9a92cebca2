#include "nn/modules/block_encoder.hpp"

#include "nn/ops/subgraph.hpp"

namespace skelbench::nn {

void BlockEncoder::describe(Options& options, int64_t default_width) {
  options
      .integer("width", default_width,
               "Channels of the first blocks; the later ones grow in proportion")
      .within(1, 1024);
  declare_backend_options(options);
}

BlockEncoder::BlockEncoder(const Setup& setup, InputNorm norm)
    : backend_options_(read_backend_options(setup)) {
  const Shape& shape = setup.input();
  const int64_t persons = norm == InputNorm::kPerPerson ? shape.persons : 1;
  input_norm_ = add_module<BatchNorm>(*this, "data_bn", persons * shape.joints * shape.channels);
}

at::Tensor BlockEncoder::run_blocks(const Tensor& x, const Tensor& batch) const {
  const auto apply_blocks = [&](Value value) {
    for (const auto& block : blocks_) value = block(value);
    return value;
  };
  const bool can_deduplicate = !(has_dropout_ && is_training());
  return dispatch(ops::Subgraph{apply_blocks, can_deduplicate ? batch : Tensor(), is_training()}, x,
                  backend_options_)
      .unflatten(0, {batch.size(0), batch.size(1)});
}

}  // namespace skelbench::nn
