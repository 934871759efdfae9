# Small, tightly framed faces for the landmark network. The people and the light are the generator's defaults.
count: 600
seed: 103
size: 160
quality: draft
labels: [dense_landmarks]
camera:
  zoom: [1.45, 1.6]
  yaw: {mean: 0, sd: 18, min: -55, max: 55}
  pitch: {mean: 0, sd: 10, min: -30, max: 30}
