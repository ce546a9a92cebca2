# Table IV of ST-Graph CRL: fixed or learned weights for the global and local losses.
name: table4_combiners
extends: common.yaml

matrix:
  method:
    single-view: {train.positives: augmentations}
    multi-view: {train.positives: cameras}
  train.combiner: [linear, uncertainty]
