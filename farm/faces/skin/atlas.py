"""The UV layout as a canvas: where each texel lies on the template, and brushes that paint by those places."""

from functools import cache, cached_property

import cv2
import numpy as np
from scipy import ndimage, sparse

from farm.faces.template import template
from farm.geometry.arrays import Floats, Ints
from farm.geometry.raster import barycentric, draw_triangles

TEXELS_PER_MM = 3 / 1024  # on the face, for each texel of the atlas's side
FRONT_CORNER = np.array([-90, -200])  # of the view from the front that `splat` looks through
FRONT_SIDE = 320


def _draw(corners: Floats, size: int) -> tuple[Ints, Ints, Floats]:
    """The triangle at each sample, the nearest sample that has one, and the weights there."""
    nearness, ids = np.zeros((size, size), np.float32), np.full((size, size), -1, np.int32)
    flat = np.ascontiguousarray(corners.reshape(-1, 3), np.float64)
    draw_triangles(flat, np.arange(len(flat), dtype=np.int32).reshape(-1, 3), 0, nearness, ids)
    rows, columns = ndimage.distance_transform_edt(ids < 0, return_distances=False, return_indices=True)
    nearest = ids[rows, columns].ravel()
    samples = np.stack([columns.ravel(), rows.ravel()], axis=1).astype(np.float32)
    level = np.concatenate([corners[..., :2], np.ones((len(corners), 3, 1))], axis=-1).astype(np.float32)
    return ids, nearest, barycentric(level[nearest], samples)


@cache
def _uv_from_front() -> Floats:
    face = template()
    mm = face.vertices * 1000
    _, ids, weights = _draw(np.c_[mm[:, :2] - FRONT_CORNER, mm[:, 2] + 1000][face.triangles], FRONT_SIDE)
    uv: Floats = np.einsum("nk,nkj->nj", weights, face.uv[ids]).reshape(FRONT_SIDE, FRONT_SIDE, 2)
    return uv


class Atlas:
    def __init__(self, size: int) -> None:
        face = template()
        self.size = size
        self.scale = size * TEXELS_PER_MM
        _, ids, weights = _draw(
            np.concatenate([self._texels(face.uv), np.ones((len(face.uv), 3, 1))], axis=-1), size
        )
        starts = np.arange(0, weights.size + 1, 3, dtype=np.int32)
        self._spread = sparse.csr_array(
            (weights.ravel(), face.triangles[ids].ravel().astype(np.int32), starts),
            (size**2, len(face.vertices)),
        )
        self.points = self.spread(face.vertices * 1000)  # (size, size, 3)
        self.eye_ring, self.mouth_ring = self.spread(face.eye_ring), self.spread(face.mouth_ring)

    def _texels(self, uv: Floats) -> Floats:
        return np.stack([uv[..., 0], 1 - uv[..., 1]], axis=-1) * self.size - 0.5

    @cached_property
    def axes(self) -> tuple[Floats, Floats, Floats]:
        """Each texel's distance from the middle of the face, its y and its z."""
        return np.abs(self.points[..., 0]), self.points[..., 1].copy(), self.points[..., 2].copy()

    def spread(self, values: Floats) -> Floats:
        """A map of some values that are given by vertex."""
        texels: Floats = self._spread @ values.astype(np.float32)
        return texels.reshape(self.size, self.size, *values.shape[1:])

    def enlarge(self, image: Floats) -> Floats:
        """A map from a smaller atlas, at this one's size."""
        return np.asarray(
            cv2.resize(image, (self.size, self.size), interpolation=cv2.INTER_LINEAR), np.float32
        )

    def blur(self, image: Floats, width: float) -> Floats:
        return np.asarray(cv2.GaussianBlur(image, (0, 0), max(width * self.scale, 0.3)), np.float32)

    def from_front(self, places: Floats) -> Floats:
        """The texels under some (n, 2) places, as the template is seen from the front."""
        columns, rows = (places - FRONT_CORNER).T
        uv = [
            ndimage.map_coordinates(_uv_from_front()[..., n], [rows, columns], order=1, mode="nearest")
            for n in (0, 1)
        ]
        return self._texels(np.stack(uv, axis=-1))

    def splat(self, texels: Floats, amounts: Floats, width: float) -> Floats:
        """A map that holds each amount, in units of value times mm², as a soft spot of some width."""
        corners = np.floor(texels).clip(0, self.size - 2).astype(int)
        fractions = (texels - corners).clip(0, 1)
        image = np.zeros((self.size, self.size), np.float32)
        for dx, dy in np.ndindex(2, 2):
            shares = np.abs(1 - dx - fractions[:, 0]) * np.abs(1 - dy - fractions[:, 1])
            np.add.at(
                image,
                (corners[:, 1] + dy, corners[:, 0] + dx),
                (amounts * shares * self.scale**2).astype(np.float32),
            )
        return self.blur(image, width)

    def spots(self, density: Floats, count: float, width: float, rng: np.random.Generator) -> Floats:
        """Spots that peak near 1: as many as `count` over the whole atlas, thinned by a map of chances."""
        places = rng.random((int(count), 3))
        rows, columns = (places[:, :2] * len(density)).astype(int).T
        kept = places[places[:, 2] < density[rows, columns]]
        strengths = 2 * np.pi * width**2 * np.exp(rng.normal(0, 0.45, len(kept)))
        return self.splat(kept[:, 1::-1] * self.size - 0.5, strengths, width)


@cache
def atlas(size: int) -> Atlas:
    return Atlas(size)
