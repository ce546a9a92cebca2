# The papers' data sets, under the directory SKELBENCH_DATA. Choose one with --set preset=NAME.
# Published NTU scores exclude the clips on its lists of missing skeletons: put those lists in ntu/.
preset: nw_ucla

presets:
  nw_ucla:
    data:
      format: nw_ucla
      path: ${SKELBENCH_DATA}/nw-ucla
      split: xview
  ntu60_xsub:
    data: &ntu60
      format: {use: ntu, subset: 60}
      path: ${SKELBENCH_DATA}/ntu
      split: xsub
  ntu60_xview:
    data: {<<: *ntu60, split: xview}
  ntu120_xsub:
    data: {<<: *ntu60, format: ntu}
  ntu120_xset:
    data: {<<: *ntu60, format: ntu, split: xset}
  pku1:
    data: &pku
      format: {use: pku_mmd, phase: 1}
      path: ${SKELBENCH_DATA}/pku-mmd
      split: xsub
  pku2:
    data: {<<: *pku, format: {use: pku_mmd, phase: 2}}
