"""Whether a state sits on the actor's face, which is how a lost track is noticed."""

from typing import NamedTuple, Self

import numpy as np

from farm.geometry.arrays import Bytes, Floats, Ints, packed, unit

PAIRS = 1000
STRONGEST = 24  # grey levels: an edge counts for no more, so that a few can't outvote the rest


def _contrasts(pixels: Bytes, pairs: Ints) -> Floats:
    differences = pixels[:, pairs[:, 0]].astype(np.float32) - pixels[:, pairs[:, 1]]
    return unit(differences.clip(-STRONGEST, STRONGEST))


class Look(NamedTuple):
    """The usual differences between neighbouring points of the face."""

    points: Floats
    pairs: Ints
    pattern: Floats

    @classmethod
    def learn(cls, points: Floats, pairs: Ints, pixels: Bytes, rng: np.random.Generator) -> Self:
        """From the training images' pixels under the points, in their true states."""
        pairs = rng.permutation(pairs)[:PAIRS]
        mean = _contrasts(pixels, pairs).mean(axis=0)
        return cls(points, pairs, packed(mean / max(float(mean @ mean), 1e-12)))

    def likeness(self, pixels: Bytes) -> Floats:
        """For each row: 1 on average in training, and about 0 off the face."""
        return _contrasts(pixels, self.pairs) @ self.pattern
