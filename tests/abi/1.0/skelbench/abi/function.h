/* A differentiable function that a plugin computes itself, over raw buffers: see sb_host.apply. */
#ifndef SKELBENCH_ABI_FUNCTION_H
#define SKELBENCH_ABI_FUNCTION_H

#include <dlpack/dlpack.h>

#include "base.h"

/* Every buffer is contiguous float32 in main memory; on another device, the host copies it there
 * and back. Those to be written start as zeros. `inputs` and `input_gradients` are arrays, with an
 * entry for each input. The host copies this struct. */
typedef struct sb_function {
  uint32_t size;
  void*
      self; /* must last as long as the component, since backward comes after the call has ended */
  sb_status (*forward)(void* self, sb_call* call, const DLTensor* inputs, const DLTensor* output);
  /* May come on another thread, and with a call of its own. */
  sb_status (*backward)(void* self, sb_call* call, const DLTensor* inputs, const DLTensor* output,
                        const DLTensor* output_gradient, const DLTensor* input_gradients);
} sb_function;

#endif
