# Kinect v1, as in NW-UCLA.
joints: [spine_base, spine_middle, neck, head,
         left_shoulder, left_elbow, left_wrist, left_hand,
         right_shoulder, right_elbow, right_wrist, right_hand,
         left_hip, left_knee, left_ankle, left_foot,
         right_hip, right_knee, right_ankle, right_foot]
bones: [[3, 2, 1, 0], [2, 4, 5, 6, 7], [2, 8, 9, 10, 11], [0, 12, 13, 14, 15], [0, 16, 17, 18, 19]]
root: neck
center: spine_middle
spine: [spine_base, spine_middle]
shoulders: [left_shoulder, right_shoulder]
parts:
  trunk: [0, 1, 2, 3]
  left_arm: [4, 5, 6, 7]
  right_arm: [8, 9, 10, 11]
  left_leg: [12, 13, 14, 15]
  right_leg: [16, 17, 18, 19]
