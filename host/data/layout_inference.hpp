// Infers a built-in layout for data that does not specify one.
#pragma once

#include "base/error.hpp"
#include "data/layout.hpp"

namespace skelbench {

/// The properties of a clip from which its layout is inferred.
struct LayoutHints {
  /// If `joint_names` is not empty, `joints` counts the joints of all persons.
  int64_t joints = 0, channels = 0;
  /// The number of coordinate channels; 0 if the source does not specify it.
  int dimensions = 0;
  /// NTU's and NW-UCLA's clip names identify their layouts.
  std::string clip_name;
  /// The joint names in the clip's header; empty if it has no header.
  std::vector<std::string> joint_names;
};

/// Several layouts match the data, so data.layout must select one.
class AmbiguousLayout : public SettingError {
 public:
  AmbiguousLayout(const std::string& message, const Layout& candidate, bool has_known_dimensions)
      : SettingError("data.layout", "{}", message),
        candidate(candidate.name),
        has_known_dimensions(has_known_dimensions) {}

  /// A built-in layout with the data's joint count, which is enough to count the clips.
  std::string candidate;
  /// Whether the data's dimensions are the same for all matching layouts.
  bool has_known_dimensions;
};

/// Returns the built-in layout that matches evidence.joint_names, or else the only one that matches
/// evidence.joints. Throws SettingError if there is none, and AmbiguousLayout if several pose
/// trackers have that joint count.
Layout infer_layout(const LayoutHints& hints);

/// Returns whether the pose tracker that defines `layout` can output `channels` channels, of which
/// `dimensions` (0 if unknown) are coordinates.
bool accepts_channels(const Layout& layout, int64_t channels, int dimensions);

}  // namespace skelbench
