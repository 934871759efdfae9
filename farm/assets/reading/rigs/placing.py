"""Finds the face on a rig, which gives its unit, its axes, its origin and its landmarks."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from farm.assets.landmarks import UNITS, Fit, fit_landmarks, similarity
from farm.errors import Invalid
from farm.faces.template import template
from farm.geometry.arrays import Floats, Ints
from farm.geometry.meshes import area_vectors, vertex_normals

SQUARE_TURNS = Rotation.create_group("O").as_matrix().round() + 0.0
# y up or z up, facing either way; the first is glTF's own.
USUAL_TURNS = (
    Rotation.from_euler("xy", [[0, 0], [0, 180], [-90, 0], [-90, 180]], degrees=True).as_matrix().round()
)
HEAD_WIDTH, BUST_WIDTH = 0.17, 0.42
FITS_WITHIN = 0.0035  # metres between the template's face and a face, on average
NOSE_TIP = 30


@dataclass(frozen=True, eq=False)
class Placing:
    matrix: Floats  # (3, 3): head space is `(points - origin) @ matrix.T`
    origin: Floats
    landmarks: Ints  # 68 vertices
    eye_centres: Floats  # (2, 3), in head space
    unit: str
    found: str  # given, estimated or guessed


@cache
def _mask() -> Floats:
    """Points about 6 mm apart over the template's face."""
    face = template()
    _, y, z = face.vertices.T
    points = face.vertices[
        (z > -0.03) & (y > -0.11) & (y < 0.05) & (face.eye_ring > 5) & (face.mouth_ring > 4)
    ]
    chosen: Floats = points[np.unique((points / 0.006).round(), axis=0, return_index=True)[1]]
    return chosen


def _search(vertices: Floats, triangles: Ints, moving: Floats, scales: list[float]) -> Fit:
    """Closest points, started from the nose's tip at each likely size and way up. If none fits, the first start."""
    totals = np.cumsum(np.linalg.norm(area_vectors(vertices, triangles), axis=1))
    corners = vertices[triangles[np.searchsorted(totals, (np.arange(60_000) + 0.5) / 60_000 * totals[-1])]]
    tree = KDTree(
        np.einsum("nc,ncj->nj", np.random.default_rng(0).dirichlet(np.ones(3), len(corners)), corners)
    )
    tip, starts, fits = template().vertices[template().landmarks[NOSE_TIP]], [], []
    for rotation in USUAL_TURNS:
        for scale in scales:
            skin, middle = scale * tree.data @ rotation.T, scale * rotation @ np.median(moving, axis=0)
            near = skin[
                np.linalg.norm(skin - middle, axis=1)
                <= max(0.09, np.linalg.norm(skin - middle, axis=1).min())
            ]
            starts.append(fit := Fit(scale, rotation, tip - near[near[:, 2].argmax()]))
            for _ in range(25):
                nearest = tree.data[tree.query(fit.back(_mask()), eps=0.2)[1]]
                if np.ptp(nearest, axis=0).min() * scale < 0.01:
                    break
                fit = similarity(nearest, _mask())
            if 0.7 < fit.scale / scale < 1.4:
                fits.append(fit)
        if (best := min(fits, key=lambda fit: fit.error, default=starts[0])).error < FITS_WITHIN:
            return best
    return starts[0]


def _likely_scales(vertices: Floats) -> list[float]:
    """Those of the units that would make it a head, a bust or a body, from the likeliest."""
    width = float(np.ptp(vertices[:, 0]))
    units = sorted(
        (scale for scale in UNITS.values() if 0.09 < scale * width < 2), key=lambda scale: scale * width
    )
    first = units[:1] if units and units[0] * width < 0.6 else []
    return list(dict.fromkeys([*first, HEAD_WIDTH / width, *units, BUST_WIDTH / width]))


def place(
    vertices: Floats, skin: Ints, travel: Floats, landmarks: Floats | None, unit: str | None
) -> Placing:
    """`skin` is the skin's triangles, and `travel` how far the shapes move each vertex."""
    face, used = template(), np.unique(skin)
    ours = face.vertices[face.landmarks[:68]]
    if np.ptp(vertices[used], axis=0).min() <= 0:
        raise Invalid("its skin is flat")
    if landmarks is None:
        moving = vertices[used[travel[used] >= 0.25 * travel[used].max()]]
        fit = _search(vertices, skin, moving, [UNITS[unit]] if unit else _likely_scales(vertices[used]))
        # Normals tell an upper lip or lid from the lower one that it touches.
        normals = vertex_normals(vertices, skin)[used] @ fit.rotation.T
        tree = KDTree(np.c_[fit.forward(vertices[used]), 0.004 * normals])
        marks = used[tree.query(np.c_[ours, 0.004 * face.normals[face.landmarks[:68]]])[1]]
        found = "estimated" if fit.error < FITS_WITHIN else "guessed"
    else:
        fit, found = fit_landmarks(landmarks), "given"
        marks = used[KDTree(vertices[used]).query(landmarks)[1]]
    unit = unit or fit.unit
    # The rig keeps its own axes and true size where it can, so that poses mean the same in the user's tools.
    square = SQUARE_TURNS[np.einsum("nij,ij->n", SQUARE_TURNS, fit.rotation).argmax()]
    is_upright = Rotation.from_matrix(square @ fit.rotation.T).magnitude() < np.radians(20)
    matrix, origin = (
        UNITS.get(unit, fit.scale) * (square if is_upright else fit.rotation),
        fit.back(np.zeros(3)),
    )
    eyes = (fit.back(face.split(face.rest).joints[2:]) - origin) @ matrix.T
    return Placing(matrix, origin, marks, eyes, unit, found)
