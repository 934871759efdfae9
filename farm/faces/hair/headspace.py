"""The space in which hair is grown, and what is in its way there."""

from dataclasses import dataclass
from functools import cached_property

import numba
import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from farm.faces.hair.follicles import template_places
from farm.faces.rig import Body
from farm.faces.template import template
from farm.faces.wardrobe.outfit import Outfit
from farm.geometry.arrays import Floats, Ints, ramp
from farm.geometry.meshes import vertex_normals

SKULL_CENTRE = np.array([0.0, 25.0, -68.0])
CELL = 7.0
FREE = 250.0  # the room that stands for no limit
HIDDEN = 0.6  # with less room than this, no hair shows


@numba.njit(cache=True)
def _read_grid(grid: Floats, corner: Floats, points: Floats) -> Floats:
    values = np.zeros((len(points), grid.shape[3]), np.float32)
    for n in range(len(points)):
        x = min(max((points[n, 0] - corner[0]) / CELL, 0), grid.shape[0] - 1.001)
        y = min(max((points[n, 1] - corner[1]) / CELL, 0), grid.shape[1] - 1.001)
        z = min(max((points[n, 2] - corner[2]) / CELL, 0), grid.shape[2] - 1.001)
        ix, iy, iz = int(x), int(y), int(z)
        x, y, z = x - ix, y - iy, z - iz
        for i in range(2):
            for j in range(2):
                for k in range(2):
                    weight = np.float32((x if i else 1 - x) * (y if j else 1 - y) * (z if k else 1 - z))
                    for channel in range(5):
                        values[n, channel] += weight * grid[ix + i, iy + j, iz + k, channel]
    return values


@numba.njit(cache=True)
def _heights(nearest: Ints, corner: Floats, vertices: Floats, normals: Floats) -> Floats:
    """Each cell's signed distance from a disc round its nearest vertex."""
    heights = np.empty(nearest.shape, np.float32)
    for i, j, k in np.ndindex(nearest.shape):
        v = nearest[i, j, k]
        x = corner[0] + i * CELL - vertices[v, 0]
        y = corner[1] + j * CELL - vertices[v, 1]
        z = corner[2] + k * CELL - vertices[v, 2]
        above = x * normals[v, 0] + y * normals[v, 1] + z * normals[v, 2]
        beside = max(np.sqrt(max(x * x + y * y + z * z - above * above, 0)) - 2 * CELL, 0)
        heights[i, j, k] = np.sign(above) * np.sqrt(above * above + beside * beside)
    return heights


@dataclass(frozen=True, eq=False)
class Obstacles:
    """The dressed body, as a grid of height above it, the way out of it, and the room under headwear."""

    grid: Floats
    corner: Floats

    def at(self, points: Floats) -> tuple[Floats, Floats, Floats]:
        flat = np.ascontiguousarray(points.reshape(-1, 3), np.float32)
        values = _read_grid(self.grid, self.corner, flat).reshape(*points.shape[:-1], 5)
        return values[..., 0], values[..., 1:4], values[..., 4]

    def settle(self, points: Floats, clearance: Floats) -> Floats:
        """Moves points out of the body and under headwear, and returns the room at each.

        A point with no clearance is a root, and stays.
        """
        height, outward, room = self.at(points)
        # Squeezed, not clipped, so that layers keep their order under a hat.
        squeezed = np.minimum(height, room * (0.55 + 0.35 * height / (np.abs(height) + room + 1e-3)))
        lift = (np.maximum(squeezed, np.minimum(clearance, 0.5 * room)) - height) * (clearance > 0)
        points += outward * lift[..., None]
        # A long move ends where the skin and the room are different.
        far = np.abs(lift) > 3
        height, outward, room[far] = self.at(points[far])
        points[far] += outward * (np.minimum(np.maximum(height, 0.5), 0.9 * room[far]) - height)[:, None]
        return room


