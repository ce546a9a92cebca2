#include <skelbench/c_plugin.h>

static sb_status describe(sb_call* call) {
  return sb_declare(call, "sharpness", sb_real(1), 0.001, 100,
                    "Inverse temperature of the log-sum-exp");
}

static sb_status create(sb_call* call, const sb_setup* setup, void** self) {
  (void)setup;
  const double sharpness = sb_get(call, "sharpness").as.real;
  return sb_keep(call, &sharpness, sizeof(sharpness), self);
}

/* Reduces the vector of losses, in the order of setup->names, to a scalar. */
static sb_status forward(void* self, sb_call* call, sb_tensor* losses, sb_tensor** output) {
  const double sharpness = *(const double*)self;
  sb_tensor* x = SB_OP(call, "mul.Scalar", losses, sharpness);
  x = SB_OP(call, "logsumexp", x, SB_ITEMS(0));
  return sb_return(SB_OP(call, "div.Scalar", x, sharpness), output);
}

SB_ENTRY(0, 0) {
  static const sb_component component = {
      .size = sizeof(sb_component),
      .kind = SB_COMBINER,
      .name = "my_combiner",
      .summary = "A smooth maximum (log-sum-exp) of the losses",
      .describe = describe,
      .create = create,
      .destroy = free,
      .forward = forward,
  };
  return &component;
}
