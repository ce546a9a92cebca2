#pragma once

#include "nn/backends/dispatch.hpp"
#include "nn/modules/shift_gcn_block.hpp"

namespace skelbench::nn::ops {

/// Consecutive Shift-GCN blocks, each from [sequences, frames, joints, in] to [sequences,
/// ⌈frames / stride⌉, joints, out], where a sequence is one person's frames in one clip. The blocks
/// are one operator because the CPU backend fuses kernels across blocks. Every block but the first
/// has a residual.
struct ShiftGcn {
  const ShiftGcnBlocks& blocks;
  /// The parameters of all `blocks`, in block order.
  at::TensorList parameters;
  /// The encoder's input [clips, persons, ...], in which SequenceGroups finds the absent (all-zero)
  /// persons to deduplicate.
  at::Tensor batch;
  bool training;

  at::Tensor run_reference(const at::Tensor& x) const;

  /// Returns the autograd inputs: `x`, followed by `parameters`.
  std::vector<at::Tensor> list_inputs(const at::Tensor& x) const {
    std::vector<at::Tensor> inputs{x};
    inputs.append_range(parameters);
    return inputs;
  }
};

}  // namespace skelbench::nn::ops

#ifdef SKELBENCH_OPERATOR_TESTS
#include "nn/ops/test_case.hpp"

namespace skelbench::nn::test {

/// Returns a test case in which `blocks` gives each block's output channels and stride. The
/// temporal offsets lie within about ±`max_offset`.
inline Case make_shift_gcn_case(const std::string& name, ValueShape shape,
                                const std::vector<std::array<int64_t, 2>>& blocks,
                                double max_offset = 1) {
  return {"ShiftGcn: " + name, shape, [=](Context& context, const at::Tensor& x) {
            ShiftGcnBlocks modules;
            for (const auto [out, stride] : blocks) {
              const int64_t in = modules.empty() ? shape.channels : modules.back()->options.out;
              const auto block = context.get_module<ShiftGcnBlock>(
                  "block" + std::to_string(modules.size()),
                  ShiftGcnBlock::Options{shape.joints, in, out, stride, !modules.empty(), false});
              if (context.is_first_run) {
                block->offsets_in.detach().mul_(max_offset);
                block->offsets_out.detach().mul_(max_offset);
              }
              modules.push_back(block);
            }
            return dispatch(
                ops::ShiftGcn{modules, context.parameters(), context.batch, context.is_training()},
                x, context.options);
          }};
}

inline const CaseTable kShiftGcnCases{
    make_shift_gcn_case("identity shortcuts", {9, 5, 7}, {{7, 1}, {7, 1}}),
    make_shift_gcn_case("projections, stride 2", {13, 3, 3}, {{9, 1}, {19, 2}}),
    make_shift_gcn_case("one joint", {17, 1, 5}, {{6, 1}}),
    make_shift_gcn_case("more joints than a warp, several tiles", {19, 35, 3}, {{5, 1}, {7, 2}}),
    make_shift_gcn_case("more channels than a warp", {6, 3, 5}, {{35, 1}}),
    make_shift_gcn_case("offsets beyond the clip", {8, 3, 5}, {{9, 1}, {9, 2}}, 12),
};

}  // namespace skelbench::nn::test
#endif
