"""One stage's chain of random ferns: how it is fitted, and what it predicts.

A fern compares a few differences of pixels with thresholds. The answers are the bits of a leaf's number, and the
leaf holds a step for the state.
"""

from typing import NamedTuple

import numba
import numpy as np

from farm.geometry.arrays import Bytes, Floats, Ints, packed
from farm.tracking.recipe import Recipe

LEARNING_RATE = 0.25
SHRINKAGE = 100  # A leaf with this many samples takes half of its step.
NOISE = 3.0  # grey levels added to a difference's spread, so that a faint one is not chosen
LEAST_SHARE = 0.08  # of the samples, on either side of a threshold
_ROWS_AT_ONCE = 2048


class Ferns(NamedTuple):
    pairs: Ints  # (F, depth, 2): the points whose pixels are subtracted
    thresholds: Ints  # (F, depth)
    leaves: Floats  # (F, 2 ** depth, state)


@numba.njit(cache=True, inline="always")
def _leaf_of(pixels: Bytes, row: int, pairs: Ints, thresholds: Ints) -> int:
    leaf = 0
    for test in range(len(thresholds)):
        difference = np.int32(pixels[row, pairs[test, 0]]) - np.int32(pixels[row, pairs[test, 1]])
        leaf = 2 * leaf + int(difference > thresholds[test])
    return leaf


@numba.njit(cache=True, fastmath=True)
def predict(pixels: Bytes, pairs: Ints, thresholds: Ints, leaves: Floats) -> Floats:
    """The step for each row of (N, points) pixels."""
    steps = np.zeros((len(pixels), leaves.shape[2]), np.float32)
    for fern in range(len(leaves)):
        fern_pairs, fern_thresholds = pairs[fern], thresholds[fern]
        for row in range(len(pixels)):
            leaf = np.uint32(_leaf_of(pixels, row, fern_pairs, fern_thresholds))
            for column in range(leaves.shape[2]):
                steps[row, column] += leaves[fern, leaf, column]
    return steps


@numba.njit(cache=True, fastmath=True)
def _sort_into_leaves(
    pixels: Bytes, pairs: Ints, thresholds: Ints, residuals: Floats, last_steps: Floats, leaf_of: Ints
) -> tuple[Floats, Floats, Ints]:
    """Each leaf's count, and its sums of residuals and of pixels.

    On the way it takes the last fern's steps off the residuals, so that a fern costs one pass through memory.
    """
    counts = np.zeros(len(last_steps))
    residual_sums = np.zeros(last_steps.shape, np.float32)
    pixel_sums = np.zeros((len(last_steps), pixels.shape[1]), np.uint32)
    for row in range(len(pixels)):
        last, leaf = leaf_of[row], np.uint16(_leaf_of(pixels, row, pairs, thresholds))
        leaf_of[row] = leaf
        counts[leaf] += 1
        for column in range(residuals.shape[1]):
            residuals[row, column] -= last_steps[last, column]
            residual_sums[leaf, column] += residuals[row, column]
        for point in range(pixels.shape[1]):
            pixel_sums[leaf, point] += pixels[row, point]
    return counts, residual_sums, pixel_sums


def fit(
    pixels: Bytes, residuals: Floats, pairs: Ints, reach: Floats, recipe: Recipe, rng: np.random.Generator
) -> Ferns:
    """Ferns that predict (M, state) residuals from (M, points) pixels, by differences within (P, 2) pairs.

    `reach` weighs the residuals' columns. The pixels don't change within a stage, so their covariance with the
    residuals is computed once, and then follows from each fern's sums by leaf.
    """
    residuals, mean = packed(residuals).copy(), pixels.mean(axis=0)
    covariance = np.zeros((pixels.shape[1], residuals.shape[1]))
    for start in range(0, len(pixels), _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        covariance += (pixels[rows] - packed(mean)).T @ residuals[rows]
    some = pixels[rng.integers(len(pixels), size=1024)].T.astype(np.int16, order="C")
    differences = some[pairs[:, 0]] - some[pairs[:, 1]]
    spreads = differences.std(axis=1, dtype=np.float32) + NOISE

    ferns = Ferns(
        np.zeros((recipe.ferns, recipe.depth, 2), np.uint16),
        np.zeros((recipe.ferns, recipe.depth), np.int16),
        np.zeros((recipe.ferns, 2**recipe.depth, residuals.shape[1]), np.float32),
    )
    last_steps, leaf_of = np.zeros_like(ferns.leaves[0]), np.zeros(len(pixels), np.uint16)
    first, second = pairs.T.copy()
    for fern_pairs, thresholds, steps in zip(*ferns, strict=True):
        directions = rng.standard_normal((recipe.depth, len(reach)))
        along = (directions * reach) @ covariance.T
        chosen: list[int] = []
        for scores in np.abs(along.take(first, 1) - along.take(second, 1)) / spreads:
            scores[chosen] = -1
            chosen.append(int(scores.argmax()))
        fern_pairs[:] = pairs[chosen]
        ranks = (rng.uniform(LEAST_SHARE, 1 - LEAST_SHARE, recipe.depth) * differences.shape[1]).astype(int)
        thresholds[:] = np.sort(differences[chosen])[np.arange(recipe.depth), ranks]
        counts, sums, pixel_sums = _sort_into_leaves(
            pixels, fern_pairs, thresholds, residuals, last_steps, leaf_of
        )
        steps[:] = LEARNING_RATE * sums / (counts[:, None] + SHRINKAGE)
        covariance -= (pixel_sums - np.outer(counts, mean)).T @ steps
        last_steps = steps
    return ferns
