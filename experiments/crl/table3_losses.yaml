# Table III of ST-Graph CRL: the global loss and the two local ones, alone and together.
name: table3_losses
extends: common.yaml

matrix:
  loss:
    global: {train.partitions: []}
    temporal: {train.partitions: [temporal], train.objective.global: false}
    spatial: {train.partitions: [spatial], train.objective.global: false}
    global+temporal: {train.partitions: [temporal]}
    global+spatial: {train.partitions: [spatial]}
    global+temporal+spatial: {train.partitions: [temporal, spatial]}
