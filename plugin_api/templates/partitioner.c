#include <skelbench/c_plugin.h>

typedef struct {
  sb_shape map_shape;
  int64_t parts;
} Partitioner;

static sb_status describe(sb_call* call) {
  return sb_declare(call, "parts", sb_integer(2), 1, 1000, "Number of parts");
}

static sb_status create(sb_call* call, const sb_setup* setup, void** self) {
  const Partitioner partitioner = {setup->input, sb_get(call, "parts").as.integer};
  if (partitioner.parts > partitioner.map_shape.frames)
    return call->host->fail(call, "parts exceeds the feature map's frame count");
  return sb_keep(call, &partitioner, sizeof(partitioner), self);
}

/* Returns pooling weights [parts, frames, joints] over the encoder's feature map. */
static sb_status partition(void* self, sb_call* call, sb_tensor** weights) {
  const Partitioner* partitioner = self;
  sb_tensor* result = SB_ZEROS(call, partitioner->parts, partitioner->map_shape.frames,
                               partitioner->map_shape.joints);
  if (result == NULL) return SB_FAILED;
  float* values = sb_view(call, result).data;
  for (int64_t frame = 0; frame < partitioner->map_shape.frames; ++frame) {
    const int64_t row = frame % partitioner->parts * partitioner->map_shape.frames + frame;
    for (int64_t joint = 0; joint < partitioner->map_shape.joints; ++joint)
      values[row * partitioner->map_shape.joints + joint] = 1;
  }
  return sb_return(result, weights);
}

SB_ENTRY(0, 0) {
  static const sb_component component = {
      .size = sizeof(sb_component),
      .kind = SB_PARTITIONER,
      .name = "my_partitioner",
      .summary = "Assigns frames to parts round-robin",
      .describe = describe,
      .create = create,
      .destroy = free,
      .partition = partition,
  };
  return &component;
}
