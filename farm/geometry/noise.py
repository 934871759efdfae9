"""Seeded gradient noise in three dimensions."""

import numba
import numpy as np

from farm.geometry.arrays import Floats, Ints


@numba.njit(cache=True, fastmath=False)
def _gradient_noise(points: Floats, frequency: Floats, order: Ints, gradients: Floats) -> Floats:
    values = np.empty(len(points), np.float32)
    for n in range(len(points)):
        x, y, z = points[n, 0] * frequency[0], points[n, 1] * frequency[1], points[n, 2] * frequency[2]
        # The offset keeps lattice planes, where the noise is weakest, off the planes of symmetry.
        x, y, z = x + 1000.37, y + 1000.71, z + 1000.19
        ix, iy, iz = int(np.floor(x)), int(np.floor(y)), int(np.floor(z))
        x, y, z = x - ix, y - iy, z - iz
        sx, sy, sz = x * x * (3 - 2 * x), y * y * (3 - 2 * y), z * z * (3 - 2 * z)
        total = 0.0
        for i in range(2):
            for j in range(2):
                row = order[(order[(ix + i) & 255] + iy + j) & 255]
                weight = (sx if i else 1 - sx) * (sy if j else 1 - sy)
                for k in range(2):
                    g = order[(row + iz + k) & 255]
                    slope = gradients[g, 0] * (x - i) + gradients[g, 1] * (y - j) + gradients[g, 2] * (z - k)
                    total += weight * (sz if k else 1 - sz) * slope
        values[n] = total
    return values


def noise(
    points: Floats, wavelength: float | tuple[float, float, float], rng: np.random.Generator, octaves: int = 1
) -> Floats:
    """Smooth noise at (..., 3) points, with a mean near 0 and a standard deviation near 1.

    A wavelength for each axis stretches it. Each further octave has half the wavelength and 0.6 of the strength.
    """
    flat = np.ascontiguousarray(points.reshape(-1, 3), np.float32)
    frequency = np.ones(3) / wavelength
    strengths = 0.6 ** np.arange(octaves)
    strengths *= 3.2 / np.linalg.norm(strengths)
    total = np.zeros(len(flat), np.float32)
    for octave, strength in enumerate(strengths):
        gradients = rng.normal(size=(256, 3)) * strength
        total += _gradient_noise(flat, frequency * 2**octave, rng.permutation(256), gradients)
    return total.reshape(points.shape[:-1])
