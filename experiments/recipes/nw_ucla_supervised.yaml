# Supervised Shift-GCN on NW-UCLA's joints, with its authors' recipe. Like their results, it keeps the test clips that are
# also in the training split.
name: nw_ucla_supervised
extends: datasets.yaml
data: {frames: 52, fit: pick, scale: box, keep_duplicates: true}
model: {encoder: shift_gcn}
train:
  objective: supervised
  augment:
    - {use: view_rotation, degrees: [60, 60, 0]}
    - {use: frame_sampling, from: anywhere}
  epochs: 140
  batch: 16
  optimizer: {use: sgd, lr: 0.1}
  schedule: {use: step, at: [0.4286, 0.5714, 0.7143]}
evaluate: [classifier]
