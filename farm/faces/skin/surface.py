"""Puts the skin's layers together on the posed mesh."""

from dataclasses import dataclass

import numpy as np

from farm.assets.scenes import skins
from farm.assets.stored import Arrays
from farm.faces.hair.groom import Roots
from farm.faces.rig import Body
from farm.faces.scene import Material, Mesh
from farm.faces.skin.atlas import Atlas, atlas
from farm.faces.skin.makeup import Makeup, apply_makeup
from farm.faces.skin.pigment import BROAD_SIZE, Complexion, paint_pigment
from farm.faces.skin.regions import blob, class_map, lips
from farm.faces.skin.relief import pores, wrinkles
from farm.faces.streams import Stream
from farm.faces.template import template
from farm.geometry.arrays import Floats, mix, ramp
from farm.geometry.noise import noise
from farm.spec.person import SkinSpec

BENEATH_SKIN = np.array([0.62, 0.5, 0.42], np.float32)  # shaved hair looks blue-grey through the skin


@dataclass(frozen=True, eq=False)
class Coverings:
    """What lies on the skin."""

    makeup: Makeup
    makeup_stream: Stream
    roots: tuple[Roots, ...]


def _roughness(canvas: Atlas, shine: float, rng: np.random.Generator) -> Floats:
    broad = atlas(BROAD_SIZE)
    oily = blob(broad, (0, -28, 38), (14, 26, 22)) + 0.7 * blob(broad, (0, 38, 25), (42, 24, 40))
    oily += 0.5 * blob(broad, (38, -22, 12), (18, 13, 30))
    roughness = canvas.enlarge(
        0.56 - 0.13 * shine - 0.09 * oily + 0.02 * noise(broad.points, 9, rng, octaves=2)
    )
    roughness = mix(roughness, np.array(rng.uniform(0.3, 0.45), np.float32), lips(canvas.size))
    wet = ramp(np.minimum(canvas.eye_ring - 1, canvas.mouth_ring), 2.2, 1)
    return mix(roughness, np.array(0.18, np.float32), wet)


def _paint_roots(canvas: Atlas, roots: Roots, albedo: Floats, rng: np.random.Generator) -> None:
    density = canvas.spread(roots.density)
    grown = density > 0.004
    if roots.shaved:
        stubs = np.minimum(canvas.spots(density, 110000, 0.17, rng)[grown], 1)
        darkness = 1 - min(float(roots.colour.mean()) * 3, 1)
        albedo[grown] *= 1 - darkness * 0.75 * density[grown, None] * BENEATH_SKIN
        albedo[grown] = mix(albedo[grown], roots.colour, 0.6 * stubs[:, None])
    else:
        albedo[grown] = mix(albedo[grown], roots.colour, density[grown, None])


def build_skin(
    spec: SkinSpec,
    body: Body,
    complexion: Complexion,
    coverings: Coverings,
    stream: Stream,
    *,
    map_size: int,
    textures: Arrays | None = None,
) -> Mesh:
    canvas, face, identity = atlas(map_size), template(), body.figure.identity
    usual = min(
        float(np.interp(identity.age, [18, 35, 55, 85], [0, 0.17, 0.55, 1]))
        * stream.number("wear", [0.7, 1.2]),
        1,
    )
    worn = usual if spec.wrinkles is None else stream.number("wrinkles", spec.wrinkles)
    if textures and "fine" in textures:
        worn = 0  # The map has this person's lines.
    creasing = stream.number("creasing", spec.expression_wrinkles) * float(
        np.interp(identity.age, [5, 25], [0.4, 1])
    )
    lines = wrinkles(canvas, worn, body.expression, creasing, stream.rng("lines"))
    coarseness = np.interp(identity.age, [8, 25, 70], [0.3, 0.9, 1.4]) * (
        1.15 if identity.sex == "male" else 0.8
    )
    pits = pores(
        canvas, float(coarseness) * stream.number("coarseness", [0.7, 1.3]), worn, stream.rng("pores")
    )

    albedo = paint_pigment(
        canvas, complexion, identity.age, 2.2 * pits + 0.45 * np.minimum(lines, 0.6), stream
    )
    if textures:
        albedo = skins.albedo_over(albedo, canvas, textures, complexion)
        pits = skins.pits_of(textures, canvas) if "fine" in textures else pits
    roughness = _roughness(canvas, stream.number("shine", spec.shine), stream.rng("oil"))
    apply_makeup(canvas, coverings.makeup, albedo, roughness, coverings.makeup_stream)
    for number, roots in enumerate(coverings.roots):
        _paint_roots(canvas, roots, albedo, stream.rng(f"roots {number}"))
    material = Material(
        "skin", colour_map=albedo, height_map=(lines + pits) * -1e-3, roughness=roughness, specular=0.4
    )
    return Mesh("skin", body.vertices, face.triangles, material, class_map(), face.uv)
