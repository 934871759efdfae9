"""Noise-free albedo, normals and coverage.

Rasterising them at 25 samples a pixel costs less than one traced sample. They carry the pores, lashes and strands,
so Cycles has only the light to find, which is smooth and needs few samples.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numba
import numpy as np

from farm.faces.scene import Camera
from farm.geometry.arrays import Floats, Ints, mix, packed
from farm.geometry.meshes import vertex_normals
from farm.imaging.projection import SUBSAMPLES, Band, Projection

ALBEDO, NORMAL, COVERAGE, NEARNESS, HAIR, CHANNELS = 0, 3, 6, 7, 8, 9
HAIR_SOFTENING = 0.9  # pixels
WIDEST_BLUR = 30  # pixels of radius
SHEEN = 0.04  # what every surface reflects besides its colour
FILTER_TAP = 0.075  # widens a pixel's box to the spread of Cycles' Blackman-Harris filter


@dataclass(frozen=True, eq=False)
class Guides:
    """Each is premultiplied by the coverage."""

    albedo: Floats  # (H, W, 3)
    normal: Floats  # (H, W, 3); across the strand, on hair
    coverage: Floats  # (H, W)


class Surfaces(NamedTuple):
    vertices: Floats
    triangles: Ints
    points: Floats
    normals: Floats
    colours: Floats
    uv: Floats  # (T, 3, 2)
    mesh_ids: Ints  # (T,)
    maps: Ints  # (meshes, 2, 3): the start, rows and columns of the colour map and of the height map
    texels: Floats


@numba.njit(cache=True, inline="always", fastmath=True)
def _corners(layout: Ints, channels: int, u: float, v: float) -> tuple[int, int, int, int, float, float]:
    """Where the four texels around a point start, and the point's place among them."""
    start, rows, columns = layout[0], layout[1], layout[2]
    x, y = (u - np.floor(u)) * columns - 0.5, (np.ceil(v) - v) * rows - 0.5
    left, top = int(np.floor(x)), int(np.floor(y))
    x0, x1 = left + columns * (left < 0), (left + 1) * (left + 1 < columns)
    y0, y1 = (top + rows * (top < 0)) * columns, (top + 1) * (top + 1 < rows) * columns
    return (
        start + (y0 + x0) * channels, start + (y0 + x1) * channels,
        start + (y1 + x0) * channels, start + (y1 + x1) * channels, x - left, y - top,
    )  # fmt: skip


@numba.njit(cache=True, inline="always", fastmath=True)
def _shade(s: Surfaces, t: int, x: int, y: int, weight: float, pixel: Floats, work: Floats) -> None:
    a, b, c = s.triangles[t, 0], s.triangles[t, 1], s.triangles[t, 2]
    p = s.vertices
    wa = ((p[b, 0] - x) * (p[c, 1] - y) - (p[b, 1] - y) * (p[c, 0] - x)) * p[a, 2]
    wb = ((p[c, 0] - x) * (p[a, 1] - y) - (p[c, 1] - y) * (p[a, 0] - x)) * p[b, 2]
    wc = ((p[a, 0] - x) * (p[b, 1] - y) - (p[a, 1] - y) * (p[b, 0] - x)) * p[c, 2]
    scale = 1 / (wa + wb + wc)
    facing = 1.0 if scale < 0 else -1.0
    wa, wb, wc = wa * scale, wb * scale, wc * scale
    for i in range(3):
        work[0, i] = wa * s.colours[a, i] + wb * s.colours[b, i] + wc * s.colours[c, i]
        work[1, i] = facing * (wa * s.normals[a, i] + wb * s.normals[b, i] + wc * s.normals[c, i])
    u = wa * s.uv[t, 0, 0] + wb * s.uv[t, 1, 0] + wc * s.uv[t, 2, 0]
    v = wa * s.uv[t, 0, 1] + wb * s.uv[t, 1, 1] + wc * s.uv[t, 2, 1]
    m, texels = s.mesh_ids[t], s.texels
    if s.maps[m, 0, 1]:
        i00, i01, i10, i11, fx, fy = _corners(s.maps[m, 0], 3, u, v)
        for i in range(3):
            upper = texels[i00 + i] + fx * (texels[i01 + i] - texels[i00 + i])
            lower = texels[i10 + i] + fx * (texels[i11 + i] - texels[i10 + i])
            work[0, i] *= upper + fy * (lower - upper)
    if s.maps[m, 1, 1]:
        i00, i01, i10, i11, fx, fy = _corners(s.maps[m, 1], 1, u, v)
        by_u = ((texels[i01] - texels[i00]) * (1 - fy) + (texels[i11] - texels[i10]) * fy) * s.maps[m, 1, 2]
        by_v = ((texels[i00] - texels[i10]) * (1 - fx) + (texels[i01] - texels[i11]) * fx) * s.maps[m, 1, 1]
        rise_b = by_u * (s.uv[t, 1, 0] - s.uv[t, 0, 0]) + by_v * (s.uv[t, 1, 1] - s.uv[t, 0, 1])
        rise_c = by_u * (s.uv[t, 2, 0] - s.uv[t, 0, 0]) + by_v * (s.uv[t, 2, 1] - s.uv[t, 0, 1])
        bb = bc = cc = 0.0
        for i in range(3):
            work[2, i], work[3, i] = s.points[b, i] - s.points[a, i], s.points[c, i] - s.points[a, i]
            bb, bc, cc = bb + work[2, i] ** 2, bc + work[2, i] * work[3, i], cc + work[3, i] ** 2
        inverse = 1 / max(bb * cc - bc * bc, 1e-30)
        for i in range(3):
            work[1, i] -= (
                (rise_b * cc - rise_c * bc) * work[2, i] + (rise_c * bb - rise_b * bc) * work[3, i]
            ) * inverse
    to_unit = weight / np.sqrt(work[1, 0] ** 2 + work[1, 1] ** 2 + work[1, 2] ** 2 + 1e-20)
    for i in range(3):
        pixel[ALBEDO + i] += weight * work[0, i]
        pixel[NORMAL + i] += to_unit * work[1, i]


