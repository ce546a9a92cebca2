# SAP with other encoders as the backbone.
name: sap_backbones
extends: common.yaml

matrix:
  model.encoder.use: [ms_g3d, st_gcn, agcn, shift_gcn, ctr_gcn, stgcn_pp, resnet]
  model.view_selector: [none, sap]
