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

/* Flags for sb_component.needs: the optional inputs of an objective. It receives only these. */
enum {
  SB_NEEDS_LABELS = 1,
  SB_NEEDS_VIEWS = 2, /* a sample is train.views clips of one take; otherwise it is one clip */
  SB_NEEDS_PARTS = 4
};

/* Flags for sb_component.promises: guarantees that allow the host to optimize. */
enum {
  /* Every training step runs the same operations, so the host may capture it as a CUDA graph.
   * Outside create, the component must not access tensor memory or call apply, zeros, uniform or
   * normal. A partitioner is exempt, but must always return the same weights. */
  SB_REPLAYABLE = 1
};

/* One training batch of N samples. Its clips are ordered by view, then by sample. */
typedef struct sb_batch {
  uint32_t size;
  int32_t partition_count;
  sb_tensor* clips;        /* [views * N, persons, frames, joints, channels] */
  sb_tensor* map;          /* feature map: the encoder's output for `clips` */
  sb_tensor* features;     /* [views, N, channels]: `map` after average pooling */
  sb_tensor* const* parts; /* [views, N, parts, channels] for each partitioner */
  sb_tensor* labels;       /* int64 [N], or null */
  sb_tensor* samples;      /* int64 [N]: unique sample IDs, the same in every epoch */
  /* After set_momentum: the EMA model's features for the last view, [N, channels], without a
   * gradient. The tensors above then exclude that view. */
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
  /* Constructs an instance. Must fail with a message if the options are invalid for `setup`: the
   * host creates every component once before training starts. create and destroy may be null. */
  sb_status (*create)(sb_call* call, const sb_setup* setup, void** self);
  void (*destroy)(void* self);

  /* Augmentation: `input` is one contiguous float32 clip in host memory, at its original length;
   * `output` may differ from its shape only in the frame count. A person absent from a frame is all
   * zeros, and must remain so.
   * View selector, encoder: `input` is a batch; `output` has the shape passed to set_output.
   * Combiner: `input` is the loss vector, ordered as setup->names; `output` is a scalar. */
  sb_status (*forward)(void* self, sb_call* call, sb_tensor* input, sb_tensor** output);

  /* Partitioner: writes non-negative pooling weights [parts, frames, joints] over the feature map.
   * The host normalizes the weights of each part to sum to 1. */
  sb_status (*partition)(void* self, sb_call* call, sb_tensor** weights);

  /* Objective: writes a vector of losses to *losses, in the order of the add_loss calls. */
  sb_status (*losses)(void* self, sb_call* call, const sb_batch* batch, sb_tensor** losses);
  /* Objective with a classifier: maps features [N, channels] to class scores [N, classes]. */
  sb_status (*classify)(void* self, sb_call* call, sb_tensor* features, sb_tensor** scores);

  uint64_t promises;
} sb_component;

#endif
