/* The host's function table, which a plugin accesses through call->host. */
#ifndef SKELBENCH_ABI_HOST_H
#define SKELBENCH_ABI_HOST_H

#include "function.h"
#include "option.h"
#include "setup.h"

/* A parameter or buffer. The host saves it, restores it, moves it to the device and, if it is
 * trainable, updates it, always in place. */
typedef struct sb_state {
  uint32_t size;
  uint32_t trainable;
  const char* name; /* unique within the component */
  sb_tensor* value;
  double decay; /* multiplies the optimiser's weight decay: usually 1; 0 disables it */
} sb_state;

struct sb_host {
  uint32_t size;

  /* Sets the call's error message and returns SB_FAILED. A host function that fails has already
   * set the message. */
  sb_status (*fail)(sb_call* call, const char* message);

  /* Declares an option. May only be called during describe. */
  sb_status (*declare_option)(sb_call* call, const sb_option* option);

  /* Reads the validated value of the option `name`. May only be called during create. */
  sb_status (*get_option)(sb_call* call, const char* name, sb_value* value);
  /* Registers `state` and writes its handle to *handle. May only be called during create. */
  sb_status (*add_state)(sb_call* call, const sb_state* state, sb_tensor** handle);
  /* Declares the output shape of a view selector or an encoder, if it differs from the input's. */
  sb_status (*set_output)(sb_call* call, const sb_shape* shape);
  /* Appends a named entry to the vector of losses that an objective returns. */
  sb_status (*add_loss)(sb_call* call, const char* name);

  /* Allocates a float32 tensor of zeros in host memory. */
  sb_status (*zeros)(sb_call* call, int32_t rank, const int64_t* shape, sb_tensor** tensor);
  /* Returns a strided view of the tensor's memory, valid as long as the handle is. Autograd does
   * not track access through the view. Never write to an input tensor. */
  sb_status (*view)(sb_call* call, sb_tensor* tensor, DLTensor* view);
  /* Runs one of the operations that `skelbench plugins show operations` lists, such as "exp" or
   * "mul.Scalar", and records it for autograd. Arguments are in the order shown there; trailing
   * ones with defaults may be omitted. A dtype is a string: "float32", "int64" or "bool". Multiple
   * results are returned as an SB_LIST. */
  sb_status (*invoke)(sb_call* call, const char* operation, const sb_value* arguments,
                      int32_t count, sb_value* result);

  /* uniform and normal draw from the call's random stream, which is determined by the seed, epoch,
   * sample, view and component. */
  double (*uniform)(sb_call* call); /* in [0, 1) */
  double (*normal)(sb_call* call);

  /* Logs a one-element tensor to the metric `name`, which is averaged over each epoch. */
  sb_status (*record)(sb_call* call, const char* name, sb_tensor* value);

  /* For torch plugins only: unwrap returns the at::Tensor of a handle, and wrap creates a handle
   * that holds a copy of the at::Tensor object. */
  const void* (*unwrap)(sb_call* call, sb_tensor* tensor);
  sb_status (*wrap)(sb_call* call, const void* at_tensor, sb_tensor** tensor);

  /* Only during create, for an objective with views: keeps an exponential moving average (EMA)
   * of the view selector and the encoder. Before each step, every EMA parameter becomes
   * momentum * ema + (1 - momentum) * trained. */
  sb_status (*set_momentum)(sb_call* call, double momentum);
  /* These two functions configure how model.weights imports third-party checkpoints, and may only
   * be called during create. rename_tensors replaces
   * `source_prefix` with `target_prefix` in the checkpoint's tensor names. ignore_tensors skips the
   * tensors that match `pattern`, in which * is a wildcard. */
  sb_status (*rename_tensors)(sb_call* call, const char* source_prefix, const char* target_prefix);
  sb_status (*ignore_tensors)(sb_call* call, const char* pattern);

  /* Runs `function` on `count` input tensors, and records it for autograd. The result has
   * the given shape, and is on the first input's device. */
  sb_status (*apply)(sb_call* call, const sb_function* function, sb_tensor* const* inputs,
                     int32_t count, int32_t rank, const int64_t* shape, sb_tensor** result);

  /* Records `points` [batch, persons, points, dimensions] for reports to draw beside the skeleton.
   * For view selectors only; `points` are in the coordinate system of the selector's input. */
  sb_status (*show_points)(sb_call* call, sb_tensor* points);
};

#endif
