"""A tailor's chart of the neck and shoulders, and cloth draped over it.

A place on the chart is an angle round the neck, 0 in front and positive to the subject's left, and a drop:
how far down the template's skin it lies from the base of the neck. So a cut drawn once fits every figure
in every pose.
"""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from scipy import sparse
from scipy.ndimage import gaussian_filter, map_coordinates, maximum_filter
from scipy.spatial import KDTree

from farm.faces.rig import Body
from farm.faces.template import template
from farm.faces.wardrobe.pieces import MM, Piece, Values, Y, bell, circle, distances_along, grid_normals
from farm.geometry.arrays import Floats, Ints, mix, ramp, unit
from farm.geometry.noise import noise
from farm.geometry.raster import barycentric, draw_triangles

ANGLES = circle(128)
DROPS = np.concatenate([np.arange(-52, 160, 4.0), 160 + np.cumsum(np.linspace(5, 22, 24))])
_STEP = 0.5  # of the fine scan from which the chart's rows are picked


def neck_level(points: Floats) -> Floats:
    """The height of template points over the sloping base of the neck."""
    result: Floats = points[..., 1] + 147 + 0.45 * (points[..., 2].clip(max=-30) + 100)
    return result


def _polar(points: Floats) -> tuple[Floats, Floats, Floats]:
    """The angle, the radius, and a measure that grows all the way down, along level shoulders too."""
    x, y, z = points.T
    forward = z - np.interp(y, [-520, -250], [-55, -100])
    radius = np.hypot(x, forward)
    return np.arctan2(x, forward), radius, 130 * np.tanh(radius / 130) - y