@numba.njit(cache=True, fastmath=True)
def _paint(band: Band, surfaces: Surfaces, segments: Floats, image: Floats) -> None:
    work = np.empty((4, 3))
    share = 1 / SUBSAMPLES**2
    for row in range(len(band.triangle_ids) // SUBSAMPLES):
        for column in range(image.shape[1]):
            pixel = image[band.top + row, column]
            top, left = row * SUBSAMPLES, column * SUBSAMPLES
            first, plain, showing = band.triangle_ids[top, left], True, 0
            for y in range(top, top + SUBSAMPLES):
                for x in range(left, left + SUBSAMPLES):
                    t, near = band.triangle_ids[y, x], band.mesh_nearness[y, x]
                    if t != first:
                        plain &= t >= 0 and first >= 0 and surfaces.mesh_ids[t] == surfaces.mesh_ids[first]
                        plain &= abs(near - band.mesh_nearness[top, left]) < 0.004 * near * near
                    if band.hair_nearness[y, x] > near:
                        near = band.hair_nearness[y, x]
                        pixel[HAIR] += share
                        for i in range(6):
                            pixel[i] += share * segments[band.segment_ids[y, x], i]
                    elif t >= 0:
                        showing += 1
                    pixel[NEARNESS] += share * near
            pixel[COVERAGE] = pixel[HAIR] + share * showing
            for dy in range(SUBSAMPLES if showing else 0):
                for dx in range(SUBSAMPLES):
                    y, x = top + dy, left + dx
                    t = band.triangle_ids[y, x]
                    # Away from edges, one sample in each row and column stands for them all.
                    if plain:
                        weight = share * showing / SUBSAMPLES * (dx == (2 * dy + 3) % SUBSAMPLES)
                    else:
                        weight = share * (t >= 0 and band.hair_nearness[y, x] <= band.mesh_nearness[y, x])
                    if weight > 0:
                        _shade(surfaces, t, x, y + band.top * SUBSAMPLES, weight, pixel, work)


def _surfaces(projection: Projection) -> Surfaces:
    meshes = projection.meshes
    maps, texels, start = np.zeros((len(meshes), 2, 3), np.int64), [np.zeros(0, np.float32)], 0
    for number, mesh in enumerate(meshes):
        for slot, image in enumerate((mesh.material.colour_map, mesh.material.height_map)):
            if image is not None:
                maps[number, slot] = start, *image.shape[:2]
                texels.append(packed(image).ravel())
                start += image.size
    colours = [
        m.material.colour * (np.ones_like(m.vertices) if m.colours is None else m.colours) for m in meshes
    ]
    uv = [np.zeros((len(mesh.triangles), 3, 2)) if mesh.uv is None else mesh.uv for mesh in meshes]
    return Surfaces(
        projection.vertices,
        projection.triangles,
        projection.points,
        vertex_normals(projection.points, projection.triangles),
        packed(np.concatenate(colours)),
        packed(np.concatenate(uv)),
        np.repeat(np.arange(len(meshes), dtype=np.int32), np.diff(projection.triangle_starts)),
        maps,
        np.concatenate(texels),
    )


@numba.njit(cache=True, fastmath=True)
def _describe_segments(points: Floats, colours: Floats, rotation: Floats, segments: Floats) -> None:
    length = points.shape[1]
    for s in range(len(points)):
        for k in range(length - 1):
            x, y, z = (
                points[s, k + 1, 0] - points[s, k, 0],
                points[s, k + 1, 1] - points[s, k, 1],
                points[s, k + 1, 2] - points[s, k, 2],
            )
            right = rotation[0, 0] * x + rotation[0, 1] * y + rotation[0, 2] * z
            down = rotation[1, 0] * x + rotation[1, 1] * y + rotation[1, 2] * z
            length_seen = np.sqrt(right * right + down * down + 1e-20)
            right, down = right / length_seen, down / length_seen
            for half in range(2):
                n = s * (2 * length - 1) + 2 * k + half
                for i in range(3):
                    segments[n, ALBEDO + i] = (
                        np.sqrt(colours[s, k + half, i]) * 0.8
                    )  # one hair is paler than a mass
                segments[n, NORMAL], segments[n, NORMAL + 1], segments[n, NORMAL + 2] = -down, right, 0


def _disc(radius: float) -> tuple[Floats, float]:
    """A lens's blur, and the square of the radius that it has once it is cut into pixels."""
    steps = np.arange(-np.ceil(radius), np.ceil(radius) + 1)
    disc = (radius + 0.5 - np.hypot(steps, steps[:, None])).clip(0, 1)
    disc /= disc.sum()
    return packed(disc), float(4 * (disc * steps**2).sum())


def _defocus(image: Floats, camera: Camera) -> Floats:
    """Blurs each pixel by its circle of confusion, blending between a few fixed ones."""
    spread = [cv2.GaussianBlur(packed(image[..., channel]), (0, 0), 2) for channel in (NEARNESS, COVERAGE)]
    nearness = (spread[0] + 1e-6 / camera.focus_distance) / (spread[1] + 1e-6)
    squares = (camera.aperture_radius * camera.focal_px * (nearness - 1 / camera.focus_distance)) ** 2
    result, last, reached, radius = image.copy(), image, 0.0, 1.3
    while reached < min(squares.max(), WIDEST_BLUR**2):
        disc, square = _disc(radius)
        blurred = packed(cv2.filter2D(image, -1, disc))
        result += (blurred - last) * np.clip((squares - reached) / (square - reached), 0, 1)[..., None]
        last, reached, radius = blurred, square, radius * 1.6
    return result


class GuidePainter:
    def __init__(self, projection: Projection) -> None:
        self._camera = projection.camera
        self._surfaces = _surfaces(projection)
        self._segments = np.empty((projection.segment_starts[-1], 6), np.float32)
        for group, start in zip(projection.strands, projection.segment_starts, strict=False):
            _describe_segments(
                packed(group.points),
                packed(group.colours),
                packed(self._camera.rotation),
                self._segments[start:],
            )
        self._image = np.zeros((self._camera.height, self._camera.width, CHANNELS), np.float32)

    def watch(self, bands: Iterable[Band]) -> Iterator[Band]:
        """Paints each band on its way to the labeller, so that the set is drawn once for both."""
        for band in bands:
            _paint(band, self._surfaces, self._segments, self._image)
            yield band

    def finish(self) -> Guides:
        taps = np.array([FILTER_TAP, 1 - 2 * FILTER_TAP, FILTER_TAP], np.float32)
        image = _defocus(packed(cv2.sepFilter2D(self._image, -1, taps, taps)), self._camera)
        # The denoiser would sharpen each strand into a wire, though it stands for several finer hairs.
        hairy = packed(cv2.GaussianBlur(packed(image[..., HAIR]), (0, 0), 0.7))[..., None]
        surface = packed(image[..., :COVERAGE])
        surface = mix(
            surface, packed(cv2.GaussianBlur(surface, (0, 0), HAIR_SOFTENING)), np.sqrt(hairy.clip(0, 1))
        )
        coverage = image[..., COVERAGE].clip(0, 1)
        albedo = surface[..., ALBEDO:NORMAL] + SHEEN * coverage[..., None]
        return Guides(albedo.clip(0, 1), surface[..., NORMAL:], coverage)
