# Table V of ST-Graph CRL: the projection head, and the width of its output.
name: table5_heads
extends: common.yaml

matrix:
  head:
    identity: {train.objective.head: identity}
    mlp-32: {train.objective.output: 32}
    mlp-64: {train.objective.output: 64}
    mlp-128: {train.objective.output: 128}
    mlp-256: {train.objective.output: 256}
    mlp-512: {train.objective.output: 512}
