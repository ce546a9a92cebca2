# The Shift-GCN that its authors released for NTU60's joints, with the preprocessing it was trained on.
#
#   skelbench predict --model shift_gcn_ntu60.yaml --set model.weights=THEIRS.pt CLIP.skeleton
#   skelbench run shift_gcn_ntu60.yaml --set model.weights=THEIRS.pt --set data.path=NTU
#
# Add --set data.stream=bone, joint_motion or bone_motion for their other checkpoints, and
# --set data.split=xview for those of that split. Published scores exclude the clips in
# NTU_RGBD_samples_with_missing_skeletons.txt: put that list in the NTU directory or its parent.
name: shift_gcn_ntu60

data:
  format: {use: ntu, subset: 60}
  split: xsub
  persons: 2
  frames: 300
  fit: loop
  center: frame
  align: true
  classes: [
    drink water, eat meal, brush teeth, brush hair, drop, pick up, throw, sit down, stand up,
    clapping, reading, writing, tear up paper, put on jacket, take off jacket, put on a shoe,
    take off a shoe, put on glasses, take off glasses, put on a hat, take off a hat, cheer up,
    hand waving, kicking something, reach into pocket, hopping, jump up, phone call,
    play with phone, type on a keyboard, point to something, taking a selfie, check time,
    rub two hands, nod head or bow, shake head, wipe face, salute, put palms together,
    cross hands in front, sneeze or cough, staggering, falling down, headache, chest pain,
    back pain, neck pain, nausea or vomiting, fan self, punch or slap, kicking, pushing,
    pat on back, point finger, hugging, giving object, touch pocket, shaking hands,
    walking towards, walking apart]

model:
  encoder: shift_gcn

train: {objective: supervised, epochs: 0}
evaluate: [classifier]
