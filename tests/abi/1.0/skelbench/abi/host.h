/* What the host does for a plugin, reached through call->host. */
#ifndef SKELBENCH_ABI_HOST_H
#define SKELBENCH_ABI_HOST_H

#include "function.h"
#include "option.h"
#include "setup.h"

/* A lasting tensor. The host saves it, restores it, moves it to the device and, if it is trainable,
 * updates it, always in place. */
typedef struct sb_state {
  uint32_t size;
  uint32_t trainable;
  const char* name; /* unique within the component */
  sb_tensor* value;
  double decay; /* multiplies the optimiser's weight decay: 1 as a rule, 0 for none */
} sb_state;

struct sb_host {
  uint32_t size;

  /* Leaves a message and returns SB_FAILED. A host function that fails has left its own. */
  sb_status (*fail)(sb_call* call, const char* message);

  /* Only during describe. */
  sb_status (*declare_option)(sb_call* call, const sb_option* option);

  /* Only during create. An option's value has been checked against its declaration. */
  sb_status (*get_option)(sb_call* call, const char* name, sb_value* value);
  sb_status (*add_state)(sb_call* call, const sb_state* state, sb_tensor** lasting);
  /* The shape that a view selector or an encoder returns, when it is not that of its input. */
  sb_status (*set_output)(sb_call* call, const sb_shape* shape);
  /* Names an objective's next loss. */
  sb_status (*add_loss)(sb_call* call, const char* name);

  /* A float32 tensor of zeros in main memory. */
  sb_status (*zeros)(sb_call* call, int32_t rank, const int64_t* shape, sb_tensor** tensor);
  /* The tensor's memory, with strides, for as long as the handle lasts. Autograd does not see what
   * is done through it. Never write to a tensor that you were given. */
  sb_status (*view)(sb_call* call, sb_tensor* tensor, DLTensor* view);
  /* Runs one of the operations that `skelbench plugins show operations` lists, such as "exp" or
   * "mul.Scalar", and records it for autograd. Arguments are in the order shown there; trailing
   * ones with defaults may be left out. A type is a text: "float32", "int64" or "bool". Several
   * results come back as a list. */
  sb_status (*invoke)(sb_call* call, const char* operation, const sb_value* arguments,
                      int32_t count, sb_value* result);

  /* The call's own random stream, fixed by the seed, epoch, sample, view and component. */
  double (*uniform)(sb_call* call); /* in [0, 1) */
  double (*normal)(sb_call* call);

  /* Adds a one-element tensor to the curve `name`, which is averaged over each epoch. */
  sb_status (*record)(sb_call* call, const char* name, sb_tensor* value);

  /* For torch plugins only: the at::Tensor behind a handle, and a handle to a copy of one. */
  const void* (*unwrap)(sb_call* call, sb_tensor* tensor);
  sb_status (*wrap)(sb_call* call, const void* at_tensor, sb_tensor** tensor);

  /* Only during create, for an objective with views: keep a slow copy of the view selector and the
   * encoder. Before each step, its parameters become momentum * their own + (1 - momentum) * the
   * trained ones. */
  sb_status (*set_momentum)(sb_call* call, double momentum);
  /* Only during create: how model.weights reads other people's checkpoints. Tensors whose names
   * start with `theirs` are read as if they started with `ours`; those that match `pattern`, in
   * which * is any text, are not needed. */
  sb_status (*rename_tensors)(sb_call* call, const char* theirs, const char* ours);
  sb_status (*ignore_tensors)(sb_call* call, const char* pattern);

  /* Runs the plugin's own function on `count` tensors, and records it for autograd. The result has
   * the given shape, and is on the first input's device. */
  sb_status (*apply)(sb_call* call, const sb_function* function, sb_tensor* const* inputs,
                     int32_t count, int32_t rank, const int64_t* shape, sb_tensor** result);

  /* For a view selector: points [batch, persons, points, dimensions], in its input's coordinates,
   * that a report draws beside the skeleton. */
  sb_status (*show_points)(sb_call* call, sb_tensor* points);
};

#endif
