"""What each task's network puts out, and how that changes in a mirror."""

from enum import IntEnum
from functools import cache

import numpy as np
from scipy.spatial import KDTree

from farm.classes import EyeClass, FaceClass
from farm.faces.template import template
from farm.geometry.arrays import Ints
from farm.learn.recipes import Recipe

IGNORE = int(FaceClass.IGNORE)
IBUG_POINTS = 68
RIGHT_EYE_CORNER, LEFT_EYE_CORNER = 36, 45


class PhotoClass(IntEnum):
    """The classes of LaPa and Helen. Those name sides as the viewer sees them; these are the subject's."""

    BACKGROUND = 0
    SKIN = 1
    RIGHT_BROW = 2
    LEFT_BROW = 3
    RIGHT_EYE = 4
    LEFT_EYE = 5
    NOSE = 6
    TOP_LIP = 7
    MOUTH_INTERIOR = 8
    BOTTOM_LIP = 9
    HAIR = 10


_ON_SKIN = (FaceClass.BEARD, FaceClass.GLASSES, FaceClass.FACEWEAR)


def photo_classes() -> Ints:
    """The PhotoClass of each FaceClass."""
    names = ["SKIN" if ours in _ON_SKIN else ours.name for ours in FaceClass if ours != IGNORE]
    return np.array([PhotoClass.__members__.get(name, PhotoClass.BACKGROUND) for name in names])


def mirrored_classes(classes: type[IntEnum]) -> Ints:
    """A table of 256 ids in which left and right have changed places."""
    table = np.arange(256)
    for member in classes:
        if member.name.startswith("LEFT_"):
            twin = classes[member.name.replace("LEFT_", "RIGHT_")]
            table[member], table[twin] = twin, member
    return table


def dense_rows(landmarks: Ints) -> Ints:
    """Where some of the template's landmarks are among the dense ones, which have the pupils too."""
    return np.where(landmarks < IBUG_POINTS, landmarks, landmarks + 2)


@cache
def mirrored_points() -> Ints:
    """The twin of each dense landmark. Those are the 68 iBUG points, the pupils, then the rest."""
    face = template()
    points = face.vertices[face.landmarks]
    twins = dense_rows(KDTree(points).query(points * (-1, 1, 1))[1])
    return np.insert(twins, IBUG_POINTS, [IBUG_POINTS + 1, IBUG_POINTS])


def twins_of(recipe: Recipe) -> Ints:
    """For each output of the network, the one that it becomes in a mirror."""
    if recipe.task == "landmarks":
        return mirrored_points()[: {"70": IBUG_POINTS + 2, "dense": None}.get(recipe.points, IBUG_POINTS)]
    classes = FaceClass if recipe.task == "parsing" else EyeClass
    return mirrored_classes(classes)[: sum(member != IGNORE for member in classes)]


def label_kind(recipe: Recipe) -> str:
    """The kind of file in a dataset that the network learns to give."""
    if recipe.task == "landmarks":
        return "dense_landmarks" if recipe.points in ("outline", "dense") else "landmarks"
    return "segmentation" if recipe.task == "parsing" else "eye_parts"
