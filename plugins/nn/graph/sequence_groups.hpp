#pragma once

#include <ATen/core/Tensor.h>

#include <span>
#include <vector>

namespace skelbench::nn {

/// Groups the identical sequences of a batch. A sequence is one person's frames in one clip, and is
/// all zeros if that person is absent. Absent persons with the same person index have equal
/// activations, so a backend computes one sequence for each group, and weights it by the group's
/// size in batch norm statistics. Every present person is a group of one.
class SequenceGroups {
 public:
  /// `batch` is [clips, persons, ...], in which an absent person is all zeros. Nothing is grouped
  /// if `batch` is undefined, or if it requires a gradient, because only the sum of each group's
  /// gradients would be available.
  SequenceGroups(const at::Tensor& batch, int64_t sequence_count);

  int64_t size() const { return std::ssize(members_); }
  int64_t get_sequence_count() const { return std::ssize(group_indices_); }
  std::span<const int64_t> operator[](int64_t group) const { return members_[group]; }

  /// deduplicate() maps [sequences, ...] to [groups, ...] by selecting each group's first sequence;
  /// expand() is its inverse.
  at::Tensor deduplicate(const at::Tensor& sequences) const;
  at::Tensor expand(const at::Tensor& groups) const;

 private:
  std::vector<std::vector<int64_t>> members_;
  std::vector<int64_t> first_members_, group_indices_;
};

}  // namespace skelbench::nn
