"""A set's geometry, projected and drawn at several samples a pixel."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numba
import numpy as np

from farm.faces.scene import Camera, Mesh, Strands
from farm.geometry.arrays import Floats, Ints, packed
from farm.geometry.meshes import join
from farm.geometry.raster import draw_ribbons, draw_triangles, probe_triangles

SUBSAMPLES = 5  # along each side of a pixel; odd, so that one lies at the centre
SAMPLES_AT_ONCE = 2**21
NEAR_PLANE = 0.002


class Band(NamedTuple):
    """Some rows of the image. The buffers have SUBSAMPLES times as many rows and columns; no id is -1."""

    top: int
    mesh_nearness: Floats
    triangle_ids: Ints
    hair_nearness: Floats
    segment_ids: Ints


@numba.njit(cache=True)
def _ribbons(points: Floats, radii: Floats, to_samples: Floats, focal: float) -> Floats:
    """Catmull-Rom splines as `draw_ribbons` takes them, each span cut in two as Cycles cuts it."""
    count, length = radii.shape
    ribbons = np.zeros((count, 2 * length - 1, 4), np.float32)
    seen = np.empty((length, 4))
    point = np.empty(4)
    for s in range(count):
        for k in range(length):
            for axis in range(3):
                row = to_samples[axis]
                seen[k, axis] = (
                    row[0] * points[s, k, 0] + row[1] * points[s, k, 1] + row[2] * points[s, k, 2] + row[3]
                )
            seen[k, 3] = radii[s, k] * focal
        for n in range(2 * length - 1):
            k = n // 2
            for axis in range(4):
                point[axis] = seen[k, axis]
                if n % 2:
                    outer = seen[max(k - 1, 0), axis] + seen[min(k + 2, length - 1), axis]
                    point[axis] = (9 * (seen[k, axis] + seen[k + 1, axis]) - outer) / 16
            if point[2] > NEAR_PLANE:
                near = 1 / point[2]
                ribbons[s, n, 0], ribbons[s, n, 1] = point[0] * near, point[1] * near
                ribbons[s, n, 2], ribbons[s, n, 3] = near, point[3] * near
    return ribbons


class Projection:
    """Triangles are numbered through all the opaque meshes, and segments through all the groups of strands."""

    def __init__(self, camera: Camera, meshes: Sequence[Mesh], strands: Sequence[Strands]) -> None:
        self.camera, self.strands = camera, strands
        self._plain = replace(camera, lens=None)  # LensProjection adds the lens.
        self.meshes = [mesh for mesh in meshes if mesh.material.kind != "clear"]
        vertices, triangles = join([(mesh.vertices, mesh.triangles) for mesh in self.meshes])
        self.points = camera.from_world(vertices)
        self.vertices, self.triangles = self._to_samples(self.points), triangles.astype(np.int32)
        self.triangle_starts: Ints = np.cumsum([0] + [len(mesh.triangles) for mesh in self.meshes])

        finer = np.array([[SUBSAMPLES, 0, SUBSAMPLES // 2], [0, SUBSAMPLES, SUBSAMPLES // 2], [0, 0, 1]])
        matrix = finer @ self._plain.intrinsics @ np.c_[camera.rotation, camera.from_world(np.zeros(3))]
        self.ribbons = [
            _ribbons(packed(group.points), packed(group.radii), matrix, float(camera.focal_px * SUBSAMPLES))
            for group in strands
        ]
        self.segment_starts: Ints = np.cumsum([0] + [ribbon[..., 0].size for ribbon in self.ribbons])

    def _to_samples(self, points: Floats) -> Floats:
        ahead = points[:, 2:] > NEAR_PLANE
        points = np.where(ahead, points, 1)
        samples: Floats = np.c_[
            self._plain.project(points) * SUBSAMPLES + SUBSAMPLES // 2, ahead / points[:, 2:]
        ]
        return samples

    def centres(self, pixels: Ints) -> Floats:
        """Where the centres of some pixels, by their flat indices, lie among `vertices`."""
        rows, columns = np.divmod(pixels, self.camera.width)
        return np.asarray(np.c_[columns, rows] * SUBSAMPLES + SUBSAMPLES // 2, float)

    def _blank_bands(self) -> Iterator[Band]:
        width, height = self.camera.width, self.camera.height
        rows = max(SAMPLES_AT_ONCE // (width * SUBSAMPLES**2), 32)
        for top in range(0, height, rows):
            shape = (2, min(rows, height - top) * SUBSAMPLES, width * SUBSAMPLES)
            nearness, ids = np.zeros(shape, np.float32), np.full(shape, -1, np.int32)
            yield Band(top, nearness[0], ids[0], nearness[1], ids[1])

    def _draw_hair(self, band: Band) -> None:
        for ribbon, start in zip(self.ribbons, self.segment_starts, strict=False):
            draw_ribbons(ribbon, int(start), band.top * SUBSAMPLES, band.hair_nearness, band.segment_ids)

    def bands(self) -> Iterator[Band]:
        for band in self._blank_bands():
            draw_triangles(
                self.vertices, self.triangles, band.top * SUBSAMPLES, band.mesh_nearness, band.triangle_ids
            )
            self._draw_hair(band)
            yield band

    def surface_depth(self, points: Floats) -> Floats:
        """The depth of the first mesh on the ray to each of some camera-space points; inf if there is none."""
        probes = self._to_samples(points)[:, :2]
        order = np.argsort(probes[:, 0])
        nearness = np.empty(len(points))
        nearness[order] = probe_triangles(self.vertices, self.triangles, probes[order])
        depths: Floats = np.divide(1, nearness, out=np.full(len(points), np.inf), where=nearness > 0)
        return depths
