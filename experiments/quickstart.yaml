# A small version of ST-Graph CRL on synthetic data: trained on two cameras, tested on the third.
name: quickstart
extends: recipes/crl.yaml
data:
  format: synthetic
  split: xview
  frames: 20
model:
  encoder: {use: shift_gcn, width: 16, offset_gradient: exact}
train:
  epochs: 20
evaluate: [linear, knn]
seeds: [0, 1]
matrix:
  method:
    untrained: {train.epochs: 0}
    single-view: {train.positives: augmentations}
    multi-view: {train.positives: cameras}
