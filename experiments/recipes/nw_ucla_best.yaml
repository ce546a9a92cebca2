# The best self-supervised recipe found for NW-UCLA: an ensemble of three small encoders, whose linear
# classifiers' scores are summed. Two are trained with ST-Graph CRL's global loss across cameras; the third
# learns the poses' principal components.
# results/README.md has its scores and how it was chosen.
name: nw_ucla_best
extends: datasets.yaml
train:
  objective: {use: global_local, temperature: 0.1, output: 128}
  partitions: []
  optimizer: {use: adamw, lr: 1e-3}
  schedule: {use: cosine, warmup: 0.05}
  batch: 64
  precision: bf16
evaluate: [{use: ridge, penalty: 0.4, calibrate: true}, {use: linear, lr: 0.01, weight_decay: 0.2}]
seeds: [0, 1, 2]
matrix:
  network:
    filters:
      data.frames: 32
      model.view_selector: {use: invariants, coordinates: false, speed: true, travel: midline, either_side: true}
      model.encoder: {use: filter_bank, width: 192, dilations: [1, 4, 8, 13], readout: pooled, limit: 3, drift: 0.4}
      train.augment:
        - {use: crop_resize, low: 0.75}
        - {use: view_rotation, degrees: [10, 0, 10]}
        - {use: shear, low: -0.2, high: 0.2}
      train.objective.head: identity
      train.epochs: 35
    covariance:
      data.frames: 48
      model.view_selector:
        use: invariants
        joints: [spine_base, head, left_elbow, left_hand]
        coordinates: false
        radius: true
        travel: midline
        either_side: true
      model.encoder: covariance
      train.augment: []
      train.objective.head: identity
      train.epochs: 1
    gru:
      data.frames: 14
      model.encoder: gru
      train.augment:
        - crop_resize
        - mirror
        - {use: view_rotation, degrees: [20, 90, 20]}
        - {use: shear, low: -0.25, high: 0.25}
      train.optimizer.lr: 2e-3
      train.epochs: 200
ensembles:
  network:
    all: {filters: 3, covariance: 3, gru: 1}
