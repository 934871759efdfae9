"""A blendshape rig as its files have it, whatever their format."""

import re
import zipfile
from dataclasses import dataclass, field
from pathlib import PureWindowsPath

from farm.assets.reading.common import decoding
from farm.errors import Invalid
from farm.geometry.arrays import Floats, Ints

MOST_SHAPES, MOST_TRIANGLES, MOST_OFFSETS = 400, 300_000, 20_000_000

type Picture = tuple[str, bytes]
"""An image file's name and bytes."""


@dataclass(eq=False)
class Surface:
    """The triangles of one material."""

    name: str
    triangles: Ints  # into the model's vertices
    uv: Floats | None  # (T, 3, 2)
    colour: tuple[float, ...] | None = None  # linear
    texture: Picture | None = None
    see_through: bool = False
    keys: dict[str, Picture] = field(default_factory=dict)  # its texture at some of the shapes


@dataclass(eq=False)
class Model:
    vertices: Floats  # (N, 3)
    shapes: dict[str, Floats]  # each (N, 3), as offsets
    surfaces: list[Surface]
    pictures: list[Picture]  # every image that came with it


def check_size(vertices: int, triangles: int, shapes: int) -> None:
    if shapes > MOST_SHAPES or triangles > MOST_TRIANGLES or vertices * max(shapes, 10) > MOST_OFFSETS:
        raise Invalid(
            f"it has {shapes} shapes of {vertices:,} vertices and {triangles:,} triangles. The most is "
            f"{MOST_SHAPES} shapes, {MOST_TRIANGLES:,} triangles, and {MOST_OFFSETS:,} vertices in all the shapes"
        )


def words(name: str) -> str:
    """`M_ScleraLeft` as `m sclera left`."""
    return " ".join(re.findall("[a-z]+|[0-9]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name).lower()))


class Files:
    """Those of an archive, found by their bare names in any letter case, since exporters write paths of their own."""

    def __init__(self, archive: zipfile.ZipFile | None = None) -> None:
        self._archive = archive
        self._members: dict[str, list[zipfile.ZipInfo]] = {}
        for member in archive.infolist() if archive else ():
            name = PureWindowsPath(member.filename).name
            if not (member.is_dir() or name.startswith(".")):
                self._members.setdefault(name.lower(), []).append(member)

    def names(self, *suffixes: str) -> list[str]:
        found = [same[0] for name, same in sorted(self._members.items()) if name.endswith(suffixes)]
        return [PureWindowsPath(member.filename).name for member in found]

    def has(self, path: str) -> bool:
        return PureWindowsPath(path).name.lower() in self._members

    def read(self, path: str) -> bytes:
        if not (self._archive and self.has(path)):
            raise Invalid(
                f"it refers to {path[-80:]!r}, which did not come with it. Add the folder that holds both"
            )
        first, *others = self._members[PureWindowsPath(path).name.lower()]
        if others:
            raise Invalid(f"{first.filename!r} and {others[0].filename!r} have one name. Keep one")
        with decoding("a zip archive"):
            return self._archive.read(first)
