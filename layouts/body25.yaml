# OpenPose's BODY_25.
dimensions: 2
joints: [nose, neck, right_shoulder, right_elbow, right_wrist, left_shoulder, left_elbow, left_wrist,
         mid_hip, right_hip, right_knee, right_ankle, left_hip, left_knee, left_ankle,
         right_eye, left_eye, right_ear, left_ear,
         left_big_toe, left_small_toe, left_heel, right_big_toe, right_small_toe, right_heel]
bones: [[17, 15, 0, 16, 18], [0, 1, 8], [4, 3, 2, 1, 5, 6, 7],
        [8, 9, 10, 11, 22, 23], [11, 24], [8, 12, 13, 14, 19, 20], [14, 21]]
root: neck
center: mid_hip
spine: [mid_hip, neck]
shoulders: [left_shoulder, right_shoulder]
parts:
  trunk: [0, 1, 8, 15, 16, 17, 18]
  left_arm: [5, 6, 7]
  right_arm: [2, 3, 4]
  left_leg: [12, 13, 14, 19, 20, 21]
  right_leg: [9, 10, 11, 22, 23, 24]
