"""Measures a head for hats, masks and glasses, which are all made in the head's own frame."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np
from scipy.ndimage import gaussian_filter1d, map_coordinates
from scipy.spatial import ConvexHull, KDTree

from farm.faces.rig import Body
from farm.faces.scene import Material
from farm.faces.template import template
from farm.faces.wardrobe.pieces import MM, Piece, Values, X, circle, loft, tube
from farm.geometry.arrays import Bools, Floats, ramp, unit
from farm.geometry.meshes import vertex_normals
from farm.geometry.raster import probe_triangles

type Places = Sequence[tuple[float, float, float]] | Floats

AROUND = circle(72)
_TABLE_ELEVATIONS = np.linspace(-0.5, np.pi / 2, 18)


@cache
def places() -> Floats:
    return template().vertices / MM


@cache
def outer_skin() -> Bools:
    """Without the ears, and the insides of the eye sockets and the mouth."""
    face = template()
    return (face.eye_ring > 2) & (face.mouth_ring > 3) & (face.ear < 0.1)


@cache
def _skin_tree() -> tuple[Any, Any]:
    ids = np.flatnonzero(outer_skin())
    return ids, KDTree(places()[ids])


def hull_reach(points: Floats, centre: Floats, directions: Floats) -> Floats:
    """How far from `centre`, along unit directions, a taut wrapping of the points lies."""
    # One point from each small cell is enough, and much quicker.
    _, kept = np.unique(np.floor(points / 3).astype(int) @ (1, 1000, 1000_000), return_index=True)
    planes = ConvexHull(points[kept] - centre, qhull_options="QJ").equations
    duals = np.ascontiguousarray((planes[:, :3] / -planes[:, 3:]).T, np.float32)
    nearness = [np.einsum("nj,jk->nk", row, duals).max(axis=1) for row in directions.astype(np.float32)]
    result: Floats = 1 / np.array(nearness, float)
    return result


@dataclass(frozen=True, eq=False)
class Dome:
    """The skull above a hat's rim. An azimuth is 0 in front; an elevation is 0 at the rim, in radians."""

    centre: Floats
    axes: Floats  # (3, 3): left, up and forward
    table: Floats  # the skull's reach by elevation and azimuth
    covered: Bools  # the skin's vertices above the rim

    @property
    def up(self) -> Floats:
        up: Floats = self.axes[1]
        return up

    @property
    def height(self) -> float:
        return float((self.table * np.sin(_TABLE_ELEVATIONS)[:, None]).max())

    def direction(self, azimuth: Values, elevation: Values = 0.0) -> Floats:
        return _directions(self.axes, azimuth, elevation)

    def reach(self, azimuth: Values, elevation: Values) -> Floats:
        rows = np.interp(elevation, _TABLE_ELEVATIONS, np.arange(len(self.table)))
        columns = (azimuth + np.pi) % (2 * np.pi) / (2 * np.pi) * len(AROUND) + 4
        table = np.pad(self.table, ((0, 0), (4, 4)), mode="wrap")
        result: Floats = map_coordinates(table, np.broadcast_arrays(rows, columns), mode="nearest")
        return result

    def at(self, azimuth: Values, elevation: Values, lift: Values = 0.0) -> Floats:
        return (
            self.centre
            + self.direction(azimuth, elevation) * (self.reach(azimuth, elevation) + lift)[..., None]
        )

    def ring(self, out: Values, up: Values, scale: float = 1.0, azimuth: Floats = AROUND) -> Floats:
        """The rim, scaled, then moved outwards and up."""
        radius = self.reach(azimuth, 0.0) * scale + out
        result: Floats = (
            self.centre + self.direction(azimuth) * radius[:, None] + np.reshape(up, (-1, 1)) * self.up
        )
        return result

    def enclose(self, points: Floats, lift: float) -> Floats:
        """Pushes points out until they clear the skull."""
        left, up, forward = np.einsum("...j,kj->k...", points - self.centre, self.axes)
        radius = np.linalg.norm(points - self.centre, axis=-1)
        least = self.reach(np.arctan2(left, forward), np.arcsin((up / radius).clip(-1, 1))) + lift
        result: Floats = (
            self.centre + (points - self.centre) * (np.logaddexp(radius, least) / radius)[..., None]
        )
        return result


