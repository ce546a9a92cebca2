/* A custom autograd function, implemented by a plugin over raw buffers: see sb_host.apply. */
#ifndef SKELBENCH_ABI_FUNCTION_H
#define SKELBENCH_ABI_FUNCTION_H

#include <dlpack/dlpack.h>

#include "base.h"

/* Every buffer is contiguous float32 in host memory; the host copies device tensors in and out.
 * Output buffers are zero-initialized. `inputs` and `input_gradients` are arrays with one entry per
 * input. The host copies this struct. */
typedef struct sb_function {
  uint32_t size;
  /* Must stay valid for the component's lifetime: backward runs after the current call returns. */
  void* self;
  sb_status (*forward)(void* self, sb_call* call, const DLTensor* inputs, const DLTensor* output);
  /* May run on another thread, and receives its own sb_call. */
  sb_status (*backward)(void* self, sb_call* call, const DLTensor* inputs, const DLTensor* output,
                        const DLTensor* output_gradient, const DLTensor* input_gradients);
} sb_function;

#endif
