/* Portable plugins in C11: the ABI, and helper functions for it.
 *
 * A helper that fails sets the call's error message and returns null, and one that receives a null
 * tensor returns null immediately. A chain of helpers therefore needs only one check, at its end.
 */
#ifndef SKELBENCH_C_PLUGIN_H
#define SKELBENCH_C_PLUGIN_H

#include <stdlib.h>
#include <string.h>

#include "c/operations.h"
#include "plugin.h"

/* During describe: declares an option. `lower` and `upper` are inclusive. */
static inline sb_status sb_declare(sb_call* call, const char* name, sb_value default_value,
                                   double lower, double upper, const char* help) {
  const sb_option option = {sizeof(sb_option),
                            default_value.type,
                            name,
                            help,
                            default_value,
                            SB_AT_LEAST | SB_AT_MOST,
                            0,
                            lower,
                            upper,
                            NULL};
  return call->host->declare_option(call, &option);
}

/* During create: returns the value of an option, or an SB_NONE value if it is not declared. */
static inline sb_value sb_get(sb_call* call, const char* name) {
  sb_value value = sb_none(NULL);
  call->host->get_option(call, name, &value);
  return value;
}

static inline sb_tensor* sb_add_state(sb_call* call, sb_state state) {
  sb_tensor* handle = NULL;
  if (state.value != NULL) call->host->add_state(call, &state, &handle);
  return handle;
}

/* During create: registers a trainable parameter, or a buffer (saved, but not trained). */
static inline sb_tensor* sb_parameter(sb_call* call, const char* name, sb_tensor* initial) {
  return sb_add_state(call, (sb_state){sizeof(sb_state), 1, name, initial, 1});
}
static inline sb_tensor* sb_buffer(sb_call* call, const char* name, sb_tensor* initial) {
  return sb_add_state(call, (sb_state){sizeof(sb_state), 0, name, initial, 0});
}

/* Call at the end of create: sets *self to a heap copy of `value`. Use `free` as destroy. */
static inline sb_status sb_keep(sb_call* call, const void* value, size_t size, void** self) {
  *self = malloc(size);
  if (*self == NULL) return call->host->fail(call, "out of memory");
  memcpy(*self, value, size);
  return SB_OK;
}

/* Stores `result` in *output, and returns SB_FAILED if it is null. */
static inline sb_status sb_return(sb_tensor* result, sb_tensor** output) {
  *output = result;
  return result != NULL ? SB_OK : SB_FAILED;
}

static inline sb_tensor* sb_zeros(sb_call* call, int32_t rank, const int64_t* shape) {
  sb_tensor* tensor = NULL;
  call->host->zeros(call, rank, shape, &tensor);
  return tensor;
}

/* Allocates float32 zeros in host memory, as in SB_ZEROS(call, rows, columns). */
#define SB_ZEROS(call, ...) sb_zeros(call, SB_COUNT_(__VA_ARGS__), (const int64_t[]){__VA_ARGS__})

/* Returns a view of the tensor's memory and shape; zero-initialized if `tensor` is null. */
static inline DLTensor sb_view(sb_call* call, sb_tensor* tensor) {
  DLTensor view = {0};
  if (tensor != NULL) call->host->view(call, tensor, &view);
  return view;
}

#endif
