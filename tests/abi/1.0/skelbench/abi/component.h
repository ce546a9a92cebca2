/* The six kinds of component, and the functions that each provides. */
#ifndef SKELBENCH_ABI_COMPONENT_H
#define SKELBENCH_ABI_COMPONENT_H

#include "host.h"

enum {
  SB_AUGMENTATION = 1,
  SB_VIEW_SELECTOR = 2,
  SB_ENCODER = 3,
  SB_PARTITIONER = 4,
  SB_OBJECTIVE = 5,
  SB_COMBINER = 6
};

/* What an objective needs. It is given nothing else. */
enum {
  SB_NEEDS_LABELS = 1,
  SB_NEEDS_VIEWS = 2, /* a sample is a take, seen train.views times; without this, it is one clip */
  SB_NEEDS_PARTS = 4
};

/* What a component promises. */
enum {
  /* Each training step runs the same operations, so that a GPU may record one step and replay it.
   * Outside create, it uses no tensor's memory, and none of apply, zeros, uniform and normal. A
   * partitioner may, and promises instead that it always gives the same weights. */
  SB_REPLAYABLE = 1
};

/* One training batch of N samples. Its clips are ordered by view, then by sample. */
typedef struct sb_batch {
  uint32_t size;
  int32_t partition_count;
  sb_tensor* clips;        /* [views * N, persons, frames, joints, channels] */
  sb_tensor* map;          /* the encoder's output for them */
  sb_tensor* features;     /* [views, N, channels]: the map's mean */
  sb_tensor* const* parts; /* [views, N, parts, channels] for each partitioner */
  sb_tensor* labels;       /* int64 [N], or null */
  sb_tensor* samples;      /* int64 [N]: tells the samples apart, alike in every epoch */
  /* After set_momentum, the last view goes through the slow copy of the model and gives these
   * features, [N, channels], with no gradient. The tensors above then lack that view. */
  sb_tensor* keys;
} sb_batch;

/* Fill in the functions of your kind and leave the others null. Calls on one instance never
 * overlap, but may come from different threads. */
typedef struct sb_component {
  uint32_t size;
  int32_t kind;
  uint64_t needs;
  const char* name; /* lower case, digits and underscores */
  const char* summary;

  /* Declares the options. May be null. */
  sb_status (*describe)(sb_call* call);
  /* Makes an instance. Fail here, with the reason, if the options do not suit the setup: the host
   * creates every component once before anything trains. Both may be null. */
  sb_status (*create)(sb_call* call, const sb_setup* setup, void** self);
  void (*destroy)(void* self);

  /* Augmentation: one contiguous float32 clip in main memory, with its recorded number of frames,
   * to a clip that may differ in that number alone. A person absent from a frame is all zeros, and
   * must stay so.
   * View selector, encoder: a batch to a batch of the shape given to set_output.
   * Combiner: the losses as a vector, in the order of setup->names, to a scalar. */
  sb_status (*forward)(void* self, sb_call* call, sb_tensor* input, sb_tensor** output);

  /* Partitioner: weights [parts, frames, joints] over the feature map. None is negative, and the
   * host scales each part's to sum to 1. */
  sb_status (*partition)(void* self, sb_call* call, sb_tensor** weights);

  /* Objective: a vector of losses, in the order of add_loss. */
  sb_status (*losses)(void* self, sb_call* call, const sb_batch* batch, sb_tensor** losses);
  /* Objective with a classifier of its own: features [N, channels] to scores [N, classes]. */
  sb_status (*classify)(void* self, sb_call* call, sb_tensor* features, sb_tensor** scores);

  uint64_t promises;
} sb_component;

#endif
