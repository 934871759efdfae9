"""A square of linear light, and brushes for it. Places and sizes are shares of its side, with y down."""

import colorsys
from typing import get_args

import cv2
import numpy as np

from farm.faces.stage.panorama import load_hdri
from farm.geometry.arrays import Floats, mix, ramp
from farm.geometry.colour import to_linear
from farm.spec.stage import Hdri

SIDE = 512
DOWN = np.linspace(0, 1, SIDE, dtype=np.float32)[:, None, None]
ACROSS = DOWN.reshape(1, SIDE, 1)
DAYLIT: tuple[Hdri, ...] = tuple(name for name in get_args(Hdri) if name not in ("night", "studio"))

type Box = tuple[float, float, float, float]  # left, top, width, height


def resized(image: Floats, width: int, height: int) -> Floats:
    method = cv2.INTER_AREA if width < image.shape[1] else cv2.INTER_CUBIC
    return np.asarray(cv2.resize(image, (width, height), interpolation=method), np.float32)


def _span(start: float, length: float) -> slice:
    first = round(start * SIDE)
    return slice(max(first, 0), max(round((start + length) * SIDE), first + 1, 0))


class Canvas:
    def __init__(self, rng: np.random.Generator) -> None:
        self.rng = rng
        self.pixels: Floats = np.zeros((SIDE, SIDE, 3), np.float32)

    def between(self, low: float, high: float) -> float:
        return self.rng.uniform(low, high)

    def hsv(self, hue: float, saturation: float, value: float) -> Floats:
        return to_linear(np.array(colorsys.hsv_to_rgb(hue % 1, saturation, value), np.float32))

    def paint(self) -> Floats:
        """A wall's colour: mostly pale and warm."""
        if self.rng.random() < 0.65:
            return self.hsv(self.between(0.06, 0.14), self.between(0.02, 0.25), self.between(0.55, 0.85))
        return self.hsv(self.rng.random(), self.between(0.05, 0.42), self.between(0.35, 0.8))

    def wood(self) -> Floats:
        return self.hsv(self.between(0.05, 0.1), self.between(0.3, 0.62), self.between(0.2, 0.62))

    def anything(self) -> Floats:
        """The colour of some object: more often dull than bright."""
        hue = self.rng.normal(self.rng.choice([0.02, 0.08, 0.1, 0.58]), 0.07)
        return self.hsv(hue, 0.8 * self.rng.random() ** 1.7, self.between(0.12, 0.9))

    def clouds(self, across: int, down: int | None = None, octaves: int = 4) -> Floats:
        """(SIDE, SIDE, 1) fractal noise, with so many cells each way at its coarsest."""
        total = np.zeros((2, 2), np.float32)
        for octave in range(octaves):
            width, height = (min((cells + 1) << octave, SIDE) for cells in (across, down or across))
            fresh = self.rng.standard_normal((height, width), np.float32)
            total = resized(total, width, height) + 0.8 * 0.6**octave * fresh
        return resized(total, SIDE, SIDE)[..., None]

    def region(self, box: Box) -> Floats:
        left, top, width, height = box
        return self.pixels[_span(top, height), _span(left, width)]

    def shade(self, box: Box, softness: float, depth: float) -> None:
        left, top, width, height = box
        rows, columns = (
            _span(top - softness, height + 2 * softness),
            _span(left - softness, width + 2 * softness),
        )
        across = ramp(np.abs(ACROSS[:, columns] - left - width / 2) - width / 2, softness, -softness)
        down = ramp(np.abs(DOWN[rows] - top - height / 2) - height / 2, softness, -softness)
        self.pixels[rows, columns] *= 1 - depth * across * down

    def block(self, box: Box, colour: Floats, shadow: float = 0.0) -> None:
        """A rectangle, unevenly lit, that stands `shadow` out from what is behind it."""
        left, top, width, height = box
        if shadow:
            self.shade((left + shadow / 2, top + shadow / 2, width, height), shadow, 0.6)
        corners = np.exp(self.rng.normal(0, 0.13, (2, 2, 1))) * colour
        self.paste(box, corners.astype(np.float32))

    def paste(self, box: Box, image: Floats) -> None:
        region = self.region(box)
        if region.size:
            region[:] = cv2.resize(image, region.shape[1::-1])

    def photograph(self, box: Box, level: float, names: tuple[Hdri, ...] = DAYLIT) -> None:
        """Fills a box with a piece of some HDRI near its horizon."""
        source, rows = load_hdri(names[self.rng.integers(len(names))]), int(self.between(90, 200))
        columns = int(np.clip(rows * box[2] / box[3], 8, 600))
        top, left = 256 - int(rows * self.between(0.5, 0.9)), self.rng.integers(1024 - columns)
        piece = source[top : top + rows, left : left + columns]
        piece = piece / (piece + 2 * np.median(piece[::4, ::4]) + 1e-6)
        self.paste(box, 2.2 * level * piece)

    def polygon(self, corners: Floats | list[tuple[float, float]], colour: Floats) -> None:
        cv2.fillPoly(self.pixels, [(np.array(corners) * SIDE).astype(np.int32)], colour.tolist())

    def line(
        self, start: tuple[float, float], end: tuple[float, float], width: float, colour: Floats
    ) -> None:
        first, last = ((round(x * SIDE), round(y * SIDE)) for x, y in (start, end))
        cv2.line(self.pixels, first, last, colour.tolist(), max(round(width * SIDE), 1))

    def ovals(self, centres: Floats, radii: Floats, colours: Floats, flatness: float = 1.0) -> None:
        """Ellipses at random angles, each `flatness` as wide as it is long."""
        places, sizes = (centres * SIDE).astype(int).tolist(), (radii * SIDE + 1).tolist()
        angles = self.rng.uniform(0, 180, len(places)).tolist()
        for place, size, angle, colour in zip(places, sizes, angles, colours.tolist(), strict=True):
            cv2.ellipse(self.pixels, place, (int(size), int(size * flatness)), angle, 0, 360, colour, -1)

    def cover(self, colour: Floats, share: Floats) -> None:
        self.pixels = mix(self.pixels, colour.astype(np.float32), share)

    def weather(self, uneven: float, grime: float) -> None:
        """Pools of light and shade, and fine dirt."""
        slope = self.rng.normal(0, 1.5) * (ACROSS - 0.5) - self.between(-0.5, 2) * (DOWN - 0.5)
        self.pixels *= np.exp(uneven * (self.clouds(2, octaves=2) + slope) + grime * self.clouds(18))
