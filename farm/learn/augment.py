"""Gives renders the faults of photographs. All chance comes from the generator that is passed in."""

from typing import cast

import cv2
import numpy as np
import torch
from scipy.ndimage import map_coordinates
from torch import Tensor
from torchvision.transforms.v2 import functional as vision

from farm.geometry.arrays import Bytes, Floats


def random_warp(rng: np.random.Generator, size: int) -> tuple[Floats, bool]:
    """Rotation, scale, stretch, shift and perspective within a crop, and whether it mirrors too."""
    mirrors = bool(rng.random() < 0.5)
    angle = np.radians(np.clip(rng.normal(0, 11), -40, 40))
    cos, sin = np.cos(angle), np.sin(angle)
    scales = np.exp(rng.normal(0, 0.07) + rng.normal(0, 0.04, 2)) * (-1 if mirrors else 1, 1)
    warp = np.eye(3)
    warp[:2, :2] = np.array([[cos, -sin], [sin, cos]]) * scales
    warp[:2, 2] = rng.normal(0, 0.05, 2)
    warp[2, :2] = rng.uniform(-0.09, 0.09, 2)
    half, centre = size / 2, (size - 1) / 2
    to_pixels = np.array([[half, 0, centre], [0, half, centre], [0, 0, 1]])
    return to_pixels @ warp @ np.linalg.inv(to_pixels), mirrors


class Bend:
    """A smooth, uneven warp. It makes faces that the generator can't, so a network must look, not guess."""

    def __init__(self, rng: np.random.Generator, size: int) -> None:
        def waves(cells: int, height: float) -> Floats:
            knots = rng.normal(0, height * size, (cells, cells, 2)).astype(np.float32)
            return cast(Floats, cv2.resize(knots, (size, size), interpolation=cv2.INTER_CUBIC))

        self._offsets = np.float32(rng.uniform(0.2, 1)) * (waves(4, 0.022) + waves(9, 0.01))
        self._sources = self._offsets + np.mgrid[:size, :size].astype(np.float32).T

    def image(self, image: Bytes) -> Bytes:
        return self._remap(image, cv2.INTER_CUBIC)

    def mask(self, mask: Bytes) -> Bytes:
        return self._remap(mask, cv2.INTER_NEAREST)

    def points(self, points: Floats) -> Floats:
        """The offsets say where a pixel comes from, so where a point goes is found by iteration."""
        moved = points
        for _ in range(6):
            planes = self._offsets.T
            moved = points - np.stack(
                [map_coordinates(p, moved.T, order=1, mode="nearest") for p in planes], 1
            )
        return moved

    def _remap(self, pixels: Bytes, interpolation: int) -> Bytes:
        across, down = self._sources[..., 0], self._sources[..., 1]
        return cast(Bytes, cv2.remap(pixels, across, down, interpolation, borderMode=cv2.BORDER_REPLICATE))


def random_look(rng: np.random.Generator, image: Tensor) -> Tensor:
    """(3, S, S) from 0 to 1, with no pixel moved."""
    size = image.shape[-1]

    def sometimes(chance: float) -> bool:
        return bool(rng.random() < chance)

    def normal(*shape: int) -> Tensor:
        return torch.from_numpy(rng.standard_normal(shape, np.float32))

    def mottle(channels: int, fewest: int, most: int) -> Tensor:
        cells = int(rng.integers(fewest, most))
        smooth: Tensor = vision.resize(normal(channels, cells, cells), [size, size], antialias=False)
        return smooth

    if sometimes(0.25):
        height, width = (rng.uniform(0.08, 0.35, 2) * size).astype(int).tolist()
        top, left = int(rng.integers(size - height)), int(rng.integers(size - width))
        patch = (torch.from_numpy(rng.random((3, 1, 1), np.float32)) + 0.15 * mottle(1, 3, 24)).clamp(0, 1)
        image = vision.erase(image, top, left, height, width, patch[:, :height, :width])
    if sometimes(0.5):  # uneven light
        image = image * (rng.uniform(0, 0.3) * mottle(1, 2, 7)).exp()
    if sometimes(0.4):  # blotches, in skin and everything else
        image = image * (rng.uniform(0, 0.07) * mottle(1, 10, 48) + 0.02 * mottle(3, 4, 16)).exp()
    harsh = 2.2 if sometimes(0.2) else 1  # blown out, half black, or under a coloured lamp
    image = (image * (harsh * (rng.normal(0.05, 0.18) + 0.06 * normal(3, 1, 1))).exp()).clamp(0, 1)
    image = vision.adjust_gamma(image, np.exp(rng.normal(0, 0.22)))
    image = vision.adjust_contrast(image, np.exp(rng.normal(0.1 * harsh - 0.05, 0.2)))
    image = vision.adjust_saturation(image, np.exp(rng.normal(0, 0.3)))
    if sometimes(0.25):
        sigmas = rng.uniform(0.3, 1.5, 2) * size / 128
        image = vision.gaussian_blur(
            image, (2 * np.ceil(2 * sigmas).astype(int) + 1).tolist(), sigmas.tolist()
        )
    elif sometimes(0.5):
        image = vision.adjust_sharpness(image, rng.uniform(1, 4))
    if sometimes(0.4):
        image = (image + rng.uniform(0, 0.04) * normal(int(rng.choice([1, 3])), size, size)).clamp(0, 1)
    if sometimes(0.12):
        image = vision.rgb_to_grayscale(image, 3)
    return image
