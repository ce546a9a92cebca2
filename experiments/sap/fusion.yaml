# Ablation of the method that fuses SAP's views.
name: sap_fusion
extends: common.yaml

matrix:
  model.view_selector.fusion: [attention, stack, sum, mean, max]
