"""Skin texture sets, on the template's UV layout."""

import re
from pathlib import PurePosixPath

import cv2
import numpy as np
from scipy import ndimage

from farm.assets.kinds import PHOTOS
from farm.assets.reading.common import Converted, Source, decoding, open_zip
from farm.assets.reading.images import decode_exr, decode_grey, decode_photo, shrunk
from farm.assets.thumbnails import jpeg
from farm.errors import Invalid
from farm.faces.template import template
from farm.geometry.arrays import Bytes, Floats
from farm.geometry.colour import to_srgb

SIDE = 2048
ROLES = {"coarse": "coarse", "fine": "fine", "albedo": "albedo|diffuse|colou?r"}
WHITE_METRES = {"coarse": 0.005, "fine": 0.0005}  # in a file of whole numbers, whose mid grey is zero
MOST_METRES = {"coarse": 0.02, "fine": 0.005}


def _maps_in(data: bytes) -> dict[str, tuple[str, bytes]]:
    """The name and the bytes of each map, by its role."""
    found: dict[str, tuple[str, bytes]] = {}
    with decoding("a zip archive"), open_zip(data) as archive:
        for member in archive.infolist():
            path = PurePosixPath(member.filename)
            if path.name.startswith(".") or path.suffix.lower() not in (*PHOTOS, ".exr"):
                continue
            words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", path.stem).lower()
            roles = [role for role, word in ROLES.items() if re.search(rf"(?<![a-z])(base)?({word})", words)]
            if not roles:
                if re.search("disp|height|bump", words):
                    raise Invalid(f"{path.name!r} needs `coarse` or `fine` in its name, to say which it is")
                continue
            if roles[0] in found:
                raise Invalid(
                    f"both {found[roles[0]][0]!r} and {path.name!r} are named as the {roles[0]} map"
                )
            found[roles[0]] = path.name, archive.read(member)
    if "albedo" not in found:
        raise Invalid("it holds no image with `albedo` in its name")
    return found


def _albedo(name: str, data: bytes) -> Bytes:
    if name.lower().endswith(".exr"):
        return (255 * to_srgb(np.nan_to_num(shrunk(decode_exr(data), SIDE))) + 0.5).astype(np.uint8)
    return decode_photo(data, SIDE)


def _metres(role: str, name: str, data: bytes) -> Floats:
    levels = decode_exr(data)[..., 0] if name.lower().endswith(".exr") else decode_grey(data)
    if levels.dtype.kind == "u":
        grey = 256**levels.itemsize / 2
        levels = (levels.astype(np.float32) / grey - 1) * WHITE_METRES[role]
    if not (most := np.abs(levels).max()) <= MOST_METRES[role]:
        raise Invalid(f"it reaches {most:g}, but holds metres, and at most {MOST_METRES[role]:g}")
    return shrunk(levels.astype(np.float32), SIDE)


def _by_vertex(heights: Floats) -> Floats:
    face, side = template(), len(heights)
    u, v = face.uv.reshape(-1, 2).T
    smooth = cv2.GaussianBlur(heights, (0, 0), max(side / 700, 0.3))
    corners = ndimage.map_coordinates(smooth, [(1 - v) * side - 0.5, u * side - 0.5], order=1, mode="nearest")
    ids = face.triangles.ravel()
    return (np.bincount(ids, corners) / np.bincount(ids)).astype(np.float32)


def read_skin(source: Source) -> Converted:
    """`albedo`: (S, S, 3) 8-bit sRGB. If given, `coarse`: (N,) metres by vertex; `fine`: (S, S) millimetres."""
    maps = _maps_in(source.data) if source.suffix == ".zip" else {"albedo": ("the albedo", source.data)}
    arrays = {}
    for role, (name, data) in maps.items():
        try:
            image = _albedo(name, data) if role == "albedo" else _metres(role, name, data)
            if image.shape[0] != image.shape[1]:
                raise Invalid("it is not square, as the layout from `farm assets template` is")
        except Invalid as error:
            raise Invalid(f"{name}: {error}") from None
        arrays[role] = image
    if "coarse" in arrays:
        arrays["coarse"] = _by_vertex(arrays["coarse"].astype(np.float32))
    if "fine" in arrays:
        arrays["fine"] = (arrays["fine"] * 1000).astype(np.float16)
    albedo = arrays["albedo"].astype(np.uint8)
    return Converted(arrays, f"{', '.join(sorted(arrays))}; {len(albedo)} pixels a side", jpeg(albedo))
