# Table I of ST-Graph CRL: the effect of using a second camera's clip as the positive.
name: table1_views
extends: common.yaml

matrix:
  method:
    untrained: {train.epochs: 0}
    p&c-fw:
      model.encoder: {use: gru, readout: last, velocities: false}
      train.objective: predict_cluster
      train.optimizer: adamw
      train.augment: []
    single-view: {train.positives: augmentations}
    multi-view: {train.positives: cameras}
    supervised: {train.objective: supervised, evaluate: [linear, knn, classifier]}
