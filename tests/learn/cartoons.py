"""Flat faces drawn from landmarks, so that the right answer is known and can be learnt in a few steps."""

import cv2
import numpy as np

from farm.classes import EyeClass, FaceClass
from farm.datasets.manifest import write_manifest
from farm.datasets.preview import PALETTE
from farm.datasets.writing import store_sample
from farm.faces.template import template
from farm.sample import Labels, Sample
from farm.store import open_store
from tests.datasets.samples import make_spec

SIDE = 96
PARTS = {
    FaceClass.SKIN: range(27),
    FaceClass.NOSE: range(27, 36),
    FaceClass.RIGHT_BROW: range(17, 22),
    FaceClass.LEFT_BROW: range(22, 27),
    FaceClass.RIGHT_EYE: range(36, 42),
    FaceClass.LEFT_EYE: range(42, 48),
    FaceClass.TOP_LIP: range(48, 55),
    FaceClass.BOTTOM_LIP: [48, *range(54, 60)],
}


def cartoon(index):
    """The image, its mask, and the dense landmarks."""
    rng, face = np.random.default_rng(index), template()
    points = face.vertices[face.landmarks, :2] * (1, -1)
    points = np.insert(points, 68, [points[36:42].mean(0), points[42:48].mean(0)], axis=0)
    angle = rng.uniform(-0.3, 0.3)
    turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    points = (points - (0, 0.045)) @ turn * rng.uniform(400, 460) + SIDE / 2 + rng.uniform(-3, 3, 2)
    mask = np.zeros((SIDE, SIDE), np.uint8)
    for part, numbers in PARTS.items():
        cv2.fillConvexPoly(mask, cv2.convexHull(points[list(numbers)].round().astype(np.int32)), int(part))
    # Both sides look alike, as a real face's do.
    looks = np.where(np.isin(mask, (FaceClass.LEFT_EYE, FaceClass.LEFT_BROW)), mask - 1, mask)
    return PALETTE[looks], mask, points


def write_cartoons(location, count, dense=None):
    store, spec = open_store(location), make_spec(size=SIDE, labels=["dense_landmarks", "eye_parts"])
    records = []
    for index in range(count):
        image, mask, points = cartoon(index)
        extras = {
            "dense_landmarks": np.pad(points[:dense], ((0, 0), (0, 4))),
            "eye_parts": np.minimum(mask, max(EyeClass)).astype(np.uint8),
        }
        sample = Sample(image, Labels(mask, points[:70], {}, extras))
        records.append(store_sample(store, spec, index, sample, "CPU"))
    write_manifest(store, spec, count, records)


def pts_text(points):
    return "version: 1\nn_points:  68\n{\n" + "".join(f"{x} {y}\n" for x, y in points[:68] + 1) + "}\n"


def write_photos(folder, indices, relabel=lambda points: points):
    folder.mkdir(parents=True)
    for index in indices:
        image, _, points = cartoon(index)
        cv2.imwrite(folder / f"{index}.png", image[..., ::-1])
        (folder / f"{index}.pts").write_text(pts_text(relabel(points)))
    return folder
