"""The files of a sample: what each is called, and how it is encoded."""

import json
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, NamedTuple

from farm.datasets import codecs


class FileKind(NamedTuple):
    suffix: str
    encode: Callable[[Any], bytes]
    decode: Callable[[bytes], Any]


def _png(suffix: str) -> FileKind:
    return FileKind(suffix, codecs.encode_png, codecs.decode_png)


def _exr(suffix: str, channels: str) -> FileKind:
    return FileKind(
        suffix, partial(codecs.encode_exr, channels=channels), partial(codecs.decode_exr, channels=channels)
    )


# Stored datasets depend on each row: add new ones, and change none.
KINDS = {
    "image": _png(".png"),
    "segmentation": _png("_seg.png"),
    "landmarks": FileKind("_ldmks.txt", codecs.encode_points, codecs.decode_points),
    "metadata": FileKind(".json", codecs.encode_json, json.loads),
    "depth": _exr("_depth.exr", "Z"),
    "normals": _exr("_normals.exr", "RGB"),
    "albedo": _exr("_albedo.exr", "RGB"),
    "uv": _exr("_uv.exr", "RG"),
    "alpha": _png("_alpha.png"),
    "face_parts": _png("_face_parts.png"),
    "eye_parts": _png("_eye_parts.png"),
    "dense_landmarks": FileKind("_dense_landmarks.npy", codecs.encode_npy, codecs.decode_npy),
    "mesh": FileKind("_mesh.ply", codecs.encode_ply, codecs.decode_ply),
    "rig": FileKind("_rig.npz", codecs.encode_npz, codecs.decode_npz),  # sample 0 of a design or a sequence
}
ALWAYS = ("image", "segmentation", "landmarks", "metadata")
_KIND_OF_SUFFIX = {kind.suffix: name for name, kind in KINDS.items()}


def stem(index: int) -> str:
    return f"{index:06d}"


def file_name(index: int, kind: str) -> str:
    return stem(index) + KINDS[kind].suffix


def kinds_with(labels: Iterable[str]) -> list[str]:
    """The kinds of file that each sample has when the spec asks for these labels."""
    return list(dict.fromkeys([*ALWAYS, *labels]))


def parse_name(name: str) -> tuple[int, str] | None:
    """The index and the kind of a sample's file, or None for any other name."""
    suffix = name.lstrip("0123456789")
    digits = name.removesuffix(suffix)
    if suffix not in _KIND_OF_SUFFIX or not 0 < len(digits) < 20 or digits != stem(int(digits)):
        return None
    return int(digits), _KIND_OF_SUFFIX[suffix]