def _directions(axes: Floats, azimuth: Values, elevation: Values) -> Floats:
    level = np.cos(elevation)
    parts = np.broadcast_arrays(np.sin(azimuth) * level, np.sin(elevation), np.cos(azimuth) * level)
    result: Floats = np.einsum("k...,kj->...j", np.array(parts), axes)
    return result


@dataclass(frozen=True, eq=False)
class Head:
    body: Body
    collar: Floats | None = None  # the cloth of the top, as a grid over the torso's chart, in the world
    worn: tuple[Piece, ...] = ()  # what is already on the face

    def from_world(self, points: Floats) -> Floats:
        origin = self.body.with_head(np.zeros(3)) / MM
        result: Floats = np.einsum("...j,jk->...k", points - origin, self.body.head_rotation)
        return result

    @cached_property
    def skin(self) -> Floats:
        """With the expression, and with the neck as the pose bends it."""
        return self.from_world(self.body.vertices / MM)

    @cached_property
    def _normals(self) -> Floats:
        return vertex_normals(self.skin, template().triangles)

    def on_skin(self, near: Places, lift: Values = 0.0) -> tuple[Floats, Floats]:
        """The points and normals of this skin that correspond to places near the template's."""
        ids, tree = _skin_tree()
        points = np.array(near, float)
        distances, nearest = tree.query(points, k=8)
        weights = (distances[:, -1:] - distances + 1e-3)[..., None]
        weights /= weights.sum(axis=1, keepdims=True)

        def mean(values: Floats) -> Floats:
            result: Floats = (values[ids[nearest]] * weights).sum(axis=1)
            return result

        offset, flat = points - mean(places()), unit(mean(template().normals))
        offset -= flat * (offset * flat).sum(axis=1, keepdims=True)
        normals = unit(mean(self._normals))
        return mean(self.skin) + offset + normals * np.reshape(lift, (-1, 1)), normals

    def path(self, through: Places, lift: Values, count: int = 28) -> tuple[Floats, Floats]:
        """A smooth line over the skin, and its normals."""
        points, normals = self.on_skin(loft(np.array(through, float), count), lift)
        points[1:-1] = gaussian_filter1d(points, 0.8, axis=0, mode="nearest")[1:-1]
        return points, unit(gaussian_filter1d(normals, 1.5, axis=0, mode="nearest"))

    def strap(self, through: Places, width: Values, material: Material, lift: Values = 1.8) -> Piece:
        return tube(*self.path(through, lift), width, 1.5, material, sides=6)

    def face_reach(self, centre: Floats, directions: Floats) -> Floats:
        """How far from `centre` the face's skin lies along forward directions; 0 through an open mouth."""

        def polar(offsets: Floats) -> Floats:
            x, y, z = offsets.reshape(-1, 3).T
            radius = np.linalg.norm(offsets.reshape(-1, 3), axis=1)
            return np.stack([x / (radius + z + 1e-6), y / (radius + z + 1e-6), radius], axis=1)

        _, y, z = places().T
        front = (z > -62) & (y > -128) & (y < 45)
        triangles = template().triangles[front[template().triangles].all(axis=1)]
        probes = polar(directions)[:, :2]
        order = np.argsort(probes[:, 0], kind="stable")
        reach = np.empty(len(probes))
        reach[order] = probe_triangles(polar(self.skin - centre), triangles, probes[order])
        return reach.reshape(directions.shape[:-1])

    def dome(self, front: float, back: float, *, over_ears: bool = False) -> Dome:
        """For a rim that crosses the template's forehead and the back of its head at these heights."""
        figure, ear = self.body.figure, template().ear
        vertices = figure.vertices / MM
        ends = figure.fit(np.array([[0, front, 27], [0, back, -160]]) * MM) / MM * (0, 1, 1)
        forward = unit(ends[0] - ends[1])
        axes, centre = np.array([X, np.cross(forward, X), forward]), ends.mean(axis=0)
        heights = np.einsum("nj,j->n", vertices - centre, axes[1])
        rise = 0.0 if over_ears else max(float(heights[ear > 0.3].max()) + 3, 0)
        centre = centre + rise * axes[1]
        _, y, z = places().T
        skull = (y > 18 - 80 * ramp(z, -20, -90)) & (outer_skin() | over_ears)
        table = hull_reach(vertices[skull], centre, _directions(axes, AROUND, _TABLE_ELEVATIONS[:, None]))
        table = np.maximum(table, gaussian_filter1d(table, 1.5, axis=1, mode="wrap"))
        return Dome(centre, axes, table, heights > rise - 3)
