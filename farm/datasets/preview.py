"""Contact sheets: many faces in one picture, with their labels drawn on top."""

import math
import os
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageColor, ImageDraw, ImageFont, ImageOps

from farm.classes import FaceClass
from farm.datasets.layout import ALWAYS, stem
from farm.datasets.manifest import DatasetError
from farm.datasets.prefetch import map_ahead
from farm.datasets.reader import Dataset

Overlay = Literal["beside", "over", "none"]
MAX_TILES = 400

CLASS_COLOURS = {
    FaceClass.BACKGROUND: "#000000",
    FaceClass.SKIN: "#3d8bfd",
    FaceClass.NOSE: "#ff9f1c",
    FaceClass.RIGHT_EYE: "#22e05a",
    FaceClass.LEFT_EYE: "#ff2e4d",
    FaceClass.RIGHT_BROW: "#b6f23d",
    FaceClass.LEFT_BROW: "#ff6fd8",
    FaceClass.RIGHT_EAR: "#d4ff00",
    FaceClass.LEFT_EAR: "#ff3d8b",
    FaceClass.MOUTH_INTERIOR: "#ffe600",
    FaceClass.TOP_LIP: "#f012be",
    FaceClass.BOTTOM_LIP: "#00f0ff",
    FaceClass.NECK: "#9be3c6",
    FaceClass.HAIR: "#9b4dff",
    FaceClass.BEARD: "#a5682a",
    FaceClass.CLOTHING: "#c9b458",
    FaceClass.GLASSES: "#00ffc3",
    FaceClass.HEADWEAR: "#1b7f3b",
    FaceClass.FACEWEAR: "#ffb3c1",
    FaceClass.IGNORE: "#ffffff",
}
PALETTE = np.zeros((256, 3), np.uint8)
PALETTE[list(CLASS_COLOURS)] = [ImageColor.getrgb(colour) for colour in CLASS_COLOURS.values()]

# The iBUG contours: jaw, brows, bridge, nostrils, then the closed ones, eyes and lips.
_CONTOURS: list[Sequence[int]] = [
    *(range(start, stop) for start, stop in ((0, 17), (17, 22), (22, 27), (27, 31), (31, 36))),
    *([*range(start, stop), start] for start, stop in ((36, 42), (42, 48), (48, 60), (60, 68))),
]
_MASK_OPACITY = 0.42
_GUTTER = 4
_SMOOTHING = 3  # Pillow draws without anti-aliasing, so marks are drawn large and then reduced.


class Tile(NamedTuple):
    image: NDArray[np.uint8]  # (H, W, 3)
    segmentation: NDArray[np.uint8] | None = None  # (H, W)
    landmarks: NDArray[np.float64] | None = None  # (70, 2)
    visible: Sequence[bool] | NDArray[np.bool_] | None = None  # (70,)
    caption: str = ""


def preview(
    location: str | os.PathLike[str],
    count: int = 24,
    start: int = 0,
    overlay: Overlay = "beside",
    tile: int = 256,
) -> Image.Image:
    """A contact sheet of `count` samples of a dataset, from position `start` on."""
    if not 1 <= count <= MAX_TILES:
        raise DatasetError(f"A contact sheet holds 1 to {MAX_TILES} samples, not {count}")
    dataset = Dataset(location, ALWAYS)
    if not 0 <= start < len(dataset):
        raise DatasetError(f"{dataset.store.url} has {len(dataset)} samples, so none at position {start}")
    items = map_ahead(dataset.__getitem__, range(start, min(start + count, len(dataset))))
    tiles = (
        Tile(at["image"], at["segmentation"], at["landmarks"], at["landmarks_visible"], stem(at["index"]))
        for at in items
    )
    return contact_sheet(tiles, tile=tile, overlay=overlay)


def contact_sheet(
    tiles: Iterable[Tile], columns: int | None = None, tile: int = 256, overlay: Overlay = "beside"
) -> Image.Image:
    """`columns` counts samples, and `tile` is the longer side of each picture. Hidden landmarks are red."""
    views = {"beside": (False, True), "over": (True,), "none": (False,)}[overlay]
    pictures = [_picture(sample, tile, labelled) for sample in tiles for labelled in views]
    samples = len(pictures) // len(views)
    columns = columns or math.ceil(samples / max(1, round(math.sqrt(len(pictures) / 1.5))))
    across = min(columns, samples) * len(views)
    width, height = (max(picture.size[axis] for picture in pictures) + _GUTTER for axis in (0, 1))
    size = (across * width + _GUTTER, math.ceil(len(pictures) / across) * height + _GUTTER)
    sheet = Image.new("RGB", size, "#16181d")
    for place, picture in enumerate(pictures):
        row, column = divmod(place, across)
        sheet.paste(picture, (column * width + _GUTTER, row * height + _GUTTER))
    return sheet


def _picture(sample: Tile, side: int, labelled: bool) -> Image.Image:
    pixels = sample.image
    if labelled and sample.segmentation is not None:
        opacity = np.where(sample.segmentation == FaceClass.BACKGROUND, 0, _MASK_OPACITY)[..., None]
        pixels = (pixels * (1 - opacity) + PALETTE[sample.segmentation] * opacity).round().astype(np.uint8)
    picture = ImageOps.contain(Image.fromarray(pixels), (side, side), Image.Resampling.LANCZOS)
    if labelled and sample.landmarks is not None:
        centred = (sample.landmarks + 0.5) / pixels.shape[1::-1]
        marks = _landmark_layer(centred, sample.visible, picture.size)
        picture.paste(marks, mask=marks)
    font = ImageFont.load_default(max(9, side // 22))
    ImageDraw.Draw(picture).text((4, 2), sample.caption, "white", font, stroke_width=1, stroke_fill="black")
    return picture


def _landmark_layer(
    fractions: NDArray[np.float64], visible: Sequence[bool] | NDArray[np.bool_] | None, size: tuple[int, int]
) -> Image.Image:
    layer = Image.new("RGBA", (size[0] * _SMOOTHING, size[1] * _SMOOTHING))
    points = [(x, y) for x, y in (fractions * layer.size).tolist()]
    draw = ImageDraw.Draw(layer)
    for contour in _CONTOURS:
        draw.line([points[number] for number in contour], (255, 255, 255, 140), width=2)
    radius = _SMOOTHING * max(1.1, max(size) / 260)
    for number, point in enumerate(points):
        draw.circle(point, radius, "white" if visible is None or visible[number] else "red")
    return layer.reduce(_SMOOTHING)
