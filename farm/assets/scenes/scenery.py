"""Brought HDRIs and background photos."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from farm.assets.stored import Arrays
from farm.faces.stage.panorama import AZIMUTHS, DIRECTIONS, SOLID_ANGLES, WIDTH, luminance
from farm.geometry.arrays import Bytes, Floats, packed
from farm.geometry.colour import to_linear


@dataclass(frozen=True, eq=False)
class BroughtPlace:
    """An uploaded HDRI, turned and mirrored as a `Place` is."""

    azimuth: float
    mirrored: bool
    arrays: Arrays
    name: str = "asset"

    @cached_property
    def _brightest(self) -> float:
        weights = luminance(self.arrays["light"]).astype(float) ** 1.5 * SOLID_ANGLES
        x, _, z = np.einsum("ij,ijk->k", weights, DIRECTIONS)
        return float(np.degrees(np.arctan2(x, z)))

    def _shares_across(self, azimuths: Floats) -> Floats:
        own: Floats = (azimuths - self.azimuth) * (-1 if self.mirrored else 1) + self._brightest
        return (270 - own) / 360 % 1

    def light(self) -> Floats:
        return self.arrays["light"][:, (self._shares_across(AZIMUTHS) * WIDTH).astype(int) % WIDTH]

    def view(self, rays: Floats) -> Floats:
        pixels, (x, y, z) = self.arrays["pixels"].astype(np.float32), np.moveaxis(rays, -1, 0)
        across = self._shares_across(np.degrees(np.arctan2(x, z))) * pixels.shape[1] - 0.5
        down = (np.arctan2(np.hypot(x, z), y) / np.pi * len(pixels) - 0.5).clip(0, len(pixels) - 1)
        seen = cv2.remap(pixels, packed(across), packed(down), cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)
        return np.asarray(seen, np.float32)


def photo_view(photo: Bytes, size: tuple[int, int], rng: np.random.Generator) -> Floats:
    """Some upright part of a photo, as linear light of a width and a height."""
    whole = np.array(photo.shape[1::-1])
    part = np.maximum(np.array(size) * (whole / size).min() * rng.uniform(0.65, 1), 1).astype(int)
    x, y = ((whole - part) * rng.random(2)).astype(int)
    way = cv2.INTER_AREA if part[0] > size[0] else cv2.INTER_CUBIC
    seen = cv2.resize(photo[y : y + part[1], x : x + part[0]], size, interpolation=way)
    return to_linear(seen.astype(np.float32) / 255)
