# MediaPipe Pose's 33 landmarks.
joints: [nose, left_eye_inner, left_eye, left_eye_outer, right_eye_inner, right_eye, right_eye_outer,
         left_ear, right_ear, mouth_left, mouth_right,
         left_shoulder, right_shoulder, left_elbow, right_elbow, left_wrist, right_wrist,
         left_pinky, right_pinky, left_index, right_index, left_thumb, right_thumb,
         left_hip, right_hip, left_knee, right_knee, left_ankle, right_ankle,
         left_heel, right_heel, left_foot_index, right_foot_index]
bones: [[7, 3, 2, 1, 0, 4, 5, 6, 8], [9, 0, 10], [15, 13, 11, 0, 12, 14, 16],
        [17, 15, 19], [15, 21], [18, 16, 20], [16, 22],
        [11, 23, 25, 27, 29], [27, 31], [12, 24, 26, 28, 30], [28, 32]]
root: nose
center: [left_hip, right_hip]
spine: [[left_hip, right_hip], [left_shoulder, right_shoulder]]
shoulders: [left_shoulder, right_shoulder]
parts:
  trunk: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10]
  left_arm: [11, 13, 15, 17, 19, 21]
  right_arm: [12, 14, 16, 18, 20, 22]
  left_leg: [23, 25, 27, 29, 31]
  right_leg: [24, 26, 28, 30, 32]
