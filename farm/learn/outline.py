"""Moves the jaw's landmarks out to the face's outline, where people put them when they label a photo."""

from functools import cache

import numpy as np
from scipy.spatial import ConvexHull

from farm.faces.template import template
from farm.geometry.arrays import Floats, Ints, unit
from farm.learn.targets import IBUG_POINTS, LEFT_EYE_CORNER, RIGHT_EYE_CORNER, dense_rows

JAW_POINTS = 17


@cache
def _cheeks_and_directions() -> tuple[Ints, Floats]:
    """The dense landmarks that can lie on the outline, and each jaw point's way out as (across, down)."""
    face = template()
    x, y, z = face.vertices[face.landmarks].T
    chin = JAW_POINTS // 2
    before_jaw = z >= np.interp(-y, -y[: chin + 1], z[: chin + 1])
    beside_features = (np.abs(x) > x[35] + 0.015) | (y < y[57] - 0.008)
    cheeks = before_jaw & beside_features & (y < y[17]) & (y > y[chin])
    cheeks[:JAW_POINTS] = True
    along = np.gradient(np.stack([x, -y], 1)[:JAW_POINTS], axis=0)
    return dense_rows(np.flatnonzero(cheeks)), unit(along[:, ::-1] * (-1, 1))


def with_jaw_on_outline(dense: Floats) -> Floats:
    """The 68 iBUG points, from the (722, 2) pixels of the dense landmarks."""
    cheeks, directions = _cheeks_and_directions()
    across = unit(dense[LEFT_EYE_CORNER] - dense[RIGHT_EYE_CORNER])
    directions = directions @ np.array([across, across[::-1] * (-1, 1)])
    edges = ConvexHull(dense[cheeks]).equations
    gaps = -(dense[:JAW_POINTS] @ edges[:, :2].T + edges[:, 2])
    closing = directions @ edges[:, :2].T
    reach = np.where(closing > 1e-6, gaps / closing.clip(1e-6), np.inf).min(axis=1, keepdims=True)
    return np.concatenate([dense[:JAW_POINTS] + reach * directions, dense[JAW_POINTS:IBUG_POINTS]])
