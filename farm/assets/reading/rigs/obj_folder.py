"""A rig as a folder of OBJ files: the neutral face, and a file for each shape."""

import re
from codecs import BOM_UTF8
from pathlib import PureWindowsPath

import numpy as np

from farm.assets.kinds import PHOTOS, is_identity_shape
from farm.assets.reading.common import decoding
from farm.assets.reading.rigs.model import Files, Model, Surface, check_size, words
from farm.assets.reading.wavefront import Wavefront, read_obj
from farm.errors import Invalid
from farm.geometry.arrays import Floats, Ints

type Materials = dict[str, dict[str, str]]


def _lines(data: bytes, word: str) -> list[bytes]:
    """What follows the word on each line that it begins."""
    text = b"\n" + data.removeprefix(BOM_UTF8).replace(b"\r", b"\n")
    return re.findall(rb"\n[ \t]*%b[ \t]+([^\n#]*)" % word.encode(), text)


def _neutral_name(names: list[str]) -> str:
    for word in ("neutral", "basis|base|rest"):
        found = [name for name in names if re.search(rf"\b({word})\b", words(name))]
        if len(found) > 1:
            raise Invalid(f"both {found[0]} and {found[1]} are named as the neutral face. Keep one")
        if found:
            return found[0]
    raise Invalid("none of its OBJ files has `neutral` in its name, to say which is the face at rest")


def _materials(data: bytes, files: Files) -> Materials:
    """The statements of each material. A library that is not there leaves its materials plain."""
    found: Materials = {}
    for library in (line.decode(errors="replace").strip() for line in _lines(data, "mtllib")[:16]):
        statements: dict[str, str] = {}
        for line in (
            files.read(library).decode("utf-8-sig", "replace").splitlines() if files.has(library) else ()
        ):
            word, value = [*line.split(maxsplit=1), "", ""][:2]
            if word == "newmtl":
                statements = found[value.strip()] = {}
            statements[word.lower()] = value.strip()
    return found


def _texture_name(statements: dict[str, str]) -> str | None:
    if not (path := statements.get("map_kd")):
        return None
    return PureWindowsPath(path.split()[-1] if path.startswith("-") else path.strip('"')).name


def _surface(mesh: Wavefront, number: int, materials: Materials, files: Files) -> Surface:
    name, chosen = mesh.materials[number], mesh.material_ids == number
    statements, uv = materials.get(name, {}), mesh.uv[chosen]
    surface = Surface(name, mesh.triangles[chosen], uv if np.isfinite(uv).all() else None)
    with decoding(f"a rig whose material {name[:40]!r} can be read"):
        surface.see_through = float(statements.get("d", 1)) < 0.5
        if texture := _texture_name(statements):
            surface.texture = texture, files.read(texture)  # Exporters leave any grey in Kd beside a map.
        elif "kd" in statements:
            surface.colour = tuple(float(value) for value in (statements["kd"].split() * 3)[:3])
    return surface


def _as_set(triangles: Ints) -> Ints:
    return np.unique(np.sort(triangles, axis=1), axis=0)


def _shape_vertices(data: bytes, neutral: Wavefront, faces: list[bytes], neutral_name: str) -> Floats:
    vertices: Floats
    if _lines(data, "f") in (faces, []) and (lines := _lines(data, "v")):  # as is usual, and far quicker
        with decoding("an OBJ file"):
            vertices, triangles = np.loadtxt(lines, usecols=(0, 1, 2), ndmin=2), neutral.triangles
    else:
        mesh = read_obj(data)
        vertices, triangles = mesh.vertices, mesh.triangles
    differs = f"it does not share the topology of {neutral_name}"
    if len(vertices) != len(neutral.vertices):
        raise Invalid(f"{differs}: it has {len(vertices):,} vertices, not {len(neutral.vertices):,}")
    if triangles is not neutral.triangles and not np.array_equal(
        _as_set(triangles), _as_set(neutral.triangles)
    ):
        raise Invalid(f"{differs}: its faces join other vertices. Export them all with the vertex order kept")
    if not np.isfinite(vertices).all():
        raise Invalid("some of its vertices are not numbers")
    return vertices


def read_obj_folder(files: Files) -> Model:
    names = [name for name in files.names(".obj") if not is_identity_shape(name)]
    name = neutral_name = _neutral_name(names)
    try:
        data = files.read(name)
        neutral, faces, materials = read_obj(data), _lines(data, "f"), _materials(data, files)
        check_size(len(neutral.vertices), len(neutral.triangles), len(names) - 1)
        surfaces = [_surface(neutral, int(n), materials, files) for n in np.unique(neutral.material_ids)]
        shapes = {}
        for name in (name for name in names if name != neutral_name):
            data, shape = files.read(name), name[:-4]
            vertices = _shape_vertices(data, neutral, faces, neutral_name)
            shapes[shape] = (vertices - neutral.vertices).astype(np.float32)
            own = _materials(data, files)
            for surface in surfaces:
                alone = next(iter(own.values())) if len(own) == len(surfaces) == 1 else {}
                texture = _texture_name(own.get(surface.name, alone))
                if texture and surface.texture and texture.lower() != surface.texture[0].lower():
                    surface.keys[shape] = texture, files.read(texture)
    except Invalid as error:
        raise Invalid(f"{name}: {error}") from None
    return Model(
        neutral.vertices, shapes, surfaces, [(name, files.read(name)) for name in files.names(*PHOTOS)]
    )
