#pragma once

#include <algorithm>
#include <skelbench/plugin.hpp>
#include <span>

namespace skelbench {

/// Returns the indices of the joints named in the option `joints`.
inline std::vector<int64_t> parse_joints_option(const Setup& setup) {
  const sb_layout& layout = setup.layout();
  const std::vector<std::string> names(layout.joint_names, layout.joint_names + layout.joints);
  std::vector<int64_t> joints;
  for (const std::string& name : setup.texts("joints")) {
    joints.push_back(std::ranges::find(names, name) - names.begin());
    if (joints.back() < layout.joints) continue;
    std::string message = "the layout has no joint \"" + name + "\"; it has";
    for (const std::string& layout_name : names) message += " " + layout_name;
    throw std::invalid_argument(message);
  }
  return joints;
}

/// Returns the index of each leaf joint, followed by the index of the root of its tree.
inline std::vector<int64_t> find_leaf_root_pairs(const sb_layout& layout) {
  const std::span parents(layout.parents, layout.joints);
  std::vector<int64_t> joints;
  for (int32_t joint = 0; joint < layout.joints; ++joint) {
    if (std::ranges::count(parents, joint) > 0) continue;
    int32_t root = joint;
    while (parents[root] != root) root = parents[root];
    joints.insert(joints.end(), {joint, root});
  }
  if (joints.empty())
    throw std::invalid_argument("the layout has no bones, so the option joints is required");
  return joints;
}

}  // namespace skelbench
