#include "nn/graph/sequence_groups.hpp"

#include <ATen/ATen.h>

#include <map>

namespace skelbench::nn {

SequenceGroups::SequenceGroups(const at::Tensor& batch, int64_t sequence_count) {
  const at::Tensor values = batch.defined() && !batch.requires_grad()
                                ? batch.to(at::kFloat).contiguous().view({sequence_count, -1})
                                : at::Tensor();
  const auto is_absent = [&](int64_t sequence) {
    const std::span row(values.const_data_ptr<float>() + sequence * values.size(1), values.size(1));
    return std::ranges::all_of(row, [](float value) { return value == 0; });
  };
  std::map<int64_t, int64_t> absent_group_by_person;
  for (int64_t sequence = 0; sequence < sequence_count; ++sequence) {
    int64_t group = size();
    if (values.defined() && is_absent(sequence))
      group = absent_group_by_person.try_emplace(sequence % batch.size(1), group).first->second;
    if (group == size()) {
      members_.emplace_back();
      first_members_.push_back(sequence);
    }
    members_[group].push_back(sequence);
    group_indices_.push_back(group);
  }
}

at::Tensor SequenceGroups::deduplicate(const at::Tensor& sequences) const {
  return size() == get_sequence_count() ? sequences
                                        : sequences.index_select(0, at::tensor(first_members_));
}

at::Tensor SequenceGroups::expand(const at::Tensor& groups) const {
  return size() == get_sequence_count() ? groups
                                        : groups.index_select(0, at::tensor(group_indices_));
}

}  // namespace skelbench::nn
