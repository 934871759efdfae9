"""A set's geometry as a calibrated lens sees it.

Triangles stay flat in the pinhole's picture, and each sample is tested on its own ray, so edges curve as they should.
"""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from farm.faces.scene import Camera, Mesh, Strands
from farm.geometry.arrays import Floats, Ints
from farm.geometry.raster import draw_triangles_on_rays
from farm.imaging.projection import SUBSAMPLES, Band, Projection

MIDDLE = SUBSAMPLES // 2


class LensProjection(Projection):
    def __init__(self, camera: Camera, meshes: Sequence[Mesh], strands: Sequence[Strands]) -> None:
        super().__init__(camera, meshes, strands)
        assert camera.lens is not None
        self._lens = camera.lens
        self._scale, self._shift = (
            camera.focal_px * SUBSAMPLES,
            self._plain.intrinsics[:2, 2] * SUBSAMPLES + MIDDLE,
        )
        self._rays = self._lens.pixel_rays * self._scale + self._shift
        corners = self.vertices[self.triangles, :2]
        outline = self._bent(np.concatenate([corners, (corners + np.roll(corners, 1, axis=1)) / 2], axis=1))
        slack = 2 + 0.1 * np.ptp(outline, axis=1)
        self._boxes = np.c_[outline.min(axis=1) - slack, outline.max(axis=1) + slack]
        for ribbon in self.ribbons:  # Their segments are too short to curve.
            ribbon[..., 2] *= self._lens.holds((ribbon[..., :2] - self._shift) / self._scale)
            ribbon[..., :2] = self._bent(ribbon[..., :2])

    def _bent(self, samples: Floats) -> Floats:
        rays = (samples - self._shift) / self._scale
        rays *= self._lens.reach / np.maximum(np.linalg.norm(rays, axis=-1, keepdims=True), self._lens.reach)
        return self._lens.pixels(rays) * SUBSAMPLES + MIDDLE

    def centres(self, pixels: Ints) -> Floats:
        found: Floats = self._rays.reshape(-1, 2)[pixels]
        return found

    def _sample_rays(self, top: int, rows: int) -> Floats:
        around = self._rays[np.arange(top - 1, top + rows + 1).clip(0, self.camera.height - 1)]
        rays = np.asarray(cv2.resize(around, None, fx=SUBSAMPLES, fy=SUBSAMPLES), float)[
            SUBSAMPLES:-SUBSAMPLES
        ]
        rays[MIDDLE::SUBSAMPLES, MIDDLE::SUBSAMPLES] = around[1:-1]
        return rays

    def bands(self) -> Iterator[Band]:
        for band in self._blank_bands():
            top, rays = (
                band.top * SUBSAMPLES,
                self._sample_rays(band.top, len(band.triangle_ids) // SUBSAMPLES),
            )
            draw_triangles_on_rays(
                self.vertices, self.triangles, self._boxes, rays, top, band.mesh_nearness, band.triangle_ids
            )
            self._draw_hair(band)
            yield band


def project(camera: Camera, meshes: Sequence[Mesh], strands: Sequence[Strands]) -> Projection:
    return (LensProjection if camera.lens else Projection)(camera, meshes, strands)
