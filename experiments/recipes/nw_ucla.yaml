# NW-UCLA, with the model scaled down for a CPU. SKELBENCH_DATA is the directory that contains nw-ucla/.
extends: datasets.yaml

data:
  frames: 40
model:
  # The authors' sign gradient for shift offsets suits 300-frame clips; here the exact gradient scores higher.
  encoder: {width: 32, offset_gradient: exact}
