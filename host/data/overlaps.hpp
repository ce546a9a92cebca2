// Finds clips that were cut from one recording, and so share frames without being equal.
#pragma once

#include "data/dataset.hpp"

namespace skelbench {

/// A frame run is this many consecutive poses of one person, each different from the previous one.
/// A shorter run would match the boundary frame of adjacent clips, and constant poses would give
/// false positives.
inline constexpr int kFrameRunLength = 3;

/// Returns the hash of each frame run of a clip, ordered by person and then by frame.
std::vector<uint64_t> hash_frame_runs(const Dataset& dataset, const ClipInfo& clip);

/// Returns the groups of clips in `dataset` that have a frame run in common. The result is cached
/// by dataset.digest.
std::vector<Indices> find_overlapping_clips(const Dataset& dataset);

}  // namespace skelbench
