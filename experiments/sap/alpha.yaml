# Ablation of alpha, the inverse temperature of the anchors' attention.
name: sap_alpha
extends: common.yaml

matrix:
  model.view_selector.alpha: [1, 5, 10, 20, 40]
