"""Arrays to and from common file formats. Each encoder gives the same bytes for the same values."""

import io
import json
import re
import zipfile
import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np
import OpenEXR
from numpy.typing import NDArray
from PIL import Image, PngImagePlugin

from farm.sample import Arrays, PosedMesh

# What the decoders' libraries raise on bytes that aren't what they should be.
UNREADABLE = (
    OSError,
    SyntaxError,
    ValueError,
    RuntimeError,
    LookupError,
    TypeError,
    EOFError,
    zipfile.BadZipFile,
    zlib.error,
)

_PLY_HEADER = """\
ply
format binary_little_endian 1.0
element vertex {vertices}
property float x
property float y
property float z
element face {triangles}
property list uchar int vertex_indices
end_header
"""
_PLY_FACE = np.dtype([("corners", "u1"), ("indices", "<i4", 3)])


def encode_png(pixels: NDArray[np.uint8], text: Mapping[str, str] | None = None) -> bytes:
    chunks = PngImagePlugin.PngInfo()
    for key, value in (text or {}).items():
        chunks.add_text(key, value)
    buffer = io.BytesIO()
    Image.fromarray(pixels.astype(np.uint8, casting="safe")).save(buffer, "PNG", pnginfo=chunks)
    return buffer.getvalue()


def decode_png(data: bytes) -> NDArray[np.uint8]:
    return np.array(Image.open(io.BytesIO(data), formats=["PNG"]))


def png_text(data: bytes) -> dict[str, str]:
    return dict(PngImagePlugin.PngImageFile(io.BytesIO(data)).text)


def encode_exr(values: NDArray[np.float32], channels: str) -> bytes:
    """`values` is (H, W) for one channel, or (H, W, C). Each letter of `channels` names one."""
    planes = np.moveaxis(np.atleast_3d(values), -1, 0)
    named = {
        name: np.ascontiguousarray(plane, np.float32) for name, plane in zip(channels, planes, strict=True)
    }
    buffer = io.BytesIO()
    OpenEXR.File({"compression": OpenEXR.ZIP_COMPRESSION, "type": OpenEXR.scanlineimage}, named).write(buffer)
    return buffer.getvalue()


def decode_exr(data: bytes, channels: str) -> NDArray[np.float32]:
    with OpenEXR.File(io.BytesIO(data), separate_channels=True) as file:
        values = np.stack([file.channels()[name].pixels for name in channels], axis=-1)
    return values[..., 0] if len(channels) == 1 else values


def encode_points(points: NDArray[np.float64]) -> bytes:
    return "".join(f"{x:z.5f} {y:z.5f}\n" for x, y in points).encode()


def decode_points(data: bytes) -> NDArray[np.float64]:
    return np.array(data.split(), np.float64).reshape(-1, 2)


def encode_json(values: Mapping[str, Any]) -> bytes:
    return json.dumps(dict(values), sort_keys=True, allow_nan=False, separators=(",", ":")).encode() + b"\n"


def encode_npy(values: NDArray[Any]) -> bytes:
    buffer = io.BytesIO()
    np.save(buffer, np.ascontiguousarray(values), allow_pickle=False)
    return buffer.getvalue()


def decode_npy(data: bytes) -> NDArray[Any]:
    return np.asarray(np.load(io.BytesIO(data), allow_pickle=False))


def encode_npz(arrays: Arrays) -> bytes:
    buffer = io.BytesIO()
    np.savez_compressed(buffer, allow_pickle=False, **arrays)
    return buffer.getvalue()


def decode_npz(data: bytes) -> Arrays:
    with np.load(io.BytesIO(data), allow_pickle=False) as file:
        return dict(file)


def encode_ply(mesh: PosedMesh) -> bytes:
    faces = np.empty(len(mesh.triangles), _PLY_FACE)
    faces["corners"], faces["indices"] = 3, mesh.triangles
    header = _PLY_HEADER.format(vertices=len(mesh.vertices), triangles=len(faces))
    return header.encode() + mesh.vertices.astype("<f4").tobytes() + faces.tobytes()


def decode_ply(data: bytes) -> PosedMesh:
    """Reads only what `encode_ply` writes."""
    header, _, body = data.partition(b"end_header\n")
    vertex_count, face_count = map(int, re.findall(rb"element \w+ (\d+)", header))
    vertices = np.frombuffer(body, "<f4", vertex_count * 3).reshape(-1, 3)
    faces = np.frombuffer(body, _PLY_FACE, face_count, offset=vertices.nbytes)
    return PosedMesh(vertices.astype(np.float32), faces["indices"].astype(np.int32))
