"""Trains the cascade, a stage at a time, each from the states that the one before left."""

import numpy as np
from scipy.spatial import KDTree

from farm.datasets.prefetch import Progress
from farm.errors import Invalid
from farm.geometry.arrays import Floats, Ints
from farm.tracking import ferns
from farm.tracking.examples import Examples
from farm.tracking.face import Face
from farm.tracking.likeness import Look
from farm.tracking.model import Card, Model, Stage
from farm.tracking.recipe import Recipe
from farm.tracking.starts import split, training_starts
from farm.tracking.threads import one_thread

MOST_PAIRS = 20_000


def _points_and_pairs(face: Face, recipe: Recipe, rng: np.random.Generator) -> tuple[Floats, Ints]:
    points = face.scatter(recipe.points, rng)
    pairs = KDTree(points[0].T).query_pairs(recipe.locality_mm / 1000, output_type="ndarray")
    if len(pairs) < recipe.depth:
        raise Invalid(
            f"Too few of {recipe.points} points lie within {recipe.locality_mm:g} mm of another. "
            "Raise --points or --locality-mm"
        )
    return points, rng.permutation(pairs)[:MOST_PAIRS]


@one_thread()
def train(examples: Examples, recipe: Recipe, progress: Progress = lambda done, total: None) -> Model:
    face, window, images, truth = examples.face, examples.window, examples.images, examples.states
    rng = np.random.default_rng(recipe.seed)
    states = training_starts(face, truth, recipe, rng).reshape(-1, truth.shape[1])
    image_of = np.arange(len(images)).repeat(recipe.starts)
    stages: list[Stage] = []
    progress(0, recipe.stages)
    for _ in range(recipe.stages):
        points, pairs = _points_and_pairs(face, recipe, rng)
        pixels = window.read(images, image_of, face, points, states)
        fitted = ferns.fit(pixels, truth[image_of] - states, pairs, face.reach, recipe, rng)
        states += ferns.predict(pixels, *fitted)
        stages.append(Stage(points, fitted))
        progress(len(stages), recipe.stages)

    points, pairs = _points_and_pairs(face, recipe, rng)
    look = Look.learn(points, pairs, window.read(images, np.arange(len(images)), face, points, truth), rng)
    card = Card(recipe=recipe, shapes=face.names, images=len(images), samples=len(states))
    expressions, poses = (np.unique(part, axis=0) for part in split(truth))
    return Model(card, face, (examples.lens, examples.calibration), window, stages, look, expressions, poses)
