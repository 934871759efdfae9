"""The parts of the skin: soft regions for painting, and the map of classes."""

from functools import cache

import numpy as np

from farm.classes import FaceClass
from farm.faces.skin.atlas import Atlas, atlas
from farm.faces.template import template
from farm.geometry.arrays import Bytes, Floats, ramp

LIP_EDGE = 6.6  # in rings from the mouth
CLASS_MAP_SIZE = 1024

# The line of the jaw and then of the skull's base, as (z, y), and the nose's half width at each y.
JAW_LINE = np.array(
    [
        (-200, -45),
        (-85, -42),
        (-68, -44),
        (-60, -60),
        (-52, -75),
        (-40, -89),
        (-24, -101),
        (-5, -110),
        (8, -118),
        (50, -125),
    ]
)
NOSE_OUTLINE = np.array(
    [
        (-49.5, 0),
        (-48.8, 6),
        (-46.5, 14),
        (-43, 17.3),
        (-38, 18.2),
        (-33, 16.5),
        (-25, 14),
        (-12, 10.5),
        (0, 8),
        (4, 6),
        (6, 0),
    ]
)


def blob(canvas: Atlas, centre: tuple[float, float, float], radii: tuple[float, float, float]) -> Floats:
    """A soft patch, and its mirror image."""
    squares = sum(
        ((axis - at) / radius) ** 2 for axis, at, radius in zip(canvas.axes, centre, radii, strict=True)
    )
    patch: Floats = np.exp(-np.minimum(squares, 30))
    return patch


@cache
def lips(size: int) -> Floats:
    return ramp(atlas(size).mouth_ring, LIP_EDGE + 0.55, LIP_EDGE - 0.55)


@cache
def lash_lines(size: int) -> Floats:
    """Strongest along the upper lids."""
    side, y, _ = atlas(size).axes
    return ramp(atlas(size).eye_ring, 5.2, 3.6) * (0.25 + 0.75 * ramp(y, -1.5, 1)) * ramp(side, 16, 24)


@cache
def nostrils(size: int) -> Floats:
    return ramp(blob(atlas(size), (8.5, -41, 28), (4.5, 4, 6)), 0.15, 0.7)


@cache
def lower_lip_side(size: int) -> Floats:
    """Above 0 on the lower side of the mouth's opening."""
    face = template()
    corner = face.landmarks[64]
    return atlas(size).spread(face.jaw - face.jaw[corner])


@cache
def class_map() -> Bytes:
    canvas = atlas(CLASS_MAP_SIZE)
    side, y, z = canvas.axes
    on_left = canvas.points[..., 0] > 0
    ear, eye = canvas.spread(template().ear) > 0.6, canvas.eye_ring < 1.9
    lip = canvas.mouth_ring < LIP_EDGE
    rules = {
        FaceClass.MOUTH_INTERIOR: canvas.mouth_ring < 1.1,
        FaceClass.BOTTOM_LIP: lip & (lower_lip_side(CLASS_MAP_SIZE) > 0),
        FaceClass.TOP_LIP: lip,
        FaceClass.LEFT_EYE: eye & on_left,
        FaceClass.RIGHT_EYE: eye,
        FaceClass.LEFT_EAR: ear & on_left,
        FaceClass.RIGHT_EAR: ear,
        FaceClass.NOSE: (z > 5) & (side < np.interp(y, *NOSE_OUTLINE.T)),
        FaceClass.NECK: y < np.interp(z, *JAW_LINE.T),
    }
    return np.select(list(rules.values()), list(rules), FaceClass.SKIN).astype(np.uint8)
