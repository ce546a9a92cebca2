#include <skelbench/c_plugin.h>

typedef struct {
  double scale;
  sb_tensor* weight;
} Objective;

static sb_status describe(sb_call* call) {
  return sb_declare(call, "scale", sb_real(1), 0, 100, "Multiplier of the class scores");
}

static sb_status create(sb_call* call, const sb_setup* setup, void** self) {
  sb_tensor* zeros = SB_ZEROS(call, setup->classes, setup->input.channels);
  sb_tensor* weight = sb_parameter(call, "weight", SB_OP(call, "normal_", zeros, 0, 0.01));
  if (weight == NULL || call->host->add_loss(call, "cross_entropy") != SB_OK) return SB_FAILED;
  const Objective objective = {sb_get(call, "scale").as.real, weight};
  return sb_keep(call, &objective, sizeof(objective), self);
}

/* Optional: enables `evaluate: [classifier]` and `predict`. `features` is [clips, channels]. */
static sb_status classify(void* self, sb_call* call, sb_tensor* features, sb_tensor** scores) {
  const Objective* objective = self;
  sb_tensor* unscaled = SB_OP(call, "linear", features, objective->weight);
  return sb_return(SB_OP(call, "mul.Scalar", unscaled, objective->scale), scores);
}

/* Returns one loss per add_loss call. The batch's features are [views, clips, channels]. */
static sb_status losses(void* self, sb_call* call, const sb_batch* batch, sb_tensor** output) {
  sb_tensor* scores = NULL;
  classify(self, call, SB_OP(call, "select.int", batch->features, 0, 0), &scores);
  sb_tensor* loss = SB_OP(call, "cross_entropy_loss", scores, batch->labels);
  return sb_return(SB_OP(call, "unsqueeze", loss, 0), output);
}

SB_ENTRY(0, 0) {
  static const sb_component component = {
      .size = sizeof(sb_component),
      .kind = SB_OBJECTIVE,
      .name = "my_objective",
      .summary = "Cross-entropy of a linear classifier with scaled scores",
      .describe = describe,
      .create = create,
      .destroy = free,
      .losses = losses,
      .classify = classify,
      /* Other flags: SB_NEEDS_VIEWS (several views of each take) and SB_NEEDS_PARTS. */
      .needs = SB_NEEDS_LABELS,
  };
  return &component;
}
