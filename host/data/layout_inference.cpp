#include "data/layout_inference.hpp"

#include <fmt/ranges.h>

#include "data/clip_names.hpp"
#include "data/file_names.hpp"
#include "data/joint_names.hpp"
#include "parsers/lines.hpp"

namespace skelbench {
namespace {

/// Throws AmbiguousLayout if `hints` also matches another pose tracker that has the same joint
/// count as `layout`.
void check_unambiguous(const Layout& layout, const LayoutHints& hints) {
  const std::string_view file = get_file_name(hints.clip_name);
  const bool may_be_3d = hints.channels == 3 && hints.dimensions != 2;
  std::string_view alternatives;
  if (layout.name == "ntu" && !(may_be_3d && starts_with_pattern(file, kNtuNamePattern))) {
    alternatives = "ntu for a Kinect v2, or to body25 for OpenPose";
  } else if (layout.name == "body25" && (hints.dimensions != 2 || hints.channels != 3)) {
    alternatives = "body25 for OpenPose, or to ntu for a Kinect v2";
  } else if (layout.name == "nw_ucla" &&
             !(may_be_3d && starts_with_pattern(file, kNwUclaNamePattern))) {
    alternatives =
        "nw_ucla if the hip centre is first, or to a YAML file for another order, such as "
        "UTD-MHAD's";
  }
  if (!alternatives.empty()) {
    throw AmbiguousLayout(fmt::format("{} joints fit more than one layout; set data.layout to {}",
                                      layout.joints.size(), alternatives),
                          layout, layout.name != "ntu" || hints.dimensions > 0);
  }
}

std::optional<JointMatch> try_match_joints(const LayoutHints& hints, const Layout& layout) {
  try {
    return match_joints(hints.joint_names, layout);
  } catch (const ParseError&) {
    return std::nullopt;
  }
}

}  // namespace

bool accepts_channels(const Layout& layout, int64_t channels, int dimensions) {
  // MediaPipe exports often omit z.
  if (layout.name == "mediapipe") return true;
  return dimensions == 0 ? channels >= layout.dimensions : dimensions == layout.dimensions;
}

Layout infer_layout(const LayoutHints& hints) {
  const Layout* count_match = nullptr;
  std::vector<std::string> descriptions;
  for (const Layout& layout : get_builtin_layouts()) {
    descriptions.push_back(
        fmt::format("{} ({} joints, {}D)", layout.name, layout.joints.size(), layout.dimensions));
    bool matches_count = hints.joints == std::ssize(layout.joints);
    if (!hints.joint_names.empty()) {
      const std::optional<JointMatch> match = try_match_joints(hints, layout);
      if (match && 2 * match->named_count > layout.joints.size()) return layout;
      // Axis names without joint names (x, y, x, y) do not delimit persons.
      matches_count =
          match && match->aliases.empty() && (matches_count || !hints.joint_names[0].empty());
    }
    if (count_match == nullptr && matches_count &&
        accepts_channels(layout, hints.channels, hints.dimensions))
      count_match = &layout;
  }
  if (count_match != nullptr) {
    check_unambiguous(*count_match, hints);
    return *count_match;
  }
  const std::vector<std::string>& names = hints.joint_names;
  throw SettingError(
      "data.layout",
      "the data has {} joints{} with {} channels{}, which fit no built-in layout; set data.layout "
      "to a YAML file that describes them, or to one of: {}",
      hints.joints,
      names.empty() ? "" : fmt::format(" ({:?} to {:?})", names.front(), names.back()),
      hints.channels, hints.dimensions > 0 ? fmt::format(" in {}D", hints.dimensions) : "",
      fmt::join(descriptions, ", "));
}

}  // namespace skelbench
