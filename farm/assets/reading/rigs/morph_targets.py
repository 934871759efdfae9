"""A rig as a glTF model with morph targets."""

from pathlib import PureWindowsPath

import numpy as np

from farm.assets.kinds import PHOTOS
from farm.assets.reading.common import decoding
from farm.assets.reading.gltf import Entry, Gltf
from farm.assets.reading.rigs.model import Files, Model, Picture, Surface, check_size
from farm.errors import Invalid
from farm.geometry.arrays import Floats, Ints, packed

TRIANGLES = 4


def _picture(gltf: Gltf, number: int) -> Picture:
    entry = gltf.document["images"][number]
    uri = entry.get("uri", "data:")
    name = entry.get("name", f"image {number}") if uri.startswith("data:") else PureWindowsPath(uri).name
    return str(name), gltf.image(number)


def _surface(gltf: Gltf, mesh: Entry, primitive: Entry, triangles: Ints, start: int) -> Surface:
    material = gltf.document["materials"][primitive["material"]] if "material" in primitive else {}
    pbr = material.get("pbrMetallicRoughness", {})
    *colour, alpha = pbr.get("baseColorFactor", [1, 1, 1, 1])
    texture = pbr.get("baseColorTexture", {})
    coordinates = primitive["attributes"].get(f"TEXCOORD_{texture.get('texCoord', 0)}")
    uv = None if coordinates is None else (gltf.array(coordinates) * (1, -1) + (0, 1))[triangles]
    # A mesh's name speaks for its material only if it has just the one.
    name = f"{material.get('name', '')} {mesh['name'] if len(mesh['primitives']) == 1 else ''}"
    surface = Surface(name.strip(), triangles + start, uv, tuple(map(float, colour)) if pbr else None)
    surface.see_through = material.get("alphaMode") == "BLEND" and alpha < 0.5
    if texture:
        entry = gltf.document["textures"][texture["index"]]
        surface.texture = _picture(gltf, entry.get("extensions", {}).get("EXT_texture_webp", entry)["source"])
    return surface


def _target_names(mesh: Entry, count: int) -> list[str]:
    extras = mesh.get("extras")
    given = extras.get("targetNames", []) if isinstance(extras, dict) else []
    names = [str(given[number]) if number < len(given) else f"shape{number}" for number in range(count)]
    if twice := [name for name in names if names.count(name) > 1]:
        raise Invalid(f"its mesh {mesh['name'][:40]!r} has two morph targets called {twice[0][:40]!r}")
    return names


def _welded(model: Model) -> Model:
    """glTF doubles vertices along UV seams, where smooth shading would then show a crease."""
    moves = sum(np.sqrt(number + 2) * offsets for number, offsets in enumerate(model.shapes.values()))
    _, firsts, merged = np.unique(
        np.c_[model.vertices, moves], axis=0, return_index=True, return_inverse=True
    )
    for surface in model.surfaces:
        surface.triangles = merged.ravel()[surface.triangles]
    shapes = {name: offsets[firsts] for name, offsets in model.shapes.items()}
    return Model(model.vertices[firsts], shapes, model.surfaces, model.pictures)


def read_morph_targets(data: bytes, files: Files) -> Model:
    """Targets of one name in several meshes are one shape."""
    pieces: list[tuple[Floats, dict[str, Floats]]] = []
    surfaces: list[Surface] = []
    names: dict[str, None] = {}
    with decoding("a glTF 2 model"):
        gltf = Gltf(data, files.read)
        for mesh, placing in gltf.meshes():
            linear = placing[:3, :3]
            for primitive in (one for one in mesh["primitives"] if one.get("mode", TRIANGLES) == TRIANGLES):
                points, targets = (
                    gltf.array(primitive["attributes"]["POSITION"]),
                    primitive.get("targets", []),
                )
                corners = (
                    gltf.array(primitive["indices"]) if "indices" in primitive else np.arange(len(points))
                )
                triangles = corners.astype(int).reshape(-1, 3)[:, :: 1 if np.linalg.det(linear) > 0 else -1]
                start = sum(len(vertices) for vertices, _ in pieces)
                check_size(len(points), len(triangles), len(targets))
                named = dict(zip(_target_names(mesh, len(targets)), targets, strict=True))
                names |= dict.fromkeys(named)
                check_size(
                    start + len(points), sum(len(s.triangles) for s in surfaces) + len(triangles), len(names)
                )
                moves = {
                    name: gltf.array(one["POSITION"]) for name, one in named.items() if "POSITION" in one
                }
                if wrong := [name for name, offsets in moves.items() if offsets.shape != points.shape]:
                    raise Invalid(
                        f"the morph target {wrong[0][:40]!r} does not share the topology of its mesh"
                    )
                if triangles.max() >= len(points) or not all(
                    np.isfinite(a).all() for a in (points, *moves.values())
                ):
                    raise ValueError("a mesh has vertices that are missing or not numbers")
                surfaces.append(_surface(gltf, mesh, primitive, triangles, start))
                moves = {name: packed(offsets @ linear.T) for name, offsets in moves.items()}
                pieces.append((points @ linear.T + placing[:3, 3], moves))
        if not names:
            raise Invalid("it has no morph targets. Export it with its shape keys")
        inside = [
            n
            for n, entry in enumerate(gltf.document.get("images", []))
            if not files.has(entry.get("uri", ""))
        ]
        pictures = [_picture(gltf, number) for number in inside[:64]]
    shapes = {
        name: np.concatenate([moves.get(name, np.zeros(vertices.shape, "f4")) for vertices, moves in pieces])
        for name in names
    }
    pictures += [(name, files.read(name)) for name in files.names(*PHOTOS)]
    return _welded(Model(np.concatenate([vertices for vertices, _ in pieces]), shapes, surfaces, pictures))
