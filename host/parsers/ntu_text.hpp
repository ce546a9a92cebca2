#pragma once

#include "parsers/lines.hpp"
#include "parsers/ntu_tracks.hpp"

namespace skelbench {

/// Parses the `text` of a .skeleton file. Bodies (the skeletons that the Kinect detected) are
/// matched across frames by tracking id, and the first two in `order` are kept. The result's
/// `persons` is 0 if no frame contains a body.
ClipValues parse_ntu_text(std::string_view text, BodyOrder order = BodyOrder::kSpread);

}  // namespace skelbench
