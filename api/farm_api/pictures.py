"""Thumbnails and false-colour overlays, made from a sample's stored files."""

import io
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from farm.classes import FaceClass
from farm.datasets.codecs import UNREADABLE
from farm.datasets.layout import KINDS
from farm.datasets.preview import PALETTE
from farm.errors import Conflict
from farm_api.messages import FaceClassInfo

Layer = Literal["segmentation", "depth", "normals", "albedo", "uv", "face_parts", "eye_parts"]

_NEAR_TO_FAR = np.array([[253, 231, 37], [94, 201, 98], [33, 145, 140], [59, 82, 139], [68, 1, 84]])


def thumbnail(data: bytes) -> bytes:
    image = Image.fromarray(_decoded("image", data))
    image.thumbnail((256, 256))
    return _saved(image, "JPEG", quality=88)


def overlay(layer: Layer, data: bytes) -> bytes:
    values = _decoded(layer, data)
    subject = values != 0 if values.ndim == 2 else values.any(axis=2)
    match layer:
        case "depth":
            ends = np.percentile(values[subject], [0, 98]) if subject.any() else np.array([0, 1])
            stops = np.linspace(ends[0], ends[1], len(_NEAR_TO_FAR))
            colours = np.dstack([np.interp(values, stops, channel) for channel in _NEAR_TO_FAR.T])
        case "normals":
            colours = (values * [1, -1, -1] + 1) * 127.5
        case "albedo":
            colours = values.clip(0, 1) ** (1 / 2.2) * 255
        case "uv":
            colours = np.dstack([values * 255, np.zeros(subject.shape)])
        case _:
            colours = PALETTE[values]
    pixels = np.dstack([colours, subject * 255]).clip(0, 255).astype(np.uint8)
    return _saved(Image.fromarray(pixels), "PNG", compress_level=1)


def legend() -> list[FaceClassInfo]:
    return [
        FaceClassInfo(id=part, name=part.name.lower(), colour=f"#{PALETTE[part].tobytes().hex()}")
        for part in FaceClass
    ]


def _decoded(kind: str, data: bytes) -> NDArray[Any]:
    try:
        return np.asarray(KINDS[kind].decode(data))
    except UNREADABLE:
        raise Conflict(f"The sample's {kind} file is damaged. Repair the job to render it again") from None


def _saved(image: Image.Image, format: str, **options: Any) -> bytes:
    buffer = io.BytesIO()
    image.save(buffer, format, **options)
    return buffer.getvalue()
