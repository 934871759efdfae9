# Training images for one actor's helmet camera, in the best design of Synthetic Prior Design.
# Every expression in every light, and the neutral face from every viewpoint: 73 × 75 + 72 = 5,547 images.
seed: 9
quality: draft
design: ExI,V
axes:
  expression: {count: 73}
  viewpoint:
    count: 72
    translation: [0.02, 0.02, 0.01]
    rotation: [8, 8, 4]
  illumination:
    count: 75
    hdri: [interior]
    lamps:
      - {position: [-0.06, -0.06, 0.3], strength: 0.3}
      - {position: [0.06, -0.06, 0.3], strength: 0.3}
