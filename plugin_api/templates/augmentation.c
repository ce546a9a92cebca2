#include <skelbench/c_plugin.h>

static sb_status describe(sb_call* call) {
  return sb_declare(call, "distance", sb_real(0.1), 0, 100, "Maximum offset along x");
}

static sb_status create(sb_call* call, const sb_setup* setup, void** self) {
  (void)setup;
  const double distance = sb_get(call, "distance").as.real;
  return sb_keep(call, &distance, sizeof(distance), self);
}

/* The clip is [persons, frames, joints, channels]. A missing joint, like an absent person, is all
 * zeros and must remain zero. */
static sb_status forward(void* self, sb_call* call, sb_tensor* clip, sb_tensor** output) {
  const double offset = *(const double*)self * (2 * call->host->uniform(call) - 1);
  sb_tensor* result = SB_OP(call, "clone", clip);
  if (result == NULL) return SB_FAILED;
  const DLTensor view = sb_view(call, result);
  for (int64_t joint = 0; joint < view.shape[0] * view.shape[1] * view.shape[2]; ++joint) {
    float* x = (float*)view.data + joint * view.shape[3];
    int present = 0;
    for (int64_t channel = 0; channel < view.shape[3]; ++channel) present |= x[channel] != 0;
    if (present) *x += (float)offset;
  }
  return sb_return(result, output);
}

SB_ENTRY(0, 0) {
  static const sb_component component = {
      .size = sizeof(sb_component),
      .kind = SB_AUGMENTATION,
      .name = "my_augmentation",
      .summary = "Translates each clip by a random offset",
      .describe = describe,
      .create = create,
      .destroy = free,
      .forward = forward,
  };
  return &component;
}
