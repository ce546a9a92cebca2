#include <skelbench/c_plugin.h>

typedef struct {
  sb_tensor *graph, *weight;
} Encoder;

static sb_status describe(sb_call* call) {
  return sb_declare(call, "width", sb_integer(32), 1, 4096, "Number of output channels");
}

static sb_status create(sb_call* call, const sb_setup* setup, void** self) {
  sb_shape shape = setup->input;
  shape.channels = sb_get(call, "width").as.integer;
  sb_tensor* graph = SB_ZEROS(call, shape.joints, shape.joints);
  sb_tensor* weight = SB_ZEROS(call, shape.channels, setup->input.channels);
  Encoder encoder;
  encoder.graph = sb_parameter(call, "graph", SB_OP(call, "normal_", graph, 0, 0.2));
  encoder.weight = sb_parameter(call, "weight", SB_OP(call, "normal_", weight));
  if (encoder.graph == NULL || encoder.weight == NULL) return SB_FAILED;
  if (call->host->set_output(call, &shape) != SB_OK) return SB_FAILED;
  return sb_keep(call, &encoder, sizeof(encoder), self);
}

/* The batch and the feature map are both [clips, persons, frames, joints, channels]. */
static sb_status forward(void* self, sb_call* call, sb_tensor* batch, sb_tensor** output) {
  const Encoder* encoder = self;
  sb_tensor* x = SB_OP(call, "matmul", encoder->graph, batch);
  x = SB_OP(call, "linear", x, encoder->weight);
  return sb_return(SB_OP(call, "relu", x), output);
}

SB_ENTRY(0, 0) {
  static const sb_component component = {
      .size = sizeof(sb_component),
      .kind = SB_ENCODER,
      .name = "my_encoder",
      .summary = "One graph convolution with a learned graph",
      .describe = describe,
      .create = create,
      .destroy = free,
      .forward = forward,
  };
  return &component;
}
