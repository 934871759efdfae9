"""OpenCV's model of a lens: focal lengths, principal point and distortion.

A ray is a point (x, y) on the plane z = 1 of camera space.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import Self

import numpy as np

from farm.geometry.arrays import Bools, Floats
from farm.sample import Arrays

COEFFICIENTS = 12  # k1 k2 p1 p2 k3 k4 k5 k6 s1 s2 s3 s4
WIDEST_RAY = 2.5  # 68 degrees off the axis; a flat picture of any more is too large to trace


@dataclass(frozen=True)
class Lens:
    width: int
    height: int
    focal: tuple[float, float]
    centre: tuple[float, float]
    distortion: tuple[float, ...] = ()

    @classmethod
    def of(cls, width: int, height: int, matrix: Floats, distortion: Floats) -> Self:
        (fx, _, cx), (_, fy, cy), _ = matrix.tolist()
        return cls(width, height, (fx, fy), (cx, cy), tuple(distortion.tolist()) if distortion.any() else ())

    @classmethod
    def plain(cls, width: int, height: int, focal: float) -> Self:
        return cls(width, height, (focal, focal), ((width - 1) / 2, (height - 1) / 2))

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        width, height = arrays["size"].tolist()
        return cls.of(width, height, arrays["K"], arrays["distortion"])

    def arrays(self) -> Arrays:
        size = np.array([self.width, self.height], np.int32)
        return {"size": size, "K": self.matrix, "distortion": np.array(self.distortion, float)}

    @property
    def matrix(self) -> Floats:
        return np.array([[self.focal[0], 0, self.centre[0]], [0, self.focal[1], self.centre[1]], [0, 0, 1]])

    def resized(self, width: int, height: int) -> Self:
        """The lens of this picture when it is scaled to cover another size, and cut to that about its middle."""
        scale = max(width / self.width, height / self.height)
        x = (self.centre[0] - (self.width - 1) / 2) * scale + (width - 1) / 2
        y = (self.centre[1] - (self.height - 1) / 2) * scale + (height - 1) / 2
        return type(self)(
            width, height, (self.focal[0] * scale, self.focal[1] * scale), (x, y), self.distortion
        )

    def _bend(self, x: Floats, y: Floats) -> tuple[Floats, Floats]:
        k1, k2, p1, p2, k3, k4, k5, k6, s1, s2, s3, s4 = (*self.distortion, *[0] * COEFFICIENTS)[
            :COEFFICIENTS
        ]
        r2 = x * x + y * y
        radial = (1 + r2 * (k1 + r2 * (k2 + r2 * k3))) / (1 + r2 * (k4 + r2 * (k5 + r2 * k6)))
        return (
            x * radial + 2 * p1 * x * y + p2 * (r2 + 2 * x * x) + r2 * (s1 + r2 * s2),
            y * radial + 2 * p2 * x * y + p1 * (r2 + 2 * y * y) + r2 * (s3 + r2 * s4),
        )

    def pixels(self, rays: Floats) -> Floats:
        found: Floats = np.stack(self._bend(rays[..., 0], rays[..., 1]), axis=-1) * self.focal + self.centre
        return found

    def rays(self, pixels: Floats) -> Floats:
        """The inverse of `pixels`, by Newton's method. NaN where no ray within `reach` lands."""
        goal_x, goal_y = np.moveaxis((pixels - self.centre) / self.focal, -1, 0)
        x, y, step, reach = goal_x * 0, goal_y * 0, 1e-6, self.reach
        with np.errstate(all="ignore"):
            for _ in range(12 if self.distortion else 1):
                (u, v), (ux, vx), (uy, vy) = (
                    self._bend(x, y),
                    self._bend(x + step, y),
                    self._bend(x, y + step),
                )
                ux, vx, uy, vy, u, v = ux - u, vx - v, uy - u, vy - v, goal_x - u, goal_y - v
                scale = step / (ux * vy - uy * vx)
                x, y = x + (u * vy - v * uy) * scale, y + (v * ux - u * vx) * scale
                inward = np.minimum(0.999 * reach / np.hypot(x, y), 1)
                x, y = x * inward, y * inward
            rays = np.stack([x, y], axis=-1)
            return np.where(
                (np.abs(self.pixels(rays) - pixels) < 1e-3).all(axis=-1, keepdims=True), rays, np.nan
            )

    def holds(self, rays: Floats) -> Bools:
        within: Bools = np.linalg.norm(rays, axis=-1) < self.reach
        return within

    @property
    def reach(self) -> float:
        """How far off the axis the model holds. Beyond, its polynomial folds rays back into the picture."""
        return _reach(self)

    @property
    def pixel_rays(self) -> Floats:
        """(H, W, 2): the ray of each pixel's centre."""
        return _pixel_rays(self)

    @property
    def extent(self) -> tuple[float, float]:
        """How far those rays reach from the axis, in x and in y."""
        return _extent(self)


@lru_cache(maxsize=16)
def _reach(lens: Lens) -> float:
    radii, turns = np.linspace(0, WIDEST_RAY, 1001), np.linspace(0, 2 * np.pi, 16, endpoint=False)[:, None]
    with np.errstate(all="ignore"):
        bent = np.hypot(*lens._bend(radii * np.cos(turns), radii * np.sin(turns)))
    return float(radii[np.logical_and.accumulate((np.diff(bent) > 0).all(axis=0)).sum()])


@lru_cache(maxsize=16)
def _extent(lens: Lens) -> tuple[float, float]:
    x, y = np.nanmax(np.abs(lens.pixel_rays), axis=(0, 1)).tolist()
    return x, y


@lru_cache(maxsize=2)
def _pixel_rays(lens: Lens) -> Floats:
    columns = np.arange(lens.width, dtype=float)
    blocks = np.array_split(
        np.arange(lens.height), lens.width * lens.height // 2**14 + 1
    )  # to stay in the cache
    return np.concatenate([lens.rays(np.stack(np.meshgrid(columns, rows), axis=-1)) for rows in blocks])
