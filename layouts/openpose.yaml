# OpenPose's 18 keypoints, as in Kinetics-Skeleton.
dimensions: 2
joints: [nose, neck, right_shoulder, right_elbow, right_wrist, left_shoulder, left_elbow, left_wrist,
         right_hip, right_knee, right_ankle, left_hip, left_knee, left_ankle,
         right_eye, left_eye, right_ear, left_ear]
bones: [[16, 14, 0, 15, 17], [0, 1], [4, 3, 2, 1, 5, 6, 7], [2, 8, 9, 10], [5, 11, 12, 13]]
root: neck
center: [left_hip, right_hip]
spine: [[left_hip, right_hip], neck]
shoulders: [left_shoulder, right_shoulder]
parts:
  trunk: [0, 1, 14, 15, 16, 17]
  left_arm: [5, 6, 7]
  right_arm: [2, 3, 4]
  left_leg: [11, 12, 13]
  right_leg: [8, 9, 10]
