# Small, tightly framed faces for the landmark network, with more smiles, children and full faces than usual.
count: 1400
seed: 103
size: 160
quality: draft
camera:
  zoom: [1.3, 1.42]
  yaw: {mean: 0, sd: 18, min: -55, max: 55}
  pitch: {mean: 0, sd: 10, min: -30, max: 30}
identity:
  age: {mean: 28, sd: 23, min: 4, max: 88}
  weight: {mean: 0.62, sd: 0.25}
  distinctiveness: [1.0, 1.35]
expression:
  kind: {neutral: 17, smile: 12, grin: 27, laugh: 14, talk: 12, surprise: 3, frown: 1.5, sad: 1, disgust: 1, squint: 3, blink: 2, shout: 2, range_of_motion: 4.5}
  intensity: [0.8, 1.0]
