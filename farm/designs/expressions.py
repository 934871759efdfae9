"""The expression axis, and the expressions of a performance, as weights of a rig's shapes."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from farm.designs.rig import Blendshapes
from farm.errors import Invalid
from farm.faces.expression import draw_expression
from farm.faces.streams import Stream
from farm.geometry.arrays import Floats
from farm.spec.expression import ExpressionSpec, GazeSpec
from farm.spec.shape_names import arkit_shape

LIVELY = ExpressionSpec(
    kind={
        "talk": 8, "range_of_motion": 6, "smile": 1, "grin": 1, "laugh": 1, "surprise": 1, "frown": 1, "sad": 1,
        "disgust": 1, "blink": 1, "shout": 1,
    }
)  # fmt: skip
GLANCES = GazeSpec(yaw=[-15.0, 15.0], pitch=[-10.0, 8.0])
SHAPES_IN_A_BLEND = 3


class Expressions:
    def __init__(self, shapes: Blendshapes, count: int, recordings: Sequence[Floats]) -> None:
        self._shapes, self._count = shapes, count
        self._arkit = [arkit_shape(name) for name in shapes.names]
        self.rows = self._retarget(np.concatenate(recordings)) if recordings else None
        if self.rows is not None and not self.rows.any():
            raise Invalid("assets.expression: the recordings move none of the rig's shapes")

    def _retarget(self, arkit: Floats) -> Floats:
        """(..., 52) ARKit weights as weights of the rig's shapes of the same names."""
        padded = np.concatenate([arkit, np.zeros_like(arkit[..., :1])], axis=-1)
        weights: Floats = padded[..., [-1 if shape is None else shape for shape in self._arkit]]
        return weights

    def point(self, number: int, stream: Stream) -> Floats:
        size = len(self._shapes.names)
        if self.rows is not None and number:
            return np.asarray(self.rows[self._distinct_rows[number - 1]], float)
        return (np.arange(1, size + 1) == number).astype(float) if number <= size else self.blend(stream)

    def blend(self, stream: Stream) -> Floats:
        """A likely expression, made of the shapes that the axis covers."""
        covered = np.arange(1, len(self._arkit) + 1) < self._count
        weights = self._retarget(draw_expression(LIVELY, stream, GLANCES, stream / "gaze").weights)
        # The library knows nothing of shapes with other names.
        others = np.flatnonzero(covered & np.array([shape is None for shape in self._arkit]))
        rng = stream.rng("others")
        chosen = rng.permutation(others)[
            : round(SHAPES_IN_A_BLEND * len(others) / max(int(covered.sum()), 1) + 0.49)
        ]
        weights[chosen] = rng.uniform(0.2, 0.8, len(chosen))
        return np.asarray(weights * covered)

    @cached_property
    def _distinct_rows(self) -> list[int]:
        """Each is the row that is farthest from the neutral face and from all before it."""
        assert self.rows is not None
        places = self.rows * self._shapes.travel()
        gaps, chosen = (places**2).sum(axis=1), []
        for _ in range(self._count - 1):
            chosen.append(int(gaps.argmax()))
            gaps = np.minimum(gaps, ((places - places[chosen[-1]]) ** 2).sum(axis=1))
        return chosen
