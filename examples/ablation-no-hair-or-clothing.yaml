# The paper's "no hair or clothing" ablation: the same people, bald and clean-shaven, as head and neck alone.
count: 100000
seed: 2021
size: 512
hair: {style: none}
beard: {style: none}
wardrobe: {top: none, headwear: none, facewear: none, eyewear: none}
