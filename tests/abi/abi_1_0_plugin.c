/* A plugin built against the ABI 1.0 headers in 1.0/. Every later host must load and train it, so
 * never port it to a newer ABI. */
#include <skelbench/plugin.h>

static int64_t count_elements(const DLTensor* tensor) {
  int64_t count = 1;
  for (int32_t axis = 0; axis < tensor->ndim; ++axis) count *= tensor->shape[axis];
  return count;
}

static sb_status scale_forward(void* self, sb_call* call, const DLTensor* inputs,
                               const DLTensor* output) {
  (void)self, (void)call;
  const float *x = inputs[0].data, *factor = inputs[1].data;
  for (int64_t i = 0; i < count_elements(output); ++i) ((float*)output->data)[i] = x[i] * *factor;
  return SB_OK;
}

static sb_status scale_backward(void* self, sb_call* call, const DLTensor* inputs,
                                const DLTensor* output, const DLTensor* output_gradient,
                                const DLTensor* input_gradients) {
  (void)self, (void)call;
  const float *x = inputs[0].data, *factor = inputs[1].data, *gradient = output_gradient->data;
  for (int64_t i = 0; i < count_elements(output); ++i) {
    ((float*)input_gradients[0].data)[i] = gradient[i] * *factor;
    *(float*)input_gradients[1].data += gradient[i] * x[i];
  }
  return SB_OK;
}

static sb_status describe(sb_call* call) {
  const sb_option option = {.size = sizeof(sb_option),
                            .type = SB_REAL,
                            .name = "initial",
                            .help = "The gain before training",
                            .fallback = {SB_REAL, 0, {.real = 2}},
                            .bounds = SB_ABOVE};
  return call->host->declare_option(call, &option);
}

static sb_status create(sb_call* call, const sb_setup* setup, void** self) {
  if (setup->layout->joints != setup->input.joints)
    return call->host->fail(call, "sb_setup has an unexpected memory layout");
  sb_value arguments[2] = {{SB_TENSOR, 0, {0}}}, initial;
  if (call->host->zeros(call, 1, (const int64_t[]){1}, &arguments[0].as.tensor) != SB_OK ||
      call->host->get_option(call, "initial", &arguments[1]) != SB_OK ||
      call->host->invoke(call, "add.Scalar", arguments, 2, &initial) != SB_OK)
    return SB_FAILED;
  const sb_state state = {sizeof(sb_state), 1, "gain", initial.as.tensor, 0};
  return call->host->add_state(call, &state, (sb_tensor**)self);
}

static sb_status forward(void* self, sb_call* call, sb_tensor* batch, sb_tensor** output) {
  sb_tensor* gain = self;
  const sb_function function = {sizeof(sb_function), self, scale_forward, scale_backward};
  DLTensor view;
  if (call->host->view(call, batch, &view) != SB_OK ||
      call->host->record(call, "gain", gain) != SB_OK)
    return SB_FAILED;
  return call->host->apply(call, &function, (sb_tensor*[]){batch, gain}, 2, view.ndim, view.shape,
                           output);
}

SB_ENTRY(0, 0) {
  static const sb_component component = {sizeof(sb_component),
                                         SB_VIEW_SELECTOR,
                                         0,
                                         "abi_1_0_plugin",
                                         "Scales clips by a learned gain",
                                         describe,
                                         create,
                                         0,
                                         forward};
  return &component;
}
