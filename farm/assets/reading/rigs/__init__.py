"""Blendshape rigs: a folder of OBJ files, or a glTF model with morph targets."""

import json
from typing import Any

import numpy as np

from farm.assets import thumbnails
from farm.assets.landmarks import parse_landmarks
from farm.assets.reading.common import Converted, Source, decoding, open_zip
from farm.assets.reading.rigs.model import Files, Model, Surface
from farm.assets.reading.rigs.morph_targets import read_morph_targets
from farm.assets.reading.rigs.obj_folder import read_obj_folder
from farm.assets.reading.rigs.parts import adopt_pictures, by_side, role_of, shown_surfaces, texture_arrays
from farm.assets.reading.rigs.placing import place
from farm.errors import Invalid
from farm.geometry.arrays import Floats, packed
from farm.geometry.colour import to_linear

MOST_DRIFT = 0.2  # of the mesh's size, for the middle one of a shape's moves
PLAIN_COLOURS = {
    "skin": (0.45, 0.29, 0.22),
    "eye": (0.5, 0.47, 0.45),
    "mouth": (0.6, 0.5, 0.45),
    "hair": (0.04,) * 3,
}
LANDMARK_NOTES = {
    "given": "landmarks as given",
    "estimated": "landmarks estimated (landmarks.txt gives exact ones)",
    "guessed": "NO FACE FOUND, so it is taken as y up and z forward, and its landmarks are guesses: add landmarks.txt",
}


def _load(source: Source) -> tuple[Model, Files]:
    if source.suffix != ".zip":
        return read_morph_targets(source.data, Files()), Files()
    with decoding("a zip archive"):
        files = Files(open_zip(source.data))
    models = files.names(".glb", ".gltf")
    if len(files.names(".obj")) > 1:
        return read_obj_folder(files), files
    if len(models) != 1:
        raise Invalid(
            "a rig's folder holds the neutral face and each shape as OBJ files, or else one glTF model"
        )
    try:
        return read_morph_targets(files.read(models[0]), files), files
    except Invalid as error:
        raise Invalid(f"{models[0]}: {error}") from None


def _check_shapes(model: Model) -> None:
    size = np.ptp(model.vertices, axis=0).max()
    for name, offsets in model.shapes.items():
        if not (name.isprintable() and 0 < len(name) <= 100):
            raise Invalid(f"the shape {name[:40]!r} needs a name of 1 to 100 printable characters")
        # Artists lay their targets out side by side, and an export keeps those places.
        if np.median(np.linalg.norm(offsets, axis=1)) > MOST_DRIFT * size:
            raise Invalid(
                f"the shape {name!r} moves the whole head. Export it in the neutral face's place, unit and vertex order"
            )


def _given_landmarks(files: Files, vertices: Floats) -> Floats | None:
    if files.has("landmarks.txt"):
        numbered = vertices if files.names(".obj") else None  # glTF keeps no vertex order
        return parse_landmarks(files.read("landmarks.txt"), numbered, "landmarks.txt")
    if files.has("vertex_indices.json"):  # ICT-FaceKit's
        with decoding("a rig whose vertex_indices.json can be read"):
            numbers = json.dumps(json.loads(files.read("vertex_indices.json"))["idx_to_landmark_verts"])
        return parse_landmarks(numbers.encode(), vertices, "vertex_indices.json")
    return None


def _part(surface: Surface, vertices: Floats, deltas: Floats) -> dict[str, Any]:
    used, corners = np.unique(surface.triangles, return_inverse=True)
    role = role_of(surface)
    colour = surface.colour or ((1, 1, 1) if surface.texture else PLAIN_COLOURS[role])
    return {
        "role": np.array(role),
        "vertices": packed(vertices[used]),
        "deltas": packed(deltas[:, used]),
        "triangles": corners.reshape(-1, 3).astype(np.int32),
        "colour": np.nan_to_num(np.array(colour, np.float32)).clip(0, 1),
        **texture_arrays(surface),
    }


def _tint(part: dict[str, Any]) -> Floats:
    """Its mean colour."""
    if "texture" not in part:
        return packed(part["colour"])
    size, (u, v) = part["texture"].shape, part["uv"].mean(axis=1).T
    texels = part["texture"][((1 - v) * size[0]).astype(int) % size[0], (u * size[1]).astype(int) % size[1]]
    return packed(part["colour"] * np.median(to_linear(texels / 255), axis=0))


def read_rig(source: Source) -> Converted:
    """In head space: `names`, `landmarks` (68, 3), `landmarks_found`, `eye_centres`, `skin_colour`, and for each
    part n, the face's skin first: `n.role`, `n.vertices`, `n.deltas`, `n.triangles`, `n.colour`, and perhaps
    `n.texture`, `n.uv` and an `n.key.SHAPE` for each shape with a texture of its own.
    """
    model, files = _load(source)
    _check_shapes(model)
    deltas = np.array(list(model.shapes.values()))
    travel = np.linalg.norm(deltas, axis=2).max(axis=0)
    surfaces = shown_surfaces(model, travel)
    unread = adopt_pictures(model, surfaces[0])
    skin = np.concatenate([surface.triangles for surface in surfaces if role_of(surface) == "skin"])
    placing = place(model.vertices, skin, travel, _given_landmarks(files, model.vertices), source.upload.unit)
    vertices = ((model.vertices - placing.origin) @ placing.matrix.T).round(7)
    deltas = (deltas @ placing.matrix.T).round(7) + 0.0
    parts = [_part(surface, vertices, deltas) for surface in by_side(surfaces, vertices)]
    arrays = {
        "names": np.array(list(model.shapes)),
        "landmarks": packed(vertices[placing.landmarks]),
        "landmarks_found": np.array(placing.found),
        "eye_centres": placing.eye_centres.round(7),
        "skin_colour": _tint(parts[0]).clip(0.01),
        **{f"{number}.{name}": values for number, part in enumerate(parts) for name, values in part.items()},
    }
    origin = ", ".join(f"{value:z.4g}" for value in placing.origin.round(4))
    notes = [f"{len(deltas)} shapes, {sum(len(part['triangles']) for part in parts):,} triangles"]
    notes += [f"{keys} key textures"] if (keys := sum(len(surface.keys) for surface in surfaces)) else []
    notes += [] if surfaces[0].texture else ["no texture on the skin"]
    notes += [f"read in {placing.unit}, with the eyes at ({origin})", LANDMARK_NOTES[placing.found]]
    unread += [surface.name for surface in model.surfaces if role_of(surface) == "overlay"]
    notes += [f"not used: {', '.join(filter(str.isprintable, unread[:8]))}"] if unread else []
    shown = [(part["vertices"], part["triangles"], _tint(part)) for part in parts]
    return Converted(arrays, "; ".join(notes), thumbnails.head(None, worn=shown, close=True))
