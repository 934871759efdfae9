"""Turns any camera's frames into what the ferns read: a grey pinhole view of the face, at one scale.

Renders and footage take the same path, so their sizes and lenses need not agree.
"""

from dataclasses import dataclass
from typing import NamedTuple, cast

import cv2
import numba
import numpy as np

from farm.geometry.arrays import Bytes, Floats, Ints, packed
from farm.geometry.lens import Lens
from farm.tracking.face import POSE, Face

FINEST_PIXEL = 0.0008  # metres on the face
MARGIN = 0.02  # metres around wherever the face was seen in training
LONGEST_SIDE = 640
_POINTS_AT_ONCE = 2**16


class Window(NamedTuple):
    """A pinhole camera at the place of the real one."""

    width: int
    height: int
    intrinsics: Floats

    @classmethod
    def around(cls, face: Face, poses: Floats, lens: Lens) -> "Window":
        motions = face.motions(poses)
        seen = face.vertices[::8] @ motions[..., :3].mT + motions[:, None, :, 3]
        rays, depth = (seen[..., :2] / seen[..., 2:]).reshape(-1, 2), face.centre[2]
        low, high = rays.min(axis=0) - MARGIN / depth, rays.max(axis=0) + MARGIN / depth
        focal = min(*lens.focal, depth / FINEST_PIXEL, LONGEST_SIDE / (high - low).max())
        (width, height), (left, top) = np.ceil((high - low) * focal), low * focal
        return cls(int(width), int(height), np.array([[focal, 0, -left], [0, focal, -top], [0, 0, 1]]))

    def read(self, images: Bytes, image_of: Ints, face: Face, points: Floats, states: Floats) -> Bytes:
        """(N, U) pixels: for each state, those of its image under (1 + J, 3, U) points of the face."""
        pixels = np.empty((len(states), points.shape[2]), np.uint8)
        blends = np.ones((len(states), len(points)), np.float32)
        blends[:, 1:] = states[:, :-POSE]
        projections = packed(self.intrinsics @ face.motions(states))
        step = _POINTS_AT_ONCE // points.shape[2]
        for start in range(0, len(states), step):
            rows = slice(start, start + step)
            places = (blends[rows] @ points.reshape(len(points), -1)).reshape(-1, *points.shape[1:])
            _read_pixels(images, image_of[rows], places, projections[rows], pixels[rows])
        return pixels


@numba.njit(cache=True, fastmath={"contract", "arcp"}, error_model="numpy")
def _read_pixels(images: Bytes, image_of: Ints, places: Floats, projections: Floats, pixels: Bytes) -> None:
    """Bilinear, in 256ths of a pixel. The first loop has no look-ups, so that it compiles to vector code."""
    _, height, width = images.shape
    right, bottom, zero = np.float32(256 * width - 257), np.float32(256 * height - 257), np.float32(0)
    xs, ys = np.empty((2, places.shape[2]), np.int32)
    for row in range(len(places)):
        p, image = projections[row], images[image_of[row]].ravel()
        for n in range(len(xs)):
            x, y, z = places[row, 0, n], places[row, 1, n], places[row, 2, n]
            scale = np.float32(256) / (p[2, 0] * x + p[2, 1] * y + p[2, 2] * z + p[2, 3])
            u = (p[0, 0] * x + p[0, 1] * y + p[0, 2] * z + p[0, 3]) * scale
            v = (p[1, 0] * x + p[1, 1] * y + p[1, 2] * z + p[1, 3]) * scale
            # Written so that NaN lands inside the image too.
            xs[n], ys[n] = min(u, right) if u > zero else zero, min(v, bottom) if v > zero else zero
        for n in range(len(xs)):
            at, across, down = (ys[n] >> 8) * width + (xs[n] >> 8), xs[n] & 255, ys[n] & 255
            upper = image[np.uint32(at)] * (256 - across) + image[np.uint32(at + 1)] * across
            lower = image[np.uint32(at + width)] * (256 - across) + image[np.uint32(at + width + 1)] * across
            pixels[row, n] = (upper * (256 - down) + lower * down + 32768) >> 16


@dataclass(frozen=True, eq=False)
class Rectifier:
    """Cuts a window out of one lens's frames."""

    crop: tuple[slice, slice]
    box: int  # how many of a frame's pixels are averaged along each side
    sources: Floats  # (H, W, 2): where in the crop each of the window's pixels lies

    @classmethod
    def between(cls, lens: Lens, window: Window) -> "Rectifier":
        sources, _ = cv2.initUndistortRectifyMap(
            lens.matrix, np.array(lens.distortion), np.eye(3), window.intrinsics, window[:2], cv2.CV_32FC2
        )
        box = max(round(float(np.median(np.diff(sources[..., 0])))), 1)
        last = np.array([lens.width, lens.height]) - 1
        sources = sources.clip(0, last) + (box % 2 == 0) / 2  # An even box is off centre.
        left, top = np.maximum(sources.min(axis=(0, 1)) - box, 0).astype(int)
        right, bottom = (sources.max(axis=(0, 1)) + box + 1).astype(int)
        return cls((slice(top, bottom), slice(left, right)), box, packed(sources - [left, top]))

    def __call__(self, frame: Bytes) -> Bytes:
        grey = cv2.blur(cv2.cvtColor(frame[self.crop], cv2.COLOR_RGB2GRAY), (self.box, self.box))
        return cast(
            Bytes, cv2.remap(grey, self.sources, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        )
