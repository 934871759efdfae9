# Infrared close-ups for eye tracking: 20 gazes of each person, with a mask of sclera, iris and pupil.
count: 20000
seed: 3
size: [400, 300]
labels: [eye_parts]
camera: {kind: eye}
variations: {count: 20, vary: [gaze, expression, camera]}
gaze: {yaw: [-30, 30], pitch: [-25, 20]}
eyes: {pupil_diameter: [2.5, 7]}
expression:
  kind: {neutral: 80, smile: 8, squint: 5, surprise: 4, blink: 3}
