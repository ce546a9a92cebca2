# Table VI of ST-Graph CRL: one augmentation at a time.
name: table6_augmentations
extends: common.yaml

matrix:
  augmentation:
    none: {train.augment: []}
    node_dropping: {train.augment: [node_dropping]}
    node_perturbation: {train.augment: [node_perturbation]}
    view_rotation: {train.augment: [view_rotation]}
    shear: {train.augment: [shear]}
    temporal_subgraph: {train.augment: [temporal_subgraph]}
