# The paper's "no clothing" ablation: the same people, as head and neck alone.
count: 100000
seed: 2021
size: 512
wardrobe: {top: none, headwear: none, facewear: none, eyewear: none}
