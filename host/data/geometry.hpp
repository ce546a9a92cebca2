// Coordinate transforms. Except for scale_to_box(), each is computed from the first person and
// applied to all persons.
#pragma once

#include "data/dataset.hpp"
#include "data/poses.hpp"

namespace skelbench {

/// Translates the layout's centre to the origin: in each frame if `every_frame` is set, otherwise
/// by one offset, taken from the first frame in which the centre is present.
void center_clip(Poses clip, const DatasetSchema& schema, bool every_frame);

/// Rotates `clip` so that the spine lies along z and then the shoulders along x, in the first frame
/// in which both are present. In 2D, the spine lies along y.
void align_to_body(Poses clip, const DatasetSchema& schema);

/// Divides the coordinates of `clip` by the spine's mean length.
void scale_by_spine(Poses clip, const DatasetSchema& schema);

/// Scales each axis to the range [-1, 1] over the whole clip.
void scale_to_box(Poses clip, const DatasetSchema& schema);

}  // namespace skelbench
