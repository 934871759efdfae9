"""Camera calibrations, as OpenCV's FileStorage and ROS write them."""

import json
import re
from typing import Any
from xml.etree import ElementTree

import numpy as np
from PIL import Image, ImageDraw

from farm.assets.reading.common import Converted, Source, decoding
from farm.assets.thumbnails import SIDE, jpeg
from farm.errors import Invalid
from farm.geometry.arrays import Floats
from farm.geometry.lens import COEFFICIENTS, Lens
from farm.spec.loading import MAX_BYTES, parse_spec
from farm.spec.problems import SpecError

# Keys, in lower case and without signs.
MATRIX = "cameramatrix|k|m|mtx|intrinsics?(matrix)?"
DISTORTION = "dist(ortion)?(coeffs?|coefs?|coefficients)?|d"
FISHEYE = "fisheye(model)?"
WIDTH, HEIGHT, SIZE = "(image)?width", "(image)?height", "(image|img|frame)?size|(camera)?resolution"
LEAST_SEEN = 0.6  # the share of the picture that the model must hold for


def _fields(data: bytes) -> dict[str, Any]:
    if len(data) > MAX_BYTES:
        raise Invalid(f"a calibration may have {MAX_BYTES // 1024} KiB at most")
    with decoding("an OpenCV calibration"):
        text = "\n".join(data.decode(json.detect_encoding(data)).strip().splitlines())
        if text.startswith("<"):
            return {
                node.tag: (node.findtext("data") or node.text or "").split()
                for node in ElementTree.fromstring(text)
            }
    # OpenCV's directive, tags and JSON comments, and the last line of `ros2 topic echo`, trip other parsers.
    text = re.sub(r"^%YAML.*|^[ \t]*//.*|!!opencv-[a-z-]+|^---\Z", "", text, flags=re.MULTILINE)
    try:
        return parse_spec(text.encode(), "json" if text.startswith("{") else "yaml")
    except SpecError as error:
        raise Invalid(str(error).replace("such as `count`", "such as `camera_matrix`")) from None


def _entry(fields: dict[str, Any], keys: str) -> tuple[str, Any] | None:
    found = [item for item in fields.items() if re.fullmatch(keys, re.sub("[^a-z0-9]", "", item[0].lower()))]
    if len(found) > 1:
        raise Invalid(f"it has both {found[0][0][:40]} and {found[1][0][:40]}. Keep one")
    return found[0] if found else None


def _numbers(fields: dict[str, Any], keys: str, name: str, counts: tuple[int, ...]) -> Floats:
    if (entry := _entry(fields, keys)) is None:
        raise Invalid(f"it has no {name}")
    key, value = entry
    try:
        numbers = np.array(value.get("data") if isinstance(value, dict) else value, float).ravel()
    except (ValueError, TypeError):
        numbers = np.array([np.nan])
    if len(numbers) not in counts or not np.isfinite(numbers).all():
        raise Invalid(f"{key[:40]} must hold {' or '.join(map(str, counts))} number{'s' * (counts != (1,))}")
    return numbers


def _refuse_fisheye(fields: dict[str, Any], distortion: Floats) -> None:
    _, model = _entry(fields, "distortionmodel") or ("", "")
    _, flag = _entry(fields, FISHEYE) or ("", 0)
    if re.search("fisheye|equidistant|kannala", str(model).lower()) or flag not in (0, "0", ["0"]):
        raise Invalid("it is of OpenCV's fisheye model. Calibrate with calibrateCamera, whose model is read")
    if len(distortion) == 4 and not model and not _entry(fields, FISHEYE):
        raise Invalid(
            "it has 4 distortion coefficients, as OpenCV's fisheye model does, which is not read. "
            "If they are k1, k2, p1 and p2, add a fifth that is 0"
        )


def _check_matrix(matrix: Floats, size: Floats) -> None:
    if (size % 1).any() or not 16 <= size.min() <= size.max() <= 16384:
        raise Invalid("its image's sides must be whole numbers from 16 to 16,384")
    if matrix[0, 1] or matrix[1, 0] or (matrix[2] != (0, 0, 1)).any() or matrix.diagonal().min() <= 0:
        raise Invalid("its camera matrix must be [fx, 0, cx, 0, fy, cy, 0, 0, 1], row by row")
    if (
        not 0.5 <= matrix[0, 0] / matrix[1, 1] <= 2
        or not ((matrix[:2, 2] > 0) & (matrix[:2, 2] < size)).all()
    ):
        raise Invalid(f"its camera matrix does not suit an image of {size[0]:.0f}×{size[1]:.0f} pixels")
    off_centre, if_swapped = (np.abs(matrix[:2, 2] / sides - 0.5).max() for sides in (size, size[::-1]))
    if off_centre > max(0.1, 3 * if_swapped):  # NumPy's shapes have the height first.
        raise Invalid(
            f"its camera matrix suits an image {size[1]:.0f} wide and {size[0]:.0f} high, and its size says the "
            "reverse. Give the width first"
        )


def read_lens(data: bytes) -> Lens:
    fields = _fields(data)
    matrix = _numbers(fields, MATRIX, "camera_matrix", (9,)).reshape(3, 3)
    distortion = _numbers(fields, DISTORTION, "distortion_coefficients", (0, 4, 5, 8, 12, 14))
    _refuse_fisheye(fields, distortion)
    if _entry(fields, SIZE):
        size = _numbers(fields, SIZE, "image_size", (2,))
    else:
        size = np.r_[
            _numbers(fields, WIDTH, "image_width", (1,)), _numbers(fields, HEIGHT, "image_height", (1,))
        ]
    _check_matrix(matrix, size)
    if distortion[COEFFICIENTS:].any():
        raise Invalid("it has a tilted sensor. Calibrate without CALIB_TILTED_MODEL")
    lens = Lens.of(int(size[0]), int(size[1]), matrix, distortion[:COEFFICIENTS])
    grid = np.stack(np.meshgrid(*(np.linspace(0, side - 1, 32) for side in size)), axis=-1)
    if (seen := np.isfinite(lens.rays(grid)).mean()) < LEAST_SEEN:
        raise Invalid(
            f"its lens is too wide, or its distortion folds over: {seen:.0%} of the picture has rays"
        )
    return lens


def _thumbnail(lens: Lens) -> bytes:
    """What becomes of a square grid."""
    small = lens.resized(
        *(max(round(side * SIDE / max(lens.width, lens.height)), 1) for side in (lens.width, lens.height))
    )
    image = Image.new("RGB", (small.width, small.height), (235, 236, 238))
    steps = np.linspace(-1, 1, 21) * SIDE / min(small.focal) * 0.7
    rays = np.stack(np.meshgrid(steps, steps), axis=-1)
    for line in (*rays, *rays.swapaxes(0, 1)):
        ImageDraw.Draw(image).line(small.pixels(line[small.holds(line)]).ravel().tolist(), (60, 70, 90))
    return jpeg(np.asarray(image))


def read_calibration(source: Source) -> Converted:
    """The arrays of `Lens.arrays`."""
    lens = read_lens(source.data)
    summary = f"{lens.width}×{lens.height} pixels, focal length {lens.focal[0]:.0f} px"
    summary += f", centre ({lens.centre[0]:.0f}, {lens.centre[1]:.0f})"
    summary += f", {len(lens.distortion)} distortion coefficients"
    return Converted(lens.arrays(), summary, _thumbnail(lens))
