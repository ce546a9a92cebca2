# Ablation of the number of views (anchor pairs).
name: sap_views
extends: common.yaml

matrix:
  model.view_selector.views: [1, 3, 5, 7, 10]
