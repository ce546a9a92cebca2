#include <skelbench/c_plugin.h>

typedef struct {
  sb_tensor* gains;
} Selector;

static sb_status describe(sb_call* call) {
  return sb_declare(call, "initial", sb_real(1), -100, 100, "Initial value of each gain");
}

static sb_status create(sb_call* call, const sb_setup* setup, void** self) {
  sb_tensor* zeros = SB_ZEROS(call, setup->input.joints, 1);
  sb_tensor* initial = SB_OP(call, "add.Scalar", zeros, sb_get(call, "initial"));
  const Selector selector = {sb_parameter(call, "gains", initial)};
  return selector.gains != NULL ? sb_keep(call, &selector, sizeof(selector), self) : SB_FAILED;
}

/* The batch is [clips, persons, frames, joints, channels]. */
static sb_status forward(void* self, sb_call* call, sb_tensor* batch, sb_tensor** output) {
  const Selector* selector = self;
  return sb_return(SB_OP(call, "mul.Tensor", batch, selector->gains), output);
}

SB_ENTRY(0, 0) {
  static const sb_component component = {
      .size = sizeof(sb_component),
      .kind = SB_VIEW_SELECTOR,
      .name = "my_view_selector",
      .summary = "Multiplies each joint by a learned gain",
      .describe = describe,
      .create = create,
      .destroy = free,
      .forward = forward,
  };
  return &component;
}
