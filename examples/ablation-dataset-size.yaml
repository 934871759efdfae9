# The paper's dataset-size ablation: the first 1,000 images of the full set. Change the count for other sizes.
count: 1000
seed: 2021
size: 512
