"""What a camera sees at each pixel.

A pixel belongs to the opaque surface at its centre, unless strands cover at least half of it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numba
import numpy as np

from farm.faces.scene import Camera, Mesh, Strands
from farm.geometry.arrays import Floats, Ints
from farm.geometry.meshes import join
from farm.geometry.raster import barycentric, draw_ribbons, draw_triangles, probe_triangles

SUBSAMPLES = 5  # along each side of a pixel; odd, so that one lies at the centre
SAMPLES_AT_ONCE = 2**20
NEAR_PLANE = 0.002


def with_midpoints(values: Floats) -> Floats:
    """(S, 2K - 1, ...) values along (S, K, ...) Catmull-Rom splines, cut as finely as Cycles cuts them."""
    padded = np.concatenate([values[:, :1], values, values[:, -1:]], axis=1)
    fine = np.empty((len(values), 2 * values.shape[1] - 1, *values.shape[2:]), np.float32)
    fine[:, ::2] = values
    fine[:, 1::2] = (9 * (padded[:, 1:-2] + padded[:, 2:-1]) - padded[:, :-3] - padded[:, 3:]) / 16
    return fine


@numba.njit(cache=True)
def _resolve(
    mesh_near: Floats, mesh_ids: Ints, hair_near: Floats, hair_ids: Ints, hair_starts: Ints, pixels: Floats
) -> None:
    """Fills each pixel's triangle, segment, nearness of that segment, and coverage."""
    middle = SUBSAMPLES // 2
    votes = np.zeros(len(hair_starts), np.int32)
    closest = np.zeros((len(hair_starts), 3))
    for row in range(pixels.shape[0]):
        for column in range(pixels.shape[1]):
            votes[:] = 0
            covered = hairy = 0
            for dy in range(SUBSAMPLES):
                for dx in range(SUBSAMPLES):
                    y, x = row * SUBSAMPLES + dy, column * SUBSAMPLES + dx
                    if hair_near[y, x] > mesh_near[y, x]:
                        group = 0
                        while group + 1 < len(hair_starts) and hair_ids[y, x] >= hair_starts[group + 1]:
                            group += 1
                        off_centre = (dy - middle) ** 2 + (dx - middle) ** 2
                        if votes[group] == 0 or off_centre < closest[group, 0]:
                            closest[group, 0] = off_centre
                            closest[group, 1], closest[group, 2] = hair_ids[y, x], hair_near[y, x]
                        votes[group] += 1
                        hairy += 1
                    elif mesh_ids[y, x] >= 0:
                        covered += 1
            pixels[row, column, 0] = mesh_ids[row * SUBSAMPLES + middle, column * SUBSAMPLES + middle]
            pixels[row, column, 1] = -1
            pixels[row, column, 3] = (covered + hairy) / SUBSAMPLES**2
            if 2 * hairy >= SUBSAMPLES**2:
                winner = votes.argmax()
                pixels[row, column, 1], pixels[row, column, 2] = closest[winner, 1], closest[winner, 2]


@dataclass(frozen=True, eq=False)
class MeshHits:
    mesh: Mesh
    pixels: Ints  # flat indices into the image
    triangles: Ints
    weights: Floats  # (n, 3), barycentric
    depth: Floats

    def blend(self, by_vertex: Floats) -> Floats:
        return self.blend_corners(by_vertex[self.mesh.triangles[self.triangles]])

    def blend_corners(self, corners: Floats) -> Floats:
        values: Floats = np.einsum("nk,nkj->nj", self.weights, corners)
        return values

    @property
    def uv(self) -> Floats:
        assert self.mesh.uv is not None, f"{self.mesh.name} has a map but no UVs"
        return self.blend_corners(self.mesh.uv[self.triangles])


@dataclass(frozen=True, eq=False)
class StrandHits:
    strands: Strands
    pixels: Ints
    numbers: Ints  # of the strands
    segments: Ints  # the number of the point at which each segment starts
    depth: Floats


