"""Square crops, as 3×3 matrices from an image's pixels to the crop's. Pixel centres are whole numbers."""

from typing import cast

import cv2
import numpy as np
from numpy.typing import NDArray

from farm.geometry.arrays import Bytes, Floats, Ints
from farm.learn.targets import IGNORE, PhotoClass

_ALIASING_SCALE = 0.7


def crop_around(points: Floats, size: int, margin: float) -> Floats:
    """Centred on the points' box, and `margin` times its longer side."""
    low, high = points.min(axis=0), points.max(axis=0)
    scale = size / (margin * max((high - low).max(), 1))
    x, y = (size - 1) / 2 - scale * (low + high) / 2
    return np.array([[scale, 0, x], [0, scale, y], [0, 0, 1]])


def whole_crop(image: Bytes, size: int) -> Floats:
    return crop_around(np.array([(0, 0), image.shape[1::-1]]) - 0.5, size, 1)


def face_corners(mask: Ints) -> Floats | None:
    """The corners of about the landmarks' box, from a mask of PhotoClass: the face from its brows down."""
    face = (mask >= PhotoClass.SKIN) & (mask < PhotoClass.HAIR)
    feature_rows = np.flatnonzero((face & (mask != PhotoClass.SKIN)).any(axis=1))
    if not len(feature_rows):
        return None
    face[: feature_rows[0]] = False
    x, y, width, height = cv2.boundingRect(face.astype(np.uint8))
    return np.array([(x, y), (x + width - 1, y + height - 1)], float)


def move_points(points: Floats, matrix: Floats) -> NDArray[np.float64]:
    return cast(NDArray[np.float64], cv2.perspectiveTransform(points[None].astype(float), matrix)[0])


def cut_image(image: Bytes, matrix: Floats, size: int) -> Bytes:
    """The image's edge is repeated outwards."""
    scale = np.sqrt(abs(np.linalg.det(matrix[:2, :2] / matrix[2, 2])))
    if scale < _ALIASING_SCALE:
        before = np.array(image.shape[1::-1])
        after = np.ceil(before * scale).astype(int)
        image = cast(Bytes, cv2.resize(image, after.tolist(), interpolation=cv2.INTER_AREA))
        x, y = before / after
        matrix = matrix @ np.array([[x, 0, (x - 1) / 2], [0, y, (y - 1) / 2], [0, 0, 1]])
    return cast(Bytes, cv2.warpPerspective(image, matrix, (size, size), borderMode=cv2.BORDER_REPLICATE))


def cut_mask(mask: Bytes, matrix: Floats, size: int) -> Bytes:
    """What lies beyond the mask's edge is to be ignored."""
    cut = cv2.warpPerspective(mask, matrix, (size, size), flags=cv2.INTER_NEAREST, borderValue=(IGNORE,))
    return cast(Bytes, cut)


def paste_classes(scores: Floats, matrix: Floats, shape: tuple[int, ...]) -> Bytes:
    """The likeliest class at each of the image's own pixels, from a crop's (C, S, S) probabilities."""
    mask = np.zeros(shape[:2], np.uint8)
    corners = move_points(np.array([(-1, -1), scores.shape[1:]]), np.linalg.inv(matrix))
    (left, top), (right, bottom) = np.ceil(corners).astype(int).clip(0, shape[1::-1])
    covered = mask[top:bottom, left:right]
    if not covered.size:
        return mask
    best = np.zeros(covered.shape, np.float32)
    matrix = matrix @ np.array([[1, 0, left], [0, 1, top], [0, 0, 1]])
    for number, plane in enumerate(scores):
        pasted = cv2.warpAffine(
            plane, matrix[:2], covered.shape[::-1], flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        )
        covered[pasted > best] = number
        np.maximum(best, pasted, out=best)
    return mask
