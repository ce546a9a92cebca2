#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "base/files.hpp"
#include "base/json.hpp"

namespace skelbench {

/// Joints and bones. Joint indices start at 0. `parents`, `parts` and `mirrors` have one entry per
/// joint.
struct Layout {
  /// A point defined as the mean of these joints.
  using Landmark = std::vector<int32_t>;

  std::string name;
  std::vector<std::string> joints;
  /// A root is its own parent.
  std::vector<int32_t> parents;
  /// Each joint's body part, as an index into `part_names`; all 0 if `part_names` is empty.
  std::vector<int32_t> parts;
  /// The index of each joint's left-right counterpart, or its own index if it has none.
  std::vector<int32_t> mirrors;
  std::vector<std::string> part_names;
  /// The point that data.center moves to the origin.
  Landmark center{0};
  /// Segment endpoints: `spine` points from the hips upwards, and `shoulders` from left to right.
  /// The landmarks are empty if the layout does not define the segment.
  std::array<Landmark, 2> spine, shoulders;
  /// The default number of coordinate channels.
  int dimensions = 3;
  /// The joints' names in the clips' headers, if those differ from `joints`; otherwise empty.
  std::vector<std::string> aliases;
};

void to_json(Json& json, const Layout& layout);
void from_json(const Json& json, Layout& layout);

inline constexpr int64_t kMaxJoints = 1024;

const std::vector<std::string>& get_builtin_layout_names();

/// Returns the layouts that get_builtin_layout_names() names, loaded once.
const std::vector<Layout>& get_builtin_layouts();

/// Returns the YAML file for `name_or_path`, which is a built-in layout's name or a file's path.
fs::path get_layout_file(const std::string& name_or_path);

/// Loads the layout `name_or_path`. Throws InputError, with the source location, if it is invalid.
Layout load_layout(const std::string& name_or_path);

}  // namespace skelbench
