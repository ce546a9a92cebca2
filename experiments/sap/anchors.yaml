# Ablation of SAP's anchor placement, with baselines that have no learned anchors.
name: sap_anchors
extends: common.yaml

matrix:
  anchors:
    coordinates: {model.view_selector: none}
    view-adaptive: {model.view_selector: view_adaptive}
    fixed: {model.view_selector.use: fixed_anchors}
    on-joints: {model.view_selector.anchors: joints}
    within-body: {model.view_selector.anchors: within}
    around-body: {model.view_selector.anchors: around}
