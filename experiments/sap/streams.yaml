# SAP's six networks (three streams x two preprocessing settings), and their score-sum ensembles.
name: sap_streams
extends: common.yaml

matrix:
  stream: &streams
    joint: {model.view_selector: none}
    bone: {model.view_selector: none, data.stream: bone}
    angle: {}
  preprocessing:
    frame: {}
    sequence: {data.center: clip, data.align: false, data.fit: pad}

ensembles: &ensembles
  stream:
    joint+bone: [joint, bone]
    joint+bone+angle: {joint: 1, bone: 1, angle: 0.5}
  preprocessing:
    both: [frame, sequence]

presets:
  nw_ucla: # clips are resampled, since padding to this frame count would truncate them
    matrix:
      stream: *streams
      preprocessing:
        frame: {}
        sequence: {data.center: clip, data.align: false}
    ensembles: *ensembles
