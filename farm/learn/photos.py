"""Finds and reads labelled photographs: iBUG `.pts` files, and the masks of LaPa and Helen."""

import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, cast

import cv2
import numpy as np
from matplotlib.path import Path as Outline
from PIL import Image

from farm.errors import Invalid, NotFound
from farm.geometry.arrays import Bytes, Floats
from farm.learn.crops import face_corners
from farm.learn.targets import IBUG_POINTS, IGNORE, LEFT_EYE_CORNER, RIGHT_EYE_CORNER, PhotoClass

IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".webp", ".bmp", ".tif", ".tiff")
_PTS_FRAME = re.compile(r"(version|n_points)\s*:\s*\S+|[{}]")  # Some copies of 300W go without it.
Layout = Literal["pts", "lapa", "helen"]

# The parts that iBUG's points outline.
POLYGONS = {
    PhotoClass.RIGHT_EYE: [*range(36, 42)],
    PhotoClass.LEFT_EYE: [*range(42, 48)],
    PhotoClass.TOP_LIP: [*range(48, 55), 64, 63, 62, 61, 60],
    PhotoClass.BOTTOM_LIP: [*range(54, 60), 48, 60, 67, 66, 65, 64],
    PhotoClass.MOUTH_INTERIOR: [*range(60, 68)],
}


@dataclass(frozen=True)
class Photo:
    image: Path
    label: Path
    layout: Layout

    def mask_and_face(self, shape: tuple[int, ...]) -> tuple[Bytes, Floats]:
        """The true mask of PhotoClass, and points whose box is the face's."""
        if self.layout == "pts":
            points = read_pts(self.label)
            return draw_polygons(points, shape), points
        mask = _read_lapa(self.label) if self.layout == "lapa" else _read_helen(self.label)
        if mask.shape != shape[:2]:
            raise Invalid(f"{self.label} is not a mask of the same size as {self.image}")
        if (corners := face_corners(mask)) is None:
            raise Invalid(f"{self.label} shows no brow, eye, nose or mouth")
        return mask, corners


def files_under(folder: Path) -> list[Path]:
    """At any depth, without hidden files such as the `._` twins that macOS adds."""
    if not folder.is_dir():
        raise NotFound(f"There is no folder {folder}")
    found = (path for path in folder.rglob("*", recurse_symlinks=True) if path.is_file())
    return sorted(path for path in found if not path.name.startswith("."))


def find_photos(folder: Path, *, masks: bool = False) -> list[Photo]:
    """Those with `.pts` files or, if `masks` and there are any, those with masks."""
    files = files_under(folder)
    images: dict[Path, list[Path]] = defaultdict(list)
    for path in files:
        if path.suffix.lower() in IMAGE_SUFFIXES:
            images[path.with_suffix("")].append(path)

    def paired(label: Path, stem: Path, layout: Layout) -> Photo:
        if len(images[stem]) != 1:
            raise Invalid(f"{label} needs one image, such as {stem}.jpg, and has {len(images[stem])}")
        return Photo(images[stem][0], label, layout)

    photos = []
    for path in files if masks else []:
        if path.parent.name == "labels" and path.suffix.lower() == ".png":
            photos.append(paired(path, path.parent.with_name("images") / path.stem, "lapa"))
        elif path.name.endswith("_lbl00.png") and path.parent.parent.name == "labels":
            photos.append(
                paired(path.parent, path.parents[1].with_name("images") / path.parent.name, "helen")
            )
    photos = photos or [paired(p, p.with_suffix(""), "pts") for p in files if p.suffix.lower() == ".pts"]
    if not photos:
        others = ", and no `images` folder with `labels` beside it" if masks else ""
        raise NotFound(f"{folder} has no photo with a .pts file beside it{others}")
    return photos


def read_image(path: Path, flags: int = cv2.IMREAD_COLOR_RGB) -> Bytes:
    """8 bits, and upright as a viewer shows it."""
    data = np.fromfile(path, np.uint8)
    if (image := cv2.imdecode(data, flags) if len(data) else None) is None:
        raise Invalid(f"{path} is damaged, or is not an image")
    return cast(Bytes, image)


def read_pts(path: Path) -> Floats:
    """(68, 2), counted from 0. The file counts from 1."""
    text = _PTS_FRAME.sub("", path.read_text("utf-8-sig", "replace"))
    try:
        numbers = np.array(text.split(), float)
    except ValueError:
        raise Invalid(f"{path} is not a .pts file: UTF-8 text with rows of `x y`") from None
    if len(numbers) != 2 * IBUG_POINTS:
        raise Invalid(f"{path} has {len(numbers) / 2:g} points, not iBUG's {IBUG_POINTS}")
    points: Floats = numbers.reshape(-1, 2) - 1
    if not (np.abs(points) < 1e6).all():
        raise Invalid(f"{path} has a coordinate that is no place in an image")
    if (points[RIGHT_EYE_CORNER] == points[LEFT_EYE_CORNER]).all():
        raise Invalid(f"{path} has both outer eye corners in one place, so errors have no scale")
    return points


def draw_polygons(points: Floats, shape: tuple[int, ...]) -> Bytes:
    """A pixel belongs to the polygon that holds its centre. All else is 0, which here means unlabelled."""
    mask = np.zeros(shape[:2], np.uint8)
    for part, numbers in POLYGONS.items():
        corners = points[numbers]
        left, top = np.floor(corners.min(axis=0)).astype(int).clip(0, shape[1::-1])
        right, bottom = (np.ceil(corners.max(axis=0)).astype(int) + 1).clip(0, shape[1::-1])
        rows, columns = np.mgrid[top:bottom, left:right].reshape(2, -1)
        # OpenCV would draw each polygon half a pixel too fat.
        inside = Outline(corners).contains_points(np.column_stack([columns, rows]))
        mask[rows[inside], columns[inside]] = part
    return mask


def _read_lapa(path: Path) -> Bytes:
    try:
        with Image.open(path) as file:  # Pillow keeps a palette's indices, which are the classes.
            mask = np.array(file)
    except OSError:
        raise Invalid(f"{path} is damaged, or is not an image") from None
    if mask.ndim != 2 or not np.isin(mask, [*PhotoClass, IGNORE]).all():
        raise Invalid(f"{path} must have one channel, with LaPa's classes 0 to {max(PhotoClass)}")
    return mask.astype(np.uint8)


def _read_helen(folder: Path) -> Bytes:
    """Helen has a soft mask for each class."""
    files = [folder / f"{folder.name}_lbl{number:02d}.png" for number in PhotoClass]
    planes = [read_image(file, cv2.IMREAD_GRAYSCALE) for file in files]
    if len({plane.shape for plane in planes}) > 1:
        raise Invalid(f"The masks in {folder} differ in size")
    return cast(Bytes, np.argmax(planes, axis=0).astype(np.uint8))
