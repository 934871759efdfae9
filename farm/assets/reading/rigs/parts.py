"""What each of a rig's surfaces is, and which textures it takes."""

import re
from pathlib import PureWindowsPath
from typing import Any, Literal

import numpy as np

from farm.assets.reading.images import decode_photo
from farm.assets.reading.rigs.model import Model, Picture, Surface, words
from farm.errors import Invalid
from farm.geometry.arrays import Bools, Bytes, Floats, packed
from farm.geometry.meshes import area_vectors
from farm.spec.shape_names import plain_name

TEXTURE_SIDE, MOST_KEYS, MOST_PARTS = 2048, 24, 64
IRIS_RADIUS = 0.0062  # metres; the mesh of an iris may run on under the white
ALBEDO = r"\b(albedo|diffuse|(base ?)?colou?r|texture)\b"

type Role = Literal["overlay", "mouth", "eye", "hair", "skin"]
# By the words in a material's name. An overlay is a card or a shell that needs a see-through texture.
ROLES: dict[Role, str] = {
    "overlay": r"\b(eye)?(lash(es)?|lacrimal|occlusion|tear(s|line)?|cornea|wet(ness)?)\b|\beye ?(blend|shell|ao)\b",
    "skin": r"\b(skin|face)\b",
    "mouth": r"\b(teeth|tooth|gums?|tongue)\b",
    "hair": r"\b(hair|(eye)?brows?|beard)\b",
    "eye": r"\b(eyes?|eyeballs?|sclera|iris|pupils?)\b",
}


def role_of(surface: Surface) -> Role:
    if surface.see_through:
        return "overlay"
    return next((role for role, names in ROLES.items() if re.search(names, words(surface.name))), "skin")


def _joined(first: Surface, second: Surface) -> Surface:
    uv = None if first.uv is None or second.uv is None else np.concatenate([first.uv, second.uv])
    triangles = np.concatenate([first.triangles, second.triangles])
    return Surface(first.name, triangles, uv, first.colour, first.texture, keys=second.keys | first.keys)


def _split(surface: Surface, chosen: Bools) -> Surface:
    uv = None if surface.uv is None else surface.uv[chosen]
    return Surface(
        surface.name, surface.triangles[chosen], uv, surface.colour, surface.texture, keys=surface.keys
    )


def shown_surfaces(model: Model, travel: Floats) -> list[Surface]:
    """The face's skin first. Skins that look alike are joined, so that no seam shows between them."""
    found: dict[object, Surface] = {}
    for number, surface in enumerate(model.surfaces):
        if (role := role_of(surface)) != "overlay" and len(surface.triangles):
            look = (surface.colour, surface.texture) if role == "skin" else number
            found[look] = _joined(found[look], surface) if look in found else surface

    def is_face(surface: Surface) -> tuple[bool, float]:
        areas = np.linalg.norm(area_vectors(model.vertices, surface.triangles), axis=1)
        return role_of(surface) == "skin", float(areas @ travel[surface.triangles].sum(axis=1))

    surfaces = sorted(found.values(), key=is_face, reverse=True)
    if not surfaces or is_face(surfaces[0]) <= (True, 0):
        raise Invalid(
            "it has no skin that a shape moves. The skin is what is not named as eyes, teeth or hair"
        )
    if len(surfaces) > MOST_PARTS:
        raise Invalid(f"it has {len(surfaces)} materials, and the most is {MOST_PARTS}")
    return surfaces


def by_side(surfaces: list[Surface], vertices: Floats) -> list[Surface]:
    """Each eye apart, and opened where the ball, which its own renderer makes clear there, would hide an iris."""
    result = [surface for surface in surfaces if role_of(surface) != "eye"]
    for sign in (-1, 1):
        eyes = [surface for surface in surfaces if role_of(surface) == "eye"]
        eyes = [_split(eye, sign * vertices[eye.triangles[:, 0], 0] > 0) for eye in eyes]
        irises = [eye for eye in eyes if "iris" in words(eye.name).split() and len(eye.triangles)]
        for eye in eyes:
            if irises and "pupil" not in words(eye.name) and eye not in irises:
                iris, centres = (
                    vertices[irises[0].triangles].reshape(-1, 3),
                    vertices[eye.triangles].mean(axis=1),
                )
                middle, radius = (
                    (iris.min(axis=0) + iris.max(axis=0)) / 2,
                    min(float(np.ptp(iris[:, 0])) / 2, IRIS_RADIUS),
                )
                eye = _split(
                    eye,
                    (np.linalg.norm((centres - middle)[:, :2], axis=1) > radius)
                    | (centres[:, 2] < middle[2]),
                )
            result += [eye] * bool(len(eye.triangles))
    return result


def adopt_pictures(model: Model, skin: Surface) -> list[str]:
    """Gives the skin the images that are named as its texture, or after a shape. Returns the names of the rest."""
    shapes = {plain_name(name): name for name in model.shapes}
    used = {picture for one in model.surfaces for picture in (one.texture, *one.keys.values())}
    loose = [picture for picture in model.pictures if picture not in used]
    keys, bases = {}, []
    for picture in loose:
        stem = words(PureWindowsPath(picture[0]).stem)
        if shape := shapes.get(plain_name(stem)) or shapes.get(plain_name(re.sub(ALBEDO, "", stem))):
            keys[shape] = picture
        elif re.search(ALBEDO, stem) or re.search(r"\b(neutral|skin|face|head)( mesh)?$", stem):
            bases.append(picture)
    if skin.texture is None and len(bases) > 1:
        raise Invalid(f"both {bases[0][0]} and {bases[1][0]} are named as the skin's texture. Keep one")
    if skin.texture is None and bases:
        skin.texture, skin.colour = bases[0], None
    skin.keys = keys | skin.keys
    if skin.keys and skin.texture is None:
        raise Invalid(
            f"{next(iter(skin.keys.values()))[0]} is a shape's texture, but the neutral face has none"
        )
    return [picture[0] for picture in loose if picture not in (skin.texture, *skin.keys.values())]


def _pixels(picture: Picture) -> Bytes:
    try:
        return decode_photo(picture[1], TEXTURE_SIDE)
    except Invalid as error:
        raise Invalid(f"{picture[0]}: {error}") from None


def texture_arrays(surface: Surface) -> dict[str, Any]:
    uv = {"uv": packed(surface.uv)} if surface.uv is not None and np.isfinite(surface.uv).all() else {}
    if surface.texture is None:
        return uv
    if not uv:
        raise Invalid(f"it has the texture {surface.texture[0]}, but no UVs to lay it on")
    if len(surface.keys) > MOST_KEYS:
        raise Invalid(f"{len(surface.keys)} of its shapes have a texture, and the most is {MOST_KEYS}")
    keys = {f"key.{shape}": _pixels(picture) for shape, picture in surface.keys.items()}
    return {"texture": _pixels(surface.texture), **uv, **keys}