class HeadSpace:
    """Millimetres, fixed to the posed head, and scaled so that this skull lies where the template's does."""

    def __init__(self, body: Body, outfit: Outfit) -> None:
        places = template_places()
        skull = (places[:, 1] > -30) & (template().ear < 0.1) & (template().eye_ring > 12)
        ours, theirs = body.figure.vertices[skull], places[skull]
        self._scale = np.ptp(ours, axis=0) / np.ptp(theirs, axis=0)
        self._origin = body.with_head(ours.max(axis=0) - self._scale * theirs.max(axis=0))
        self._rotation = body.head_rotation
        self._outfit = outfit
        self.skin = np.einsum("nj,jk->nk", body.vertices - self._origin, self._rotation / self._scale).astype(
            np.float32
        )
        self.normals = vertex_normals(self.skin, template().triangles).astype(np.float32)
        self.down: Floats = -body.head_rotation[1]
        self.torso_forward: Floats = body.head_rotation[2]

    def to_world(self, points: Floats) -> Floats:
        x, y, z = np.moveaxis(points, -1, 0)
        rows = np.column_stack([self._rotation * self._scale, self._origin]).astype(np.float32)
        return np.stack([a * x + b * y + c * z + d for a, b, c, d in rows], axis=-1, dtype=np.float32)

    @cached_property
    def wrapped(self) -> bool:
        """Whether a scarf or a turban holds the hair."""
        return bool(self._outfit.hair_room[template_places()[:, 1].argmax()] == 0)

    def room(self, *, over_masks: bool) -> Floats:
        """How high hair may stand at each vertex. It opens out gradually beyond the edge of a cover."""
        room = np.minimum(self._outfit.hair_room / self._scale.max(), FREE)
        if over_masks and not self.wrapped:
            room[room == 0] = FREE
        covered = np.flatnonzero(room < 40)
        if len(covered):
            distances, nearest = KDTree(self.skin[covered]).query(self.skin, distance_upper_bound=70)
            near = np.isfinite(distances)
            gap = np.maximum(distances[near] - 4, 0)
            room[near] = np.minimum(room[near], room[covered[nearest[near]]] + 0.5 * gap + 0.012 * gap**2)
        return room.astype(np.float32)

    def _over_ears(self) -> Floats:
        """Padding that lets hair fall over the ears as over a smooth swelling."""
        x, y, z = template_places().T
        ears = template().ear > 0.5
        beside = (np.abs(y) < 15) & (np.abs(z + 45) < 8) & (np.abs(x) > 55)
        reach = np.abs(self.skin[ears, 0]).max() - np.abs(self.skin[beside, 0]).mean()
        swelling = ramp(y, 85, -10) * ramp(y, -75, -25) * ramp(z, -35, -70) * ramp(z, -135, -92)
        padding: Floats = 0.65 * reach * swelling
        return padding

    def obstacles(self, room: Floats, *, margin: float, lowest: float, over_ears: bool = False) -> Obstacles:
        """What is in the way within a margin round the head, and down to some y."""
        face = template()
        width = 80 + margin + (70 if lowest < -130 else 0)
        corner = np.array([-width, lowest - 20, -90 - width])
        shape = ((np.array([width, 120 + margin, width - 40]) - corner) / CELL).astype(int) + 2
        cells = np.rint((self.skin - corner) / CELL).astype(int)
        outer = (face.eye_ring > 6) & (face.mouth_ring > 6) & (face.ear < 0.05)
        ids = np.flatnonzero(outer & ((cells >= 0) & (cells < shape)).all(axis=1))
        seeds = np.full(shape, -1, np.int32)
        seeds[tuple(cells[ids].T)] = ids
        nearest = seeds[tuple(ndimage.distance_transform_edt(seeds < 0, None, False, True))]

        swelling = np.minimum(self._over_ears() * over_ears, 0.6 * room).astype(np.float32)
        # Spread by a cell, or the grid would round off the edge of a collar or a hood.
        top = ndimage.maximum_filter(
            (self._outfit.thickness / self._scale.min()).astype(np.float32)[nearest], 3
        )
        heights = _heights(nearest, corner, self.skin, self.normals) - top - swelling[nearest]
        slopes = np.gradient(ndimage.uniform_filter(heights, 3))
        steepness = np.sqrt(slopes[0] ** 2 + slopes[1] ** 2 + slopes[2] ** 2) + 1e-6
        outward = [slope / steepness for slope in slopes]
        grid = np.stack([heights, *outward, (room - swelling)[nearest]], axis=-1)
        return Obstacles(grid, corner)
