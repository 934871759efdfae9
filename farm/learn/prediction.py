"""Runs a model on a picture of one face, with no labels to say where the face is."""

from pathlib import Path
from typing import cast

import cv2
import numpy as np
from PIL import Image
from torch import Tensor

from farm.classes import FaceClass
from farm.datasets.codecs import encode_png, encode_points
from farm.datasets.preview import PALETTE
from farm.geometry.arrays import Bytes, Floats
from farm.learn.crops import crop_around, cut_image, face_corners, move_points, paste_classes, whole_crop
from farm.learn.evaluation import adapted, look_at
from farm.learn.model import Model, as_array, write_whole
from farm.learn.targets import IBUG_POINTS, PhotoClass

_REFINEMENTS = 3
_SMALLEST_DRAWING = 512


def _find_face(model: Model, image: Bytes) -> tuple[Tensor, Floats]:
    """Labels before adaptation, and their crop. Each look is cropped by what the last one found."""
    recipe = model.recipe
    matrix = whole_crop(image, recipe.size)
    labels = look_at(model, cut_image(image, matrix, recipe.size))
    for _ in range(0 if recipe.task == "eyes" else _REFINEMENTS):
        found = as_array(model.for_photos(labels)[0])
        face = found[:IBUG_POINTS] if recipe.task == "landmarks" else face_corners(found.argmax(axis=0))
        if face is None:
            break
        matrix = crop_around(move_points(face, np.linalg.inv(matrix)), recipe.size, recipe.margin)
        labels = look_at(model, cut_image(image, matrix, recipe.size))
    return labels, matrix


def predict_points(model: Model, image: Bytes) -> Floats:
    """(N, 2) in the image's pixels. An adaptation moves the first 68."""
    labels, matrix = _find_face(model, image)
    points = as_array(labels[0]).copy()
    points[:IBUG_POINTS] = as_array(adapted(model, labels)[0, :IBUG_POINTS])
    return move_points(points, np.linalg.inv(matrix))


def predict_mask(model: Model, image: Bytes) -> Bytes:
    """Class ids as in a dataset. An adapted model gives only those that LaPa and Helen have."""
    labels, matrix = _find_face(model, image)
    if model.adapter is None:
        return paste_classes(as_array(labels[0]), matrix, image.shape)
    mask = paste_classes(as_array(adapted(model, model.for_photos(labels))[0]), matrix, image.shape)
    return np.array([FaceClass[part.name] for part in PhotoClass], np.uint8)[mask]


def write_prediction(model: Model, image: Bytes, stem: Path) -> list[Path]:
    """Write the labels in a dataset's own formats, and a picture with them drawn on."""
    zoom = max(1.0, _SMALLEST_DRAWING / max(image.shape[:2]))
    if model.recipe.task == "landmarks":
        points = predict_points(model, image)
        suffix, labels = "_ldmks.txt", encode_points(points.astype(float))
        picture = _enlarged(image, zoom)
        radius = max(picture.shape) / (200 if len(points) < 100 else 400)
        for x, y in np.round(((points + 0.5) * zoom - 0.5) * 16).astype(int).tolist():
            cv2.circle(picture, (x, y), round(16 * radius), (40, 255, 90), -1, cv2.LINE_AA, shift=4)
    else:
        mask = predict_mask(model, image)
        suffix, labels = "_seg.png", encode_png(mask)
        picture = _enlarged(np.where(mask[..., None] > 0, image // 2 + PALETTE[mask] // 2, image), zoom)
    label_file, picture_file = Path(f"{stem}{suffix}"), Path(f"{stem}_drawn.jpg")
    write_whole(label_file, labels)
    Image.fromarray(picture).save(picture_file, quality=92)
    return [picture_file, label_file]


def _enlarged(image: Bytes, zoom: float) -> Bytes:
    return cast(Bytes, cv2.resize(image, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC))
