# The recipe of ST-Graph CRL (arXiv 2209.11634). These are also skelbench's defaults.
data:
  frames: 100
model:
  encoder: shift_gcn
train:
  objective: {use: global_local, temperature: 0.07}
  positives: cameras
  views: 2
  augment: [temporal_subgraph]
  partitions: [{use: temporal, parts: 5}]
  combiner: uncertainty
  epochs: 40
  batch: 16
  optimizer: {use: sgd, lr: 0.1, momentum: 0.9, nesterov: true}
  schedule: {use: step, at: [0.5, 0.75, 0.875]}
evaluate: [linear]
