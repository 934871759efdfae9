"""What a camera sees at each pixel.

A pixel belongs to the opaque surface at its centre, unless strands cover at least half of it.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numba
import numpy as np

from farm.faces.scene import Mesh, Strands
from farm.geometry.arrays import Floats, Ints
from farm.geometry.raster import barycentric
from farm.imaging.projection import SUBSAMPLES, Band, Projection


@numba.njit(cache=True)
def _resolve(band: Band, hair_starts: Ints, pixels: Floats) -> None:
    """Fills each pixel's triangle, segment, nearness of that segment, and coverage."""
    _, mesh_near, mesh_ids, hair_near, hair_ids = band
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
            # Where the centre falls in a gap between surfaces, hair vies with the background alone.
            contested = SUBSAMPLES**2 - (covered if pixels[row, column, 0] < 0 else 0)
            if 2 * hairy >= contested:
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

    def __init__(self, projection: Projection, bands: Iterable[Band] | None = None) -> None:
        """Give the projection's `bands` if something else is reading them on their way."""
        self.projection, self.camera = projection, projection.camera
        pixels = np.zeros((self.camera.height, self.camera.width, 4))
        for band in bands or projection.bands():
            _resolve(
                band,
                projection.segment_starts,
                pixels[band.top : band.top + len(band.triangle_ids) // SUBSAMPLES],
            )
        self.coverage: Floats = pixels[..., 3]
        triangles, segments, nearness, _ = pixels.reshape(-1, 4).T
        self.on_meshes = list(self._mesh_hits(triangles.astype(int)))
        self.on_strands = list(self._strand_hits(segments.astype(int), nearness))

    def _mesh_hits(self, ids: Ints) -> Iterator[MeshHits]:
        projection = self.projection
        for mesh, start in zip(projection.meshes, projection.triangle_starts, strict=False):
            pixels = np.flatnonzero((ids >= start) & (ids < start + len(mesh.triangles)))
            corners = projection.vertices[projection.triangles[ids[pixels]]]
            weights = barycentric(corners, projection.centres(pixels))
            yield MeshHits(
                mesh, pixels, ids[pixels] - start, weights, (weights / corners[..., 2]).sum(axis=1)
            )

    def _strand_hits(self, ids: Ints, nearness: Floats) -> Iterator[StrandHits]:
        projection = self.projection
        for group, ribbon, start in zip(
            projection.strands, projection.ribbons, projection.segment_starts, strict=False
        ):
            pixels = np.flatnonzero((ids >= start) & (ids < start + ribbon[..., 0].size))
            numbers, halves = np.divmod(ids[pixels] - start, ribbon.shape[1])
            yield StrandHits(group, pixels, numbers, halves // 2, 1 / nearness[pixels])