class View:
    """`on_meshes` has every pixel with a surface at its centre; `on_strands` has those that hair takes from them."""

    def __init__(self, camera: Camera, meshes: Sequence[Mesh], strands: Sequence[Strands]) -> None:
        self.camera = camera
        opaque = [mesh for mesh in meshes if mesh.material.kind != "clear"]
        vertices, triangles = join([(mesh.vertices, mesh.triangles) for mesh in opaque])
        self._vertices, self._triangles = (
            self._to_samples(camera.from_world(vertices)),
            triangles.astype(np.int32),
        )
        ribbons = [self._ribbons(group) for group in strands]
        hair_starts = np.cumsum([0] + [ribbon[..., 0].size for ribbon in ribbons])
        pixels = self._draw(ribbons, hair_starts).reshape(-1, 4)
        self.coverage: Floats = pixels[:, 3].reshape(camera.height, camera.width)
        self.on_meshes = list(self._mesh_hits(opaque, pixels[:, 0].astype(int)))
        self.on_strands = []
        for group, ribbon, start, end in zip(strands, ribbons, hair_starts, hair_starts[1:], strict=False):
            taken = np.flatnonzero((pixels[:, 1] >= start) & (pixels[:, 1] < end))
            numbers, halves = np.divmod(pixels[taken, 1].astype(int) - start, ribbon.shape[1])
            self.on_strands.append(StrandHits(group, taken, numbers, halves // 2, 1 / pixels[taken, 2]))

    def _to_samples(self, points: Floats) -> Floats:
        """Camera-space points as the kernels take them."""
        ahead = points[..., 2:] > NEAR_PLANE
        points = np.where(ahead, points, 1)
        return np.concatenate(
            [self.camera.project(points) * SUBSAMPLES + SUBSAMPLES // 2, ahead / points[..., 2:]], axis=-1
        )

    def _ribbons(self, strands: Strands) -> Floats:
        points = self._to_samples(with_midpoints(self.camera.from_world(strands.points)))
        half_widths = (
            with_midpoints(strands.radii)[..., None] * points[..., 2:] * self.camera.focal_px * SUBSAMPLES
        )
        return np.concatenate([points, half_widths], axis=-1, dtype=np.float32)

    def _draw(self, ribbons: list[Floats], hair_starts: Ints) -> Floats:
        width, height = self.camera.width, self.camera.height
        pixels = np.zeros((height, width, 4))
        band = max(SAMPLES_AT_ONCE // (width * SUBSAMPLES**2), 32)
        for top in range(0, height, band):
            rows = pixels[top : top + band]
            shape = (2, len(rows) * SUBSAMPLES, width * SUBSAMPLES)
            nearness, ids = np.zeros(shape, np.float32), np.full(shape, -1, np.int32)
            draw_triangles(self._vertices, self._triangles, top * SUBSAMPLES, nearness[0], ids[0])
            for ribbon, start in zip(ribbons, hair_starts, strict=False):
                draw_ribbons(ribbon, int(start), top * SUBSAMPLES, nearness[1], ids[1])
            _resolve(nearness[0], ids[0], nearness[1], ids[1], hair_starts, rows)
        return pixels

    def _mesh_hits(self, meshes: list[Mesh], ids: Ints) -> Iterator[MeshHits]:
        start = 0
        for mesh in meshes:
            pixels = np.flatnonzero((ids >= start) & (ids < start + len(mesh.triangles)))
            corners = self._vertices[self._triangles[ids[pixels]]]
            centres = (
                np.stack(np.divmod(pixels, self.camera.width)[::-1], axis=1) * SUBSAMPLES + SUBSAMPLES // 2
            )
            weights = barycentric(corners, centres.astype(float))
            yield MeshHits(
                mesh, pixels, ids[pixels] - start, weights, (weights / corners[..., 2]).sum(axis=1)
            )
            start += len(mesh.triangles)

    def surface_depth(self, points: Floats) -> Floats:
        """The depth of the first surface on the ray to each of some camera-space points; inf if there is none."""
        probes = self._to_samples(points)[:, :2]
        order = np.argsort(probes[:, 0])
        nearness = np.empty(len(points))
        nearness[order] = probe_triangles(self._vertices, self._triangles, probes[order])
        return np.divide(1, nearness, out=np.full(len(points), np.inf), where=nearness > 0)
