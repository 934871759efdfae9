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
_ROWS_IN_CACHE = 64


class Ferns(NamedTuple):
    pairs: Ints  # (F, depth, 2): the points whose pixels are subtracted
    thresholds: Ints  # (F, depth)
    leaves: Ints  # (F, 2 ** depth, state) bytes: tracking waits on memory more than on arithmetic
    units: Floats  # (state,): what 1 in a leaf stands for


@numba.njit(cache=True)
def predict(pixels: Bytes, pairs: Ints, thresholds: Ints, leaves: Ints, units: Floats) -> Floats:
    """The step for each row of (N, points) pixels."""
    sums = np.zeros((len(pixels), len(units)), np.int32)
    reached = np.empty((len(leaves), _ROWS_IN_CACHE), np.uint8)
    for start in range(0, len(pixels), _ROWS_IN_CACHE):
        by_point = pixels[start : start + _ROWS_IN_CACHE].T.copy()
        reached[:] = 0
        for fern in range(len(leaves)):
            for test in range(thresholds.shape[1]):
                one, other, threshold = pairs[fern, test, 0], pairs[fern, test, 1], thresholds[fern, test]
                for row in range(by_point.shape[1]):
                    difference = np.int16(by_point[one, row]) - np.int16(by_point[other, row])
                    reached[fern, row] = 2 * reached[fern, row] + (difference > threshold)
        for row in range(by_point.shape[1]):
            total = sums[start + row]
            for fern in range(len(leaves)):
                leaf = reached[fern, row]
                for column in range(len(total)):
                    total[column] += leaves[fern, leaf, column]
    return sums.astype(np.float32) * units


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
        bits = 0
        for test in range(len(thresholds)):
            difference = np.int16(pixels[row, pairs[test, 0]]) - np.int16(pixels[row, pairs[test, 1]])
            bits = 2 * bits + (difference > thresholds[test])
        last, leaf = leaf_of[row], np.uint8(bits)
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

    tested = np.zeros((recipe.ferns, recipe.depth, 2), np.uint16)
    limits = np.zeros((recipe.ferns, recipe.depth), np.int16)
    leaves = np.zeros((recipe.ferns, 2**recipe.depth, residuals.shape[1]), np.float32)
    last_steps, leaf_of = np.zeros_like(leaves[0]), np.zeros(len(pixels), np.uint8)
    first, second = pairs.T.copy()
    for fern_pairs, thresholds, steps in zip(tested, limits, leaves, strict=True):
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
    units = np.maximum(np.abs(leaves).max(axis=(0, 1)) / 127, 1e-12)
    return Ferns(tested, limits, (leaves / units).round().astype(np.int8), units)
