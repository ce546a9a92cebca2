#include "nn/graph/schedule.hpp"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

namespace skelbench::nn {
namespace {

/// Assigns each of `nodes` to the earliest fusion group in which all its inputs have been computed.
/// The output of a kernel that reduces over the whole batch is ready only in the next group.
/// Activations are identified by their gradient buffers, because a batch norm's output shares its
/// data buffer with its input.
std::vector<FusionGroup> make_forward_groups(std::vector<Node>& nodes) {
  std::vector<FusionGroup> groups;
  std::map<int, size_t> ready_group_by_buffer;
  for (Node& node : nodes) {
    size_t index = 0;
    for (const Edge& input : node.inputs)
      index = std::max(index, ready_group_by_buffer[input.gradient.buffer]);
    groups.resize(std::max(groups.size(), index + 1));
    groups[index].steps.push_back({&node, /*is_backward=*/false});
    size_t& output_group = ready_group_by_buffer[node.output.gradient.buffer];
    output_group = std::max(output_group, index + (node.kernel->needs_all_sequences() ? 1 : 0));
  }
  return groups;
}

std::vector<int> list_buffers(const Step& step) {
  std::vector<int> buffers;
  const auto append_buffers = [&](const Edge& edge) {
    buffers.push_back(edge.data.buffer);
    if (step.is_backward) buffers.push_back(edge.gradient.buffer);
  };
  std::ranges::for_each(step.node->inputs, append_buffers);
  append_buffers(step.node->output);
  return buffers;
}

/// Returns the buffers to recompute in the backward pass: the non-external buffers that only one of
/// `groups` uses, and whose writers are all cheap to recompute.
std::set<int> find_recomputed_buffers(const std::vector<FusionGroup>& groups,
                                      const std::vector<bool>& is_external) {
  std::map<int, std::set<const FusionGroup*>> users_by_buffer;
  std::set<int> expensive, recomputed;
  for (const FusionGroup& group : groups) {
    for (const Step& step : group.steps) {
      for (const int buffer : list_buffers(step)) users_by_buffer[buffer].insert(&group);
      if (!step.node->kernel->is_cheap_to_recompute())
        expensive.insert(step.node->output.data.buffer);
    }
  }
  for (const auto& [buffer, users] : users_by_buffer) {
    if (users.size() == 1 && !expensive.contains(buffer) && !is_external[buffer])
      recomputed.insert(buffer);
  }
  return recomputed;
}

std::vector<FusionGroup> make_backward_groups(const std::vector<FusionGroup>& forward,
                                              const std::set<int>& recomputed,
                                              const std::vector<bool>& is_external) {
  std::vector<FusionGroup> groups;
  std::set<std::pair<int, int64_t>> written_gradients;
  for (const FusionGroup& group : forward | std::views::reverse) {
    std::vector<Step>& steps = groups.emplace_back().steps;
    std::ranges::copy_if(group.steps, std::back_inserter(steps), [&](const Step& step) {
      return recomputed.contains(step.node->output.data.buffer);
    });
    for (const Step& step : group.steps | std::views::reverse) {
      steps.push_back({step.node, /*is_backward=*/true});
      for (Edge& input : step.node->inputs) {
        // Slices of a buffer are equal or disjoint, so the first column identifies one.
        const auto [buffer, first_column] = input.gradient;
        input.accumulate =
            !written_gradients.emplace(buffer, first_column).second || is_external[buffer];
      }
    }
  }
  return groups;
}

void plan_buffers(Schedule& schedule, const std::set<int>& recomputed,
                  const std::vector<bool>& is_external) {
  struct Use {
    FusionGroup* group;
    Step* step;
  };
  // A recomputed buffer has separate lifetimes in the forward and backward passes. Maps (buffer,
  // is_recomputed_copy) to the first and last use.
  std::map<std::pair<int, bool>, std::pair<Use, Use>> lifetimes;
  for (std::vector<FusionGroup>* groups : {&schedule.forward, &schedule.backward}) {
    for (FusionGroup& group : *groups) {
      for (Step& step : group.steps) {
        for (const int buffer : list_buffers(step)) {
          if (is_external[buffer]) continue;
          const Use use{&group, &step};
          const bool is_recomputed_copy =
              groups == &schedule.backward && recomputed.contains(buffer);
          lifetimes.try_emplace({buffer, is_recomputed_copy}, use, use).first->second.second = use;
        }
      }
    }
  }
  for (const auto& [key, lifetime] : lifetimes) {
    const auto& [first, last] = lifetime;
    const bool is_thread_local = first.group == last.group;
    (is_thread_local ? first.step->allocations : first.group->allocations).push_back(key.first);
    (is_thread_local ? last.step->releases : last.group->releases).push_back(key.first);
  }
}

}  // namespace

Schedule make_schedule(std::vector<Node>& nodes, const std::vector<bool>& is_external,
                       bool requires_backward) {
  Schedule schedule{make_forward_groups(nodes)};
  const std::set<int> recomputed = find_recomputed_buffers(schedule.forward, is_external);
  if (requires_backward)
    schedule.backward = make_backward_groups(schedule.forward, recomputed, is_external);
  plan_buffers(schedule, recomputed, is_external);
  return schedule;
}

}  // namespace skelbench::nn
