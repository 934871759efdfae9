"""All of a subject's hair."""

from dataclasses import dataclass

import numpy as np

from farm.assets.library import Picks
from farm.assets.scenes.grooms import grow_groom
from farm.classes import FaceClass
from farm.faces.hair.beard import Beard, beard_colouring, usual_beards
from farm.faces.hair.brows import Brows, brow_colouring, usual_fullness
from farm.faces.hair.colour import draw_colouring, pigment
from farm.faces.hair.follicles import template_places
from farm.faces.hair.headspace import HeadSpace
from farm.faces.hair.lashes import grow_lashes
from farm.faces.hair.scalp import Scalp, strand_count
from farm.faces.hair.styles import draw_style, usual_styles
from farm.faces.rig import Body
from farm.faces.scene import Attributes, Strands
from farm.faces.streams import Stream
from farm.faces.wardrobe.outfit import Outfit
from farm.geometry.arrays import Floats
from farm.spec.dataset import DatasetSpec

FRAME = 340  # mm that a portrait's shorter side spans


@dataclass(frozen=True, eq=False)
class Roots:
    """How hair colours the skin that it grows from."""

    density: Floats  # (N,), from 0 to 1
    colour: Floats  # (3,)
    shaved: bool = False  # stubs and a shadow under the skin, not a tint


@dataclass(frozen=True, eq=False)
class Groom:
    strands: tuple[Strands, ...]
    roots: tuple[Roots, ...]
    attributes: Attributes


def grow_hair(
    spec: DatasetSpec,
    body: Body,
    outfit: Outfit,
    stream: Stream,
    *,
    skin_tone: float,
    mascara: bool,
    picks: Picks | None = None,
) -> Groom:
    identity, space = body.figure.identity, HeadSpace(body, outfit)
    side = min(spec.width, spec.height)
    colouring = draw_colouring(spec.hair, identity, skin_tone, stream / "colour")
    strands: list[Strands] = []
    roots: list[Roots] = []

    family = stream.choice("style", spec.hair.style or usual_styles(identity))
    if brought_hair := picks and picks.draw("hair", stream):
        grown = grow_groom(brought_hair["points"], FaceClass.HAIR, space, colouring, stream / "scalp", side)
        strands += grown.strands
        roots.append(Roots(grown.tint, 0.7 * colouring.at_roots))
    elif family != "none":
        style = draw_style(family, stream / "cut")
        if space.wrapped and style.hangs:
            style = draw_style("cropped", stream / "cut")  # its length is wound up out of sight
        scalp = Scalp(style, identity, space, stream / "scalp")
        strands += scalp.grow(spec.hair.strands or strand_count(style, side), colouring)
        roots.append(Roots(scalp.tint(), 0.7 * colouring.at_roots))

    beard_style = stream.choice("beard", spec.beard.style or usual_beards(identity))
    if brought_beard := picks and picks.draw("beard", stream):
        colour = beard_colouring(colouring)
        grown = grow_groom(brought_beard["points"], FaceClass.BEARD, space, colour, stream / "beard", side)
        strands += grown.strands
        roots.append(Roots(0.6 * grown.tint, 0.7 * colour.at_roots))
    elif beard_style != "none":
        beard, colour = Beard(beard_style, identity, stream / "beard"), beard_colouring(colouring)
        strands += beard.grow(space, colour, FRAME / side)
        roots += [
            Roots(beard.shadow(), colour.at_roots, shaved=True),
            Roots(beard.tint(), 0.7 * colour.at_roots),
        ]

    has_brows = stream.chance("brows", spec.brows.chance)
    if has_brows:
        draws, colour = stream / "brows", brow_colouring(colouring)
        asked = spec.brows.fullness
        fullness = usual_fullness(identity, draws) if asked is None else draws.number("fullness", asked)
        brows = Brows(fullness, identity, draws)
        pixel = 0 if spec.camera.kind == "eye" else FRAME / side
        strands += [brows.grow(sign, space, colour, pixel) for sign in (-1, 1)]
        roots.append(Roots(0.12 * brows.density(template_places()), colour.at_roots))

    has_lashes = stream.chance("lashes", spec.lashes.chance)
    if has_lashes:
        draws, usual = stream / "lashes", [0.25, 0.75] if identity.sex == "female" else [0.15, 0.55]
        length = draws.number("length", usual if spec.lashes.length is None else spec.lashes.length)
        dark = pigment(float(np.interp(colouring.melanin, [0, 0.7], [0.6, 1])), colouring.redness)
        strands.append(grow_lashes(body, length, dark, draws, mascara=mascara))

    attributes = {
        "hair": "asset" if brought_hair else family,
        **colouring.attributes,
        "beard": "asset" if brought_beard else beard_style,
        "brows": has_brows,
        "lashes": has_lashes,
    }
    return Groom(tuple(strands), tuple(roots), attributes)
