# COCO's 17 keypoints, as HRNet and most 2D pose estimators give them.
dimensions: 2
joints: [nose, left_eye, right_eye, left_ear, right_ear,
         left_shoulder, right_shoulder, left_elbow, right_elbow, left_wrist, right_wrist,
         left_hip, right_hip, left_knee, right_knee, left_ankle, right_ankle]
bones: [[3, 1, 0, 2, 4], [9, 7, 5, 0, 6, 8, 10], [5, 11, 13, 15], [6, 12, 14, 16]]
root: nose
center: [left_hip, right_hip]
spine: [[left_hip, right_hip], [left_shoulder, right_shoulder]]
shoulders: [left_shoulder, right_shoulder]
parts:
  trunk: [0, 1, 2, 3, 4]
  left_arm: [5, 7, 9]
  right_arm: [6, 8, 10]
  left_leg: [11, 13, 15]
  right_leg: [12, 14, 16]
