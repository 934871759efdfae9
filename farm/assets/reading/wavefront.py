"""OBJ files, with their vertices in the file's own order, which mesh libraries change at UV seams."""

import io
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from farm.assets.reading.common import decoding
from farm.errors import Invalid
from farm.geometry.arrays import Floats, Ints

MOST_ELEMENTS = 4_000_000


@dataclass(frozen=True, eq=False)
class Wavefront:
    vertices: Floats  # (N, 3)
    triangles: Ints  # (T, 3)
    segments: Ints  # (L, 2), of polylines
    uv: Floats  # (T, 3, 2), NaN where a corner has none
    materials: list[str]
    material_ids: Ints  # (T,)


def _ids(corners: list[str], slot: int, known: int) -> list[int]:
    """From `vertex/uv/normal`, whose numbers start at 1, or count back from the last. -1 stands for none."""
    numbers = (int((corner + "/").split("/")[slot] or 0) for corner in corners)
    return [known + number if number < 0 else number - 1 for number in numbers]


def _fan(ids: list[int]) -> list[tuple[int, ...]]:
    return [(ids[0], *edge) for edge in pairwise(ids[1:])]


def read_obj(data: bytes) -> Wavefront:
    if max(data.count(b"\nv"), data.count(b"\nf"), data.count(b"\nl")) > 3 * MOST_ELEMENTS:
        raise Invalid(f"it has more than {MOST_ELEMENTS:,} vertices, faces or segments")
    vertices: list[tuple[float, ...]] = []
    triangles: list[tuple[int, ...]] = []
    segments: list[tuple[int, ...]] = []
    places: list[tuple[float, float]] = []
    corners: list[tuple[int, ...]] = []
    materials, material, material_ids = {"": 0}, 0, []
    with decoding("an OBJ file"):
        for line in io.TextIOWrapper(io.BytesIO(data), "utf-8-sig", errors="replace"):
            word, *values = line.partition("#")[0].split(maxsplit=100_000) or [""]
            if word == "v":
                vertices.append((float(values[0]), float(values[1]), float(values[2])))
            elif word in ("f", "l"):
                ids = _ids(values, 0, len(vertices))
                if word == "l":
                    segments += pairwise(ids)
                else:
                    triangles += (fan := _fan(ids))
                    corners += _fan(_ids(values, 1, len(places)))
                    material_ids += [material] * len(fan)
            elif word == "vt":
                places.append((float(values[0]), float([*values, "0"][1])))
            elif word == "usemtl":
                material = materials.setdefault(" ".join(values), len(materials))
            if max(len(vertices), len(triangles), len(segments)) > MOST_ELEMENTS:
                raise Invalid(f"it has more than {MOST_ELEMENTS:,} vertices, faces or segments")
        points = np.array(vertices).reshape(-1, 3)
        uv = np.array([*places, (np.nan, np.nan)])[
            np.array(corners, int).reshape(-1, 3).clip(-1, len(places))
        ]
        faces, lines = np.array(triangles, int).reshape(-1, 3), np.array(segments, int).reshape(-1, 2)
        mesh = Wavefront(points, faces, lines, uv, list(materials), np.array(material_ids, int))
        if not len(points) or not np.isfinite(points).all():
            raise ValueError("it has no vertices, or some that are not numbers")
        if any(((ids < 0) | (ids >= len(points))).any() for ids in (mesh.triangles, mesh.segments)):
            raise ValueError("it refers to vertices that it does not have")
    return mesh


def obj_text(vertices: Floats, faces: Ints, uv: Floats) -> str:
    """`uv` is by corner."""
    places, which = np.unique(uv.reshape(-1, 2).round(6), axis=0, return_inverse=True)

    def lines() -> Iterator[str]:
        yield "# Metres. x is to the subject's left, y up and z forward."
        yield from (f"v {x:.6f} {y:.6f} {z:.6f}" for x, y, z in vertices.tolist())
        yield from (f"vt {u:.6f} {v:.6f}" for u, v in places.tolist())
        yield "s 1"
        for ids, corners in zip(faces + 1, which.reshape(len(faces), -1) + 1, strict=True):
            yield "f " + " ".join(f"{vertex}/{corner}" for vertex, corner in zip(ids, corners, strict=True))

    return "\n".join(lines()) + "\n"
