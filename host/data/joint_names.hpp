// Matches the joint names of a header, or of another layout, to those of a layout.
#pragma once

#include <span>

#include "data/layout.hpp"

namespace skelbench {

/// Returns a normalized key for each of `names`, which is equal for spellings such as left_wrist,
/// WristLeft and "L wrist". A prefix or suffix that all names share is removed, so j7 has the key
/// 7.
std::vector<std::string> get_joint_keys(std::span<const std::string> names);

struct JointMatch {
  /// For each person and each joint of the layout, an index into the header's joints.
  std::vector<int32_t> order;
  /// The header's names in the layout's order; empty if they are the layout's names or just
  /// indices.
  std::vector<std::string> aliases;
  /// The number of joints that were matched by name, rather than by number or position.
  size_t named_count = 0;
};

/// Matches a header's joint `names`, which repeat for each person, to the joints of `layout`. If
/// `layout` has all the names, joints are matched by name. Otherwise numbered joints are sorted,
/// and others keep their order. Throws ParseError if the joint count differs, or if the resulting
/// order contradicts layout.joints or layout.aliases.
JointMatch match_joints(std::span<const std::string> names, const Layout& layout);

/// Throws SettingError if two or more joint names have different indices in `selected_layout` and
/// `format_layout`.
void check_joint_order(const Layout& selected_layout, const Layout& format_layout);

/// Describes the first joint name that differs between `model` and `other`, which have equal joint
/// counts, as in `"head" as joint 0, but the model takes "hip"`. Returns an empty string if none
/// differs.
std::string describe_joint_difference(const Layout& model, const Layout& other);

}  // namespace skelbench