def _scan() -> tuple[Ints, Floats]:
    """The (steps, angles, 3) corners and weights of the outermost skin; corners are -1 off it."""
    face = template()
    points = face.vertices / MM
    angle, radius, descent = _polar(points)
    triangles = face.triangles[(neck_level(points)[face.triangles] < 56).all(axis=1)]
    columns = (angle[triangles] + np.pi) / (2 * np.pi) * len(ANGLES)
    columns -= len(ANGLES) * (np.ptp(columns, axis=1, keepdims=True) > len(ANGLES) / 2) * (columns > 64)
    corners = np.stack([columns, descent[triangles] / _STEP, radius[triangles]], axis=-1)
    shape = (int(720 / _STEP), len(ANGLES))
    ids = np.full(shape, -1, np.int32)
    # A triangle across the back's middle is drawn at both ends of the chart.
    corners = np.concatenate([corners, corners + np.array([len(ANGLES), 0, 0])])
    draw_triangles(
        corners.reshape(-1, 3), np.arange(corners.size // 3).reshape(-1, 3), 0, np.zeros(shape), ids
    )
    rows, across = np.nonzero(ids >= 0)
    weights = np.zeros((*shape, 3))
    flat = corners[ids[rows, across]] * (1, 1, 0) + (0, 0, 1)
    weights[rows, across] = barycentric(flat, np.stack([across, rows], axis=1))
    return np.where(ids[..., None] >= 0, triangles[ids % len(triangles)], -1), weights


@dataclass(frozen=True, eq=False)
class Chart:
    binding: Any  # a sparse matrix from the skin's vertices to the grid
    hang: Floats  # (drops, angles, 3): how far the cloth hangs on beyond the skin's cut edges
    points: Floats  # (drops, angles, 3), on the template

    def on(self, vertices: Floats) -> Floats:
        grid: Floats = (self.binding @ vertices).reshape(self.hang.shape) / MM + self.hang
        return grid


@cache
def chart() -> Chart:
    skin = template().vertices / MM
    corners, weights = _scan()
    scanned = (skin[corners] * weights[..., None]).sum(axis=2)
    spans, steps = [], np.empty((len(DROPS), len(ANGLES)))
    for column in range(len(ANGLES)):
        found = np.flatnonzero(corners[:, column, 0] >= 0)
        line = scanned[found, column]
        # Where an arm ends, the scan falls onto the ribs, and the sleeve carries on instead.
        falls = np.flatnonzero((np.diff(_polar(line)[1]) < -12) & (line[1:, 1] < -375))
        spans.append(found[: falls[0] + 1] if len(falls) else found)
        along = distances_along(line)
        along -= along[np.argmax(neck_level(line) < 0)]
        steps[:, column] = np.interp(DROPS, along, found) + (DROPS - along[-1]).clip(0) / _STEP
    # Further down, rows level out, so that cloth spans from chest to arm by the shortest way.
    steps[:] = mix(steps, steps[:, [len(ANGLES) // 2]], ramp(DROPS, 50, 260)[:, None])
    picked = np.stack(
        [span[np.searchsorted(span, steps[:, n]).clip(max=len(span) - 1)] for n, span in enumerate(spans)],
        axis=1,
    )
    hang = -Y * ((steps - picked).clip(0) * _STEP)[..., None]
    ids, shares = (array[picked, np.arange(len(ANGLES))].ravel() for array in (corners, weights))
    binding = sparse.csr_array((shares, (np.arange(len(ids)) // 3, ids)), shape=(picked.size, len(skin)))
    return Chart(binding, hang, (binding @ skin).reshape(hang.shape) + hang)


def blur(grid: Floats, sigma: float) -> Floats:
    """Smooths a grid whose columns run all round."""
    result: Floats = gaussian_filter(grid, sigma, mode=("nearest", "wrap"), axes=(0, 1), truncate=2.5)
    return result


def sample(grid: Floats, angle: Values, drop: Values) -> Floats:
    """Looks up a (drops, angles, n) grid."""
    places = np.broadcast_arrays(
        np.interp(drop, DROPS, np.arange(len(DROPS))), (angle + np.pi) / (2 * np.pi) * len(ANGLES)
    )
    flat = [place.ravel() for place in places]
    planes = [map_coordinates(plane, flat, order=1, mode="grid-wrap") for plane in np.moveaxis(grid, -1, 0)]
    return np.stack(planes, axis=-1).reshape(*places[0].shape, len(planes))


def angle_at(x: Values, drop: Values) -> Floats:
    """The angle of the place on the chest that lies `x` to the subject's left."""
    x, drop = np.broadcast_arrays(x, drop)
    angles = np.linspace(0, 1.4, 12)
    rows = sample(chart().points[..., :1], angles, drop[..., None])[..., 0]
    shares = ((np.abs(x)[..., None] - rows[..., :-1]) / np.diff(rows).clip(1e-3)).clip(0, 1)
    result: Floats = np.sign(x) * shares.sum(axis=-1) * angles[1]
    return result


def _panels(cloth: Floats) -> Floats:
    """Where each place lies on a flat front or back panel. The two meet along shoulders and sleeves."""
    x, y, z = np.moveaxis(blur(chart().points, 1), -1, 0)
    round_the_side = 70 * np.exp(-np.abs(z + 103) / 55)
    shares = np.stack([np.sign(x) * ramp(np.abs(x), 110, 230), ramp(y, -260, -140)], axis=-1)
    result: Floats = cloth[..., :2] + round_the_side[..., None] * shares
    return result


def _folds(rng: np.random.Generator) -> Floats:
    """Ridges from 0 to about 1, which run from the neck towards the armpits and then hang."""
    x, y, z = np.moveaxis(chart().points, -1, 0)
    wander = 9 * noise(chart().points, 110, rng)
    slant = np.stack([np.abs(x) * 0.8 + y * 0.6 + wander, np.abs(x) * 0.6 - y * 0.8, z + x * 0.4], axis=-1)
    drawn = np.exp(-2.2 * noise(slant, (36, 170, 170), rng) ** 2) * ramp(
        noise(chart().points, 130, rng), -1, 1
    )
    hanging = ramp(noise(np.stack([x + wander, y, z], axis=-1), (42, 230, 60), rng), -1.5, 1.5)
    crumple = ramp(noise(slant, (20, 55, 55), rng), -2, 2)
    return (
        drawn * (0.6 + 0.7 * bell(np.abs(x), 140, 55)) + 1.5 * hanging * ramp(y, -190, -330) + 0.4 * crumple
    )


@dataclass(frozen=True, eq=False)
class Torso:
    """The surface on which a top's innermost layer lies."""

    points: Floats  # (drops, angles, 3)
    normals: Floats
    folds: Floats  # (drops, angles, 1)
    gap: Floats  # (drops, angles, 1), to the skin
    panels: Floats  # (drops, angles, 2)

    def at(self, angle: Values, drop: Values, lift: Values = 0.0, folds: Values = 0.0) -> Floats:
        """The points `lift` above the surface, and up to `folds` more on the ridges of its folds."""
        angle, drop, lift = np.broadcast_arrays(angle, drop, lift)
        height = lift + folds * sample(self.folds, angle, drop)[..., 0]
        return sample(self.points, angle, drop) + sample(self.normals, angle, drop) * height[..., None]

    def outside(self, pieces: list[Piece]) -> Floats:
        """A smooth grid that lies just outside a top's pieces."""
        points = np.concatenate([piece.points[:, ::2].reshape(-1, 3) for piece in pieces])
        base, normals = self.points.reshape(-1, 3), self.normals.reshape(-1, 3)
        nearest = KDTree(base, balanced_tree=False).query(points, eps=0.5)[1]
        height = np.zeros(len(base))
        np.maximum.at(height, nearest, ((points - base[nearest]) * normals[nearest]).sum(axis=1))
        height = maximum_filter(height.reshape(self.points.shape[:2]), 5, mode=("nearest", "wrap"))
        return self.points + self.normals * blur(height, 1.5)[..., None]


@cache
def _nearest_places() -> Ints:
    nearest: Ints = KDTree(chart().points.reshape(-1, 3)).query(template().vertices / MM, eps=0.2)[1]
    return nearest


def thickness_on_skin(outside: Floats, body: Body) -> Floats:
    """How far, in metres, a grid over the chart lies from each of the skin's vertices under it."""
    gaps = np.linalg.norm(outside - _evened(chart().on(body.vertices)), axis=-1).ravel()
    return gaps[_nearest_places()] * MM * ramp(neck_level(template().vertices / MM), 55, 42)


def _evened(skin: Floats) -> Floats:
    """Skin spreads unevenly over a chest, and cloth doesn't: each row slides back to the chart's spacing."""
    chest = np.flatnonzero(np.abs(ANGLES) < 0.85)
    columns = np.tile(np.arange(len(ANGLES), dtype=float), (len(DROPS), 1))
    for row in np.flatnonzero(DROPS > 30):
        wanted, found = (np.maximum.accumulate(grid[row, chest, 0]) for grid in (chart().points, skin))
        even = np.interp(np.interp(wanted, wanted[[0, -1]], found[[0, -1]]), found, chest)
        columns[row, chest] += (even - chest) * ramp(DROPS[row], 30, 70)
    return sample(skin, columns / len(ANGLES) * 2 * np.pi - np.pi, DROPS[:, None])


def drape(body: Body, rng: np.random.Generator) -> Torso:
    """Cloth that hugs the neck, rests on the shoulders and spans the hollows."""
    skin = _evened(chart().on(body.vertices))
    normals = grid_normals(blur(skin, 2), closed=True)
    drops = DROPS[:, None]
    normals = unit(mix(normals, blur(normals, 6), ramp(drops, 60, 160)[..., None]))
    ease = np.interp(drops, [10, 70, 170, 300, 380], [2, 3, 6, 10, 16])
    x, y, _ = np.moveaxis(chart().points, -1, 0)
    ease = ease + 16 * ramp(np.abs(x), 160, 200) * ramp(y, -330, -410)  # the arms flare where they are cut
    tension = np.interp(drops, [-40, 10, 60], [0, 0.5, 1])
    height = np.broadcast_to(ease, skin.shape[:2])
    for sigma in (4, 4, 3, 3, 3, 2, 2, 1.5, 1):
        pulled = blur(skin + normals * height[..., None], sigma) - skin
        height = np.maximum((pulled * normals).sum(axis=-1) * tension, ease)
    cloth = skin + normals * height[..., None]
    cloth = mix(cloth, blur(cloth, 0.8), ramp(drops, -52, -40)[..., None] * ramp(drops, 480, 400)[..., None])
    folds = 1.45 * _folds(rng) * ramp(drops, 5, 55) * (1 - 0.55 * ramp(normals[..., 1], 0.6, 0.95))
    return Torso(
        cloth, grid_normals(blur(cloth, 2), closed=True), folds[..., None], height[..., None], _panels(cloth)
    )
