# Shared settings of ST-Graph CRL's tables: the paper's recipe, scaled down for NW-UCLA only.
extends: [../recipes/crl.yaml, ../recipes/datasets.yaml]

evaluate: [linear, knn]

presets:
  nw_ucla: {extends: ../recipes/nw_ucla.yaml}
