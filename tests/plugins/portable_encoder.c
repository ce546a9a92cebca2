/* A small ST-GCN in portable C. torch_encoder.cpp is the same network in torch::nn. */
#include <math.h>
#include <skelbench/c_plugin.h>
#include <stdio.h>

enum { kBlockCount = 3, kKernelSize = 5 };

typedef struct {
  sb_tensor *graph, *spatial, *temporal, *bias, *norm_weight, *norm_bias, *running_mean,
      *running_variance;
} Block;

typedef struct {
  sb_shape output_shape;
  Block blocks[kBlockCount];
} Encoder;

static sb_status describe(sb_call* call) {
  return sb_declare(call, "width", sb_integer(64), 1, 4096, "Channels of every block");
}

static sb_tensor* add_block_state(sb_call* call, int block, const char* name, uint32_t trainable,
                                  sb_tensor* initial) {
  char qualified_name[64];
  snprintf(qualified_name, sizeof(qualified_name), "%d.%s", block, name);
  return sb_add_state(call, (sb_state){sizeof(sb_state), trainable, qualified_name, initial, 1});
}

/* Fills `zeros` with normal values of standard deviation 1 / sqrt(fan_in). */
static sb_tensor* init_normal(sb_call* call, sb_tensor* zeros, int64_t fan_in) {
  return SB_OP(call, "normal_", zeros, 0, 1 / sqrt((double)fan_in));
}

static sb_status create(sb_call* call, const sb_setup* setup, void** self) {
  Encoder encoder = {.output_shape = setup->input};
  const int64_t width = sb_get(call, "width").as.integer, joints = setup->input.joints;
  for (int i = 0; i < kBlockCount; ++i) {
    const int64_t in_channels = encoder.output_shape.channels;
    Block* block = &encoder.blocks[i];
    block->graph = add_block_state(call, i, "graph", 1,
                                   init_normal(call, SB_ZEROS(call, joints, joints), joints));
    block->spatial =
        add_block_state(call, i, "spatial.weight", 1,
                        init_normal(call, SB_ZEROS(call, width, in_channels, 1, 1), in_channels));
    block->temporal = add_block_state(
        call, i, "temporal.weight", 1,
        init_normal(call, SB_ZEROS(call, width, width, kKernelSize, 1), width * kKernelSize));
    block->bias = add_block_state(call, i, "temporal.bias", 1, SB_ZEROS(call, width));
    block->norm_weight = add_block_state(call, i, "norm.weight", 1,
                                         SB_OP(call, "add.Scalar", SB_ZEROS(call, width), 1));
    block->norm_bias = add_block_state(call, i, "norm.bias", 1, SB_ZEROS(call, width));
    block->running_mean = add_block_state(call, i, "norm.running_mean", 0, SB_ZEROS(call, width));
    block->running_variance = add_block_state(call, i, "norm.running_var", 0,
                                              SB_OP(call, "add.Scalar", SB_ZEROS(call, width), 1));
    encoder.output_shape.channels = width;
  }
  if (call->host->set_output(call, &encoder.output_shape) != SB_OK) return SB_FAILED;
  return sb_keep(call, &encoder, sizeof(encoder), self);
}

static sb_status forward(void* self, sb_call* call, sb_tensor* batch, sb_tensor** output) {
  const Encoder* encoder = self;
  sb_tensor* x =
      SB_OP(call, "permute", SB_OP(call, "flatten.using_ints", batch, 0, 1), SB_ITEMS(0, 3, 1, 2));
  for (const Block* block = encoder->blocks; block < encoder->blocks + kBlockCount; ++block) {
    x = SB_OP(call, "matmul", SB_OP(call, "conv2d", x, block->spatial), block->graph);
    x = SB_OP(call, "batch_norm", x, block->norm_weight, block->norm_bias, block->running_mean,
              block->running_variance, call->training, 0.1, 1e-5, 1);
    x = SB_OP(call, "conv2d", SB_OP(call, "relu", x), block->temporal, block->bias, SB_ITEMS(1, 1),
              SB_ITEMS(kKernelSize / 2, 0));
  }
  const sb_shape shape = encoder->output_shape;
  x = SB_OP(call, "permute", x, SB_ITEMS(0, 2, 3, 1));
  return sb_return(SB_OP(call, "reshape", x,
                         SB_ITEMS(-1, shape.persons, shape.frames, shape.joints, shape.channels)),
                   output);
}

SB_ENTRY(0, 0) {
  static const sb_component component = {
      .size = sizeof(sb_component),
      .kind = SB_ENCODER,
      .name = "portable_encoder",
      .summary = "Three graph convolutions, in C",
      .describe = describe,
      .create = create,
      .destroy = free,
      .forward = forward,
      .promises = SB_REPLAYABLE,
  };
  return &component;
}
