"""A brought head's 68 landmarks, and what they tell of its place and size."""

import re
from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from farm.errors import Invalid
from farm.faces.template import template
from farm.geometry.arrays import Floats

UNITS = {"metres": 1, "decimetres": 0.1, "inches": 0.0254, "centimetres": 0.01, "millimetres": 0.001}
# No two people put the jaw's and the brows' landmarks in the same places, so the surface decides there.
TRUST = np.r_[np.full(17, 0.08), np.full(10, 0.15), np.full(9, 0.6), np.ones(32)]
NO_UNIT = "no known unit"


@dataclass(frozen=True, eq=False)
class Fit:
    """Takes the file's points onto the template."""

    scale: float
    rotation: Floats
    shift: Floats
    error: float = np.inf

    def forward(self, points: Floats) -> Floats:
        moved: Floats = self.scale * points @ self.rotation.T + self.shift
        return moved

    def back(self, points: Floats) -> Floats:
        moved: Floats = (points - self.shift) @ self.rotation / self.scale
        return moved

    @property
    def unit(self) -> str:
        name = min(UNITS, key=lambda name: abs(np.log(self.scale / UNITS[name])))
        return name if 0.75 < self.scale / UNITS[name] < 1.35 else NO_UNIT


def parse_landmarks(data: bytes, vertices: Floats | None, name: str) -> Floats:
    """68 points, or 68 numbers of `vertices` from 0, set apart by spaces, commas or JSON's brackets."""
    words = re.split(r"[\s,;\[\]]+", data.decode("utf-8-sig", "replace"))
    try:
        numbers = np.array(list(filter(None, words)), float)
    except ValueError as error:
        raise Invalid(f"{name} must hold numbers alone: {error}") from None
    if len(numbers) == 68 * 3 and np.isfinite(numbers).all():
        return numbers.reshape(68, 3)
    if vertices is None:
        raise Invalid(f"{name} has {len(numbers)} numbers. It needs 68 rows of x y z")
    if (
        len(numbers) != 68
        or (numbers % 1 != 0).any()
        or not 0 <= numbers.min() <= numbers.max() < len(vertices)
    ):
        raise Invalid(
            f"{name} has {len(numbers)} numbers. It needs 68 vertex numbers below {len(vertices)}, "
            "or 68 rows of x y z"
        )
    points: Floats = vertices[numbers.astype(int)]
    return points


def similarity(theirs: Floats, ours: Floats, weights: Floats | None = None) -> Fit:
    their_middle, middle = (np.average(points, axis=0, weights=weights) for points in (theirs, ours))
    scale = float(np.linalg.norm(ours - middle) / (np.linalg.norm(theirs - their_middle) + 1e-12))
    rotation = Rotation.align_vectors(ours - middle, theirs - their_middle, weights)[0].as_matrix()
    fit = Fit(scale, rotation, middle - scale * rotation @ their_middle)
    return Fit(scale, rotation, fit.shift, float(np.linalg.norm(fit.forward(theirs) - ours, axis=1).mean()))


def fit_landmarks(landmarks: Floats) -> Fit:
    fit = similarity(landmarks, template().vertices[template().landmarks[:68]], TRUST)
    if fit.error > 0.015:
        raise Invalid(
            "its landmarks do not form a face. They go in iBUG's order, from the subject's right ear"
        )
    return fit
