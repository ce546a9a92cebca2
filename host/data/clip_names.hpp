// The clip naming schemes of public data sets.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

namespace skelbench {

// Patterns for matches_pattern().
inline constexpr std::string_view kNtuNamePattern = "s###c###p###r###a###";
inline constexpr std::string_view kNwUclaNamePattern = "a##_s##_e##_v##";

/// The fields of a name such as S001C002P003R001A004.
struct NtuName {
  int setup, camera, performer, repetition, action;

  std::string to_string() const;
};

/// Parses `name`, ignoring case, a leading directory and a suffix. Returns nullopt if it is not an
/// NTU clip name.
std::optional<NtuName> parse_ntu_name(std::string_view name);

/// One of NTU's official splits. A clip is a training clip if is_training(name.*field).
struct NtuSplit {
  const char* name;
  int NtuName::* field;
  bool (*is_training)(int);
};

const std::array<NtuSplit, 3>& get_ntu_splits();

}  // namespace skelbench
