"""The paper's scores, all in per cent."""

from collections.abc import Iterable

import numpy as np

from farm.geometry.arrays import Floats, Ints
from farm.learn.targets import IBUG_POINTS, IGNORE, LEFT_EYE_CORNER, RIGHT_EYE_CORNER, PhotoClass

FAILURE_NME = 10.0
REGIONS = {
    "jaw": slice(0, 17),
    "brows": slice(17, 27),
    "nose": slice(27, 36),
    "eyes": slice(36, 48),
    "mouth": slice(48, 68),
}
MERGED = {
    "brows": (PhotoClass.RIGHT_BROW, PhotoClass.LEFT_BROW),
    "eyes": (PhotoClass.RIGHT_EYE, PhotoClass.LEFT_EYE),
    "nose": (PhotoClass.NOSE,),
    "mouth": (PhotoClass.TOP_LIP, PhotoClass.MOUTH_INTERIOR, PhotoClass.BOTTOM_LIP),
}


def point_errors(predicted: Floats, truth: Floats) -> Floats:
    """(B, 68) distances over that between the true outer eye corners. Their mean is the NME."""
    between_eyes = np.linalg.norm(truth[:, RIGHT_EYE_CORNER] - truth[:, LEFT_EYE_CORNER], axis=1)
    distances = np.linalg.norm(predicted[:, :IBUG_POINTS] - truth[:, :IBUG_POINTS], axis=2)
    return np.asarray(100 * distances / between_eyes[:, None])


def failure_rate(errors: Floats) -> float:
    return float(100 * (errors.mean(axis=1) > FAILURE_NME).mean())


def confusion(predicted: Ints, truth: Ints, classes: int) -> Ints:
    """(true class, predicted class) counts of pixels, without those to ignore."""
    known = truth != IGNORE
    pairs = truth[known].astype(np.int64) * classes + predicted[known]
    return np.bincount(pairs, minlength=classes**2).reshape(classes, classes)


def f1(counts: Ints, *groups: Iterable[int]) -> float | None:
    """Over the pixels of all the groups, each taken as one class. None if neither side has any."""
    members = [list(group) for group in groups]
    hits = sum(counts[np.ix_(ids, ids)].sum() for ids in members)
    total = sum(counts[ids].sum() + counts[:, ids].sum() for ids in members)
    return float(200 * hits / total) if total else None


def mean_f1(counts: Ints, classes: Iterable[int]) -> float:
    scores = [score for number in classes if (score := f1(counts, [number])) is not None]
    return float(np.mean(scores)) if scores else 0.0
