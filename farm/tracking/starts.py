"""The states that the cascade starts from, in training and in tracking."""

import numpy as np

from farm.geometry.arrays import Floats, packed
from farm.tracking.face import POSE, Face
from farm.tracking.recipe import Recipe

# Lengths are metres that the mesh moves.
POSE_STEP = 0.002
POSE_JITTER = 0.001
WEIGHT_JITTER = 0.1
NEIGHBOURS = 10  # the paper's lE and lT
LONGEST_LEAN = 0.002


def split(states: Floats) -> tuple[Floats, Floats]:
    """Two parts that sum to the states: the expressions at rest, and the neutral face in each pose."""
    is_weight = np.arange(states.shape[-1]) < states.shape[-1] - POSE
    return states * is_weight, states * ~is_weight


def _towards_nearest(face: Face, own: Floats, known: Floats, count: int) -> Floats:
    """The changes that lead to the nearest of some known states. They repeat if there are too few."""
    changes = known - own
    return changes[np.resize(np.argsort(face.distances(changes)), count)]


def training_starts(face: Face, states: Floats, recipe: Recipe, rng: np.random.Generator) -> Floats:
    """(N, starts, state): on the way to each image's nearest expressions, and in steps along each axis of its pose.

    All are then jittered, since a design has one shape on at a time and a performance has many.
    """
    expressions, expression_of = np.unique(split(states)[0], axis=0, return_inverse=True)
    nearest = packed(
        np.array([_towards_nearest(face, e, expressions, recipe.expression_starts) for e in expressions])
    )
    n = np.arange(recipe.pose_starts)
    steps = np.zeros((len(states), len(n), states.shape[1]), np.float32)
    axes = n // 2 % POSE - POSE
    steps[:, n, axes] = (-1) ** n * (1 + n // (2 * POSE)) * POSE_STEP / face.reach[axes]
    changes = np.concatenate([nearest[expression_of], steps], axis=1)
    changes *= rng.random((*changes.shape[:2], 1), np.float32)
    spread = packed(np.r_[np.full(len(face.names), WEIGHT_JITTER), POSE_JITTER / face.reach[-POSE:]])
    jitter = rng.standard_normal(changes.shape, np.float32) * spread
    return packed(states[:, None] + changes + jitter * 2 * rng.random((*changes.shape[:2], 1), np.float32))


def tracking_starts(face: Face, last: Floats, expressions: Floats, poses: Floats) -> Floats:
    """The last frame's state, leaning towards each of the nearest expressions and poses of the training set."""
    changes = np.concatenate(
        [
            _towards_nearest(face, own, known, NEIGHBOURS)
            for own, known in zip(split(last), (expressions, poses), strict=True)
        ]
    )
    shares = LONGEST_LEAN / np.maximum(face.distances(changes), 2 * LONGEST_LEAN)
    return packed(last + changes * shares[:, None])
