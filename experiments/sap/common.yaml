# Shared settings of the SAP (arXiv 2209.02986) ablations: the recipe of its released code, scaled
# down for NW-UCLA only.
extends: ../recipes/datasets.yaml

data: {frames: 300, fit: loop, center: frame, align: true}
model:
  view_selector: sap
  encoder: ms_g3d
train:
  objective: supervised
  augment: []
  epochs: 50
  batch: 32
  optimizer: {use: sgd, lr: 0.05, weight_decay: 5e-4}
  schedule: {use: step, at: [0.6, 0.8]}
evaluate: [classifier]

# The released models gate the views on NTU60 xsub only.
presets:
  ntu60_xview:
    model: &ungated {view_selector: {fusion: stack}}
  ntu120_xsub: &ntu120
    model: *ungated
    train: {epochs: 60, schedule: {at: [0.5, 0.8333]}}
  ntu120_xset: *ntu120
  nw_ucla:
    data: {frames: 20, fit: resample}
    model: {encoder: {width: 24}}
    train: {epochs: 20, batch: 16}
