/* The shapes and metadata passed to sb_component.create. */
#ifndef SKELBENCH_ABI_SETUP_H
#define SKELBENCH_ABI_SETUP_H

#include "base.h"

/* The shape of one clip or feature map, in row-major order. A batch adds a leading dimension. */
typedef struct sb_shape {
  int64_t persons, frames, joints, channels;
} sb_shape;

/* Joints and bones. Joint indices are zero-based, and each array has one entry per joint. */
typedef struct sb_layout {
  uint32_t size;
  int32_t joints;
  /* 2 or 3: a clip's first `dimensions` channels are coordinates, the rest confidence scores. */
  int32_t dimensions;
  int32_t part_count;
  const char* name;
  const char* const* joint_names;
  const int32_t* parents; /* the root is its own parent */
  const int32_t* parts;   /* zero-based body part index; all 0 when part_count is 0 */
  const int32_t* mirrors; /* the joint on the other side of the body, or the joint itself */
} sb_layout;

typedef struct sb_setup {
  uint32_t size;
  int32_t classes; /* 0 when the data has no labels */
  const sb_layout* layout;
  sb_shape clip; /* the shape of the model's input */
  /* The shape of this component's input; a partitioner's or objective's is the feature map. */
  sb_shape input;
  int32_t views; /* clips per sample */
  int32_t name_count;
  const char* const* names; /* partitioner names (objective) or loss names (combiner) */
  /* Since ABI 1.1: 1 if clips are rotated so that the spine initially lies along the last axis. */
  int32_t aligned;
} sb_setup;

#endif
