# Kinect v2, as in NTU RGB+D and PKU-MMD.
joints: [spine_base, spine_middle, neck, head,
         left_shoulder, left_elbow, left_wrist, left_hand,
         right_shoulder, right_elbow, right_wrist, right_hand,
         left_hip, left_knee, left_ankle, left_foot,
         right_hip, right_knee, right_ankle, right_foot,
         spine_shoulder, left_hand_tip, left_thumb, right_hand_tip, right_thumb]
bones: [[3, 2, 20, 1, 0], [20, 4, 5, 6, 7, 22, 21], [20, 8, 9, 10, 11, 24, 23],
        [0, 12, 13, 14, 15], [0, 16, 17, 18, 19]]
root: spine_shoulder
center: spine_middle
spine: [spine_base, spine_middle]
shoulders: [left_shoulder, right_shoulder]
parts:
  trunk: [0, 1, 2, 3, 20]
  left_arm: [4, 5, 6, 7, 21, 22]
  right_arm: [8, 9, 10, 11, 23, 24]
  left_leg: [12, 13, 14, 15]
  right_leg: [16, 17, 18, 19]
