# Table II of ST-Graph CRL: a frozen encoder, pretrained on one data set and evaluated on another.
# The paper's setting is --set preset=ntu60_xsub. For NW-UCLA the source data is synthetic, since no other
# real data set has its layout.
name: table2_transfer
extends: common.yaml

matrix:
  method: &methods
    p&c-fw:
      model.encoder: {use: gru, readout: last, velocities: false}
      train.objective: predict_cluster
      train.optimizer: adamw
      train.augment: []
    single-view: {train.positives: augmentations}
    multi-view: {train.positives: cameras}
    supervised: {train.objective: supervised}
  transfer.format.phase: [1, 2]

transfer:
  format: pku_mmd
  path: ${SKELBENCH_DATA}/pku-mmd
  split: xsub

presets:
  nw_ucla:
    data: {format: synthetic, path: ""}
    transfer:
      format: nw_ucla
      path: ${SKELBENCH_DATA}/nw-ucla
      split: xview
    matrix: {method: *methods}
