"""Follows the actor from frame to frame, and smooths the result."""

import time
from collections.abc import Sequence
from itertools import groupby
from typing import Literal, NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d

from farm.datasets.prefetch import Progress
from farm.geometry.arrays import Bytes, Floats, packed
from farm.geometry.lens import Lens
from farm.tracking import ferns
from farm.tracking.face import POSE
from farm.tracking.footage import Footage
from farm.tracking.model import Model
from farm.tracking.starts import tracking_starts
from farm.tracking.threads import one_thread
from farm.tracking.window import Rectifier

LEAST_LIKENESS = 0.5
SUDDEN_FALL = 0.8  # of the last frame's likeness: a cut can leave the mesh on the wrong part of the face
GUESSES = 256  # poses that a search looks at
FINALISTS = 16
SEARCH_PASSES = 3


class Estimate(NamedTuple):
    state: Floats
    """While the track is lost, the last that was found."""
    status: Literal["tracked", "lost", "recovered"]
    likeness: float


class Tracker:
    """Call it with each RGB frame in turn. The lens is that of the frames, at their size.

    Run the loop under `one_thread`.
    """

    def __init__(self, model: Model, lens: Lens, least_likeness: float = LEAST_LIKENESS) -> None:
        self._model, self._least_likeness = model, least_likeness
        self._rectify = Rectifier.between(lens, model.window)
        self._rng = np.random.default_rng(0)
        self._last: Estimate | None = None

    def __call__(self, frame: Bytes) -> Estimate:
        image, first = self._rectify(frame)[None], self._last is None
        last = self._last or Estimate(np.zeros_like(self._model.poses[0]), "lost", 0.0)
        state, likeness = self._follow(image, last.state)
        broken = last.status == "lost"
        if broken or likeness < max(self._least_likeness, SUDDEN_FALL * last.likeness):
            found, its_likeness = self._follow(image, self._search(image))
            if its_likeness > likeness:
                state, likeness, broken = found, its_likeness, True
        if likeness < self._least_likeness:
            self._last = Estimate(last.state, "lost", likeness)
        else:
            self._last = Estimate(state, "recovered" if broken and not first else "tracked", likeness)
        return self._last

    def _follow(self, image: Bytes, last: Floats) -> tuple[Floats, float]:
        model = self._model
        starts = tracking_starts(model.face, last, model.expressions, model.poses)
        state = self._regress(image, starts).mean(axis=0)
        state[:-POSE] = state[:-POSE].clip(0, 1)
        return state, float(self._likeness(image, state[None])[0])

    def _search(self, image: Bytes) -> Floats:
        """The best fit from the rest pose, and from the likeliest of some poses about those of the training set."""
        poses = self._model.poses
        one, other = self._rng.choice(poses, (2, GUESSES))
        guesses = packed(one + (other - one) * self._rng.uniform(-0.25, 0.5, (GUESSES, 1)))
        best = np.argsort(-self._likeness(image, guesses))[:FINALISTS]
        states = np.concatenate([np.zeros_like(guesses[:1]), guesses[best]])
        for _ in range(SEARCH_PASSES):
            states = self._regress(image, states)
            states[:, :-POSE] = states[:, :-POSE].clip(0, 1)
        found: Floats = states[self._likeness(image, states).argmax()]
        return found

    def _regress(self, image: Bytes, states: Floats) -> Floats:
        for stage in self._model.stages:
            states = states + ferns.predict(self._read(image, stage.points, states), *stage.ferns)
        return states

    def _likeness(self, image: Bytes, states: Floats) -> Floats:
        return self._model.look.likeness(self._read(image, self._model.look.points, states))

    def _read(self, image: Bytes, points: Floats, states: Floats) -> Bytes:
        return self._model.window.read(image, np.zeros(len(states), int), self._model.face, points, states)


@one_thread()
def track_footage(
    model: Model, lens: Lens, footage: Footage, least_likeness: float, progress: Progress
) -> tuple[list[Estimate], float]:
    """Each frame's estimate, and the median of the seconds that one took."""
    tracker, estimates, seconds = Tracker(model, lens, least_likeness), [], []
    for frame in footage.frames():
        started = time.perf_counter()
        estimates.append(tracker(frame))
        seconds.append(time.perf_counter() - started)
        progress(len(estimates), max(footage.count, len(estimates)))
    return estimates, float(np.median(seconds))


def smoothed(estimates: Sequence[Estimate], window: int) -> list[Estimate]:
    """Through a Gaussian of `window` frames, which is centred, so adds no lag, and never spans a break in the track."""
    takes = np.cumsum([estimate.status != "tracked" for estimate in estimates])
    states: list[Floats] = []
    for _, take in groupby(zip(takes, estimates, strict=True), key=lambda pair: pair[0]):
        raw = np.array([estimate.state for _, estimate in take])
        states.extend(gaussian_filter1d(raw, window / 5, axis=0, mode="nearest", radius=window // 2))
    return [estimate._replace(state=state) for estimate, state in zip(estimates, states, strict=True)]
