#pragma once

#include <skelbench/torch_plugin.hpp>

#include "nn/modules/backend_options.hpp"
#include "nn/modules/convolution.hpp"

namespace skelbench::nn {

/// Base class of encoders that apply an input batch norm and then a list of blocks. Each block
/// calls operators of nn/ops, which take and return nn::Value. Parameter names match the authors'
/// checkpoints.
class BlockEncoder : public TorchEncoder {
 public:
  static constexpr uint64_t promises = SB_REPLAYABLE;

  /// Declares the option `width` and the backend options.
  static void describe(Options& options, int64_t default_width = 64);

  virtual Tensor forward(const Tensor& batch) const {
    return run_blocks(normalize_input(batch), batch);
  }

 protected:
  enum class InputNorm { kPerPerson, kShared };

  BlockEncoder(const Setup& setup, InputNorm norm);

  template <class Block, class... Arguments>
  void add_block(const std::string& name, Arguments&&... arguments) {
    blocks_.push_back(
        [block = add_module<Block>(*this, name, std::forward<Arguments>(arguments)...)](
            const Value& x) { return (*block)(x); });
  }

  /// Adds a Block(shape, arguments...) for each shape of make_block_shapes, and declares the output
  /// shape. Each block is named `prefix` plus its index, counted from `first_index`.
  template <class Block, class... Arguments>
  void add_standard_blocks(const Setup& setup, const std::string& prefix, int first_index,
                           const Arguments&... arguments) {
    Shape shape = setup.input();
    for (const BlockShape& block : make_block_shapes(shape, setup.integer("width")))
      add_block<Block>(prefix + std::to_string(first_index++), block, arguments...);
    setup.set_output(shape);
  }

  /// Applies the input batch norm. Returns [clips · persons, frames, joints, channels].
  Tensor normalize_input(const Tensor& batch) const {
    return nn::normalize_input(*input_norm_, batch);
  }
  /// Runs the blocks on `x` [clips · persons, ...], and returns [clips, persons, ...]. `batch` is
  /// the original input, used to deduplicate the all-zero sequences of absent persons (see
  /// SequenceGroups).
  Tensor run_blocks(const Tensor& x, const Tensor& batch) const;

  std::vector<std::function<Value(const Value&)>> blocks_;
  /// Disables deduplication in training, since dropout gives identical inputs different outputs.
  bool has_dropout_ = false;

 private:
  BackendOptions backend_options_;
  std::shared_ptr<BatchNorm> input_norm_;
};

}  // namespace skelbench::nn
