"""Names for the array types in use. Shapes are given where each array is defined."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.floating[Any]]
type Ints = NDArray[np.integer[Any]]
type Bools = NDArray[np.bool_]
type Bytes = NDArray[np.uint8]


def unit(vectors: Floats) -> Floats:
    """Each vector along the last axis at length one; a zero vector stays zero."""
    lengths = np.sqrt(np.einsum("...i,...i->...", vectors, vectors))[..., None]
    result: Floats = vectors / np.maximum(lengths, 1e-12)
    return result


def ramp(values: Floats | float, start: Floats | float, end: Floats | float) -> Floats:
    """A smooth step from 0 at `start` to 1 at `end`, which may be the smaller."""
    t = np.clip((values - start) / (end - start), 0, 1)
    result: Floats = t * t * (3 - 2 * t)
    return result


def mix(first: Floats, second: Floats, amount: Floats | float) -> Floats:
    result: Floats = first + (second - first) * amount
    return result


def packed(values: NDArray[Any]) -> Floats:
    """Contiguous 32-bit floats: one type for Numba to compile for, and what Blender copies fastest."""
    return np.ascontiguousarray(values, np.float32)
