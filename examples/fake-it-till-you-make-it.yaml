# The first paper's dataset: 100,000 faces at 512×512, with dense landmarks.
count: 100000
seed: 2021
size: 512
labels: [dense_landmarks]
