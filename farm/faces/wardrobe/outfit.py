"""All that a subject wears."""

from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from farm.classes import FaceClass
from farm.faces.identity import Identity
from farm.faces.rig import Body
from farm.faces.scene import Attributes, Mesh
from farm.faces.streams import Stream
from farm.faces.template import template
from farm.faces.wardrobe.eyewear import eyewear_style, usual_lenses
from farm.faces.wardrobe.fabrics import Look
from farm.faces.wardrobe.facewear import FACEWEAR
from farm.faces.wardrobe.garment import Garment, Style
from farm.faces.wardrobe.head import Head
from farm.faces.wardrobe.headwear import HEADWEAR
from farm.faces.wardrobe.pieces import sew
from farm.faces.wardrobe.tops import TOPS
from farm.faces.wardrobe.torso import drape, thickness_on_skin
from farm.geometry.arrays import Floats
from farm.spec.distributions import Choice
from farm.spec.wardrobe import Colour, Eyewear, Facewear, Headwear, Pattern, Top, WardrobeSpec

HEADWEAR_RATE = 0.18
# How often each kind is worn by women, by men and by children.
USUAL_TOPS: dict[Top, tuple[float, float, float]] = {
    "t_shirt": (14, 20, 36),
    "v_neck": (10, 5, 4),
    "scoop_neck": (14, 0.5, 3),
    "henley": (2, 4, 3),
    "polo": (3, 9, 9),
    "shirt": (11, 13, 5),
    "shirt_and_tie": (0.5, 4, 1),
    "blazer": (9, 7, 0.5),
    "suit": (0.5, 8, 0.5),
    "hoodie": (7, 9, 15),
    "turtleneck": (6, 2, 2),
    "sweater": (10, 6, 8),
    "sweater_and_shirt": (2, 3, 2),
    "zip_jacket": (4, 6, 6),
    "puffer_jacket": (3, 2.5, 4),
    "scarf": (5, 2, 2),
}
USUAL_HEADWEAR: dict[Headwear, tuple[float, float, float]] = {
    "baseball_cap": (14, 28, 30),
    "beanie": (18, 18, 25),
    "bucket_hat": (6, 5, 12),
    "brimmed_hat": (10, 9, 3),
    "beret": (7, 2, 1),
    "flat_cap": (1, 8, 1),
    "hard_hat": (3, 6, 0),
    "cycle_helmet": (5, 6, 12),
    "hijab": (22, 0, 0),
    "turban": (2, 5, 0),
    "bandana": (5, 4, 4),
    "headphones": (7, 9, 10),
}
BULKY_NECKS = ("hoodie", "scarf", "puffer_jacket")  # a head scarf is tucked into these, and falls over others


@dataclass(frozen=True, eq=False)
class Outfit:
    """The arrays are over the skin's vertices, in metres."""

    meshes: tuple[Mesh, ...]
    attributes: Attributes
    hair_room: Floats  # how far above the skin hair may stand: inf where it is free, 0 where none may show
    thickness: Floats  # how far above the skin the top lies here, for long hair to fall over
    has_top: bool  # without one, the subject is head and neck alone


def _usual[T](table: dict[T, tuple[float, float, float]], identity: Identity, total: float) -> dict[T, float]:
    column = 2 if identity.age < 15 else int(identity.sex == "male")
    scale = total / sum(row[column] for row in table.values())
    return {kind: row[column] * scale for kind, row in table.items()}


def _look[Form](
    style: Style[Form], colour: Choice[Colour] | None, pattern: Choice[Pattern] | None, stream: Stream
) -> Look:
    return Look(
        stream.choice("colour", colour or style.colours),
        stream.choice("pattern", pattern or style.patterns),
        stream,
    )


def choose(spec: WardrobeSpec, identity: Identity, stream: Stream) -> tuple[Top, Headwear, Facewear, Eyewear]:
    usual_headwear = _usual(USUAL_HEADWEAR, identity, HEADWEAR_RATE)
    usual_headwear["none"] = 1 - HEADWEAR_RATE
    return (
        stream.choice("top", spec.top or _usual(USUAL_TOPS, identity, 1)),
        stream.choice("headwear", spec.headwear or usual_headwear),
        stream.choice("facewear", spec.facewear),
        stream.choice("eyewear", spec.eyewear),
    )


def dress(spec: WardrobeSpec, body: Body, stream: Stream) -> Outfit:
    count = len(template().vertices)
    top, headwear, facewear, eyewear = choose(spec, body.figure.identity, stream)
    attributes: dict[str, str] = {"top": top, "headwear": headwear, "facewear": facewear, "eyewear": eyewear}
    attributes |= dict.fromkeys(("top_colour", "top_pattern", "lenses"), "none")

    meshes: list[Mesh] = []
    head = Head(body)
    thickness: Floats = np.zeros(count)
    if top != "none":
        look = _look(TOPS[top], spec.top_colour, spec.top_pattern, stream / "top")
        torso = drape(body, stream.rng("folds"))
        pieces = TOPS[top].make(torso, look).pieces
        meshes += sew("top", pieces, FaceClass.CLOTHING)
        attributes |= {"top_colour": look.colour, "top_pattern": look.pattern}
        outside = torso.outside(pieces)
        thickness = thickness_on_skin(outside, body)
        head = Head(body, None if top in BULKY_NECKS else outside)

    on_head: dict[FaceClass, Garment] = {}
    if headwear != "none":
        look = _look(HEADWEAR[headwear], spec.headwear_colour, spec.headwear_pattern, stream / "headwear")
        on_head[FaceClass.HEADWEAR] = HEADWEAR[headwear].make(head, look)
    if facewear != "none":
        look = _look(FACEWEAR[facewear], spec.facewear_colour, spec.facewear_pattern, stream / "facewear")
        on_head[FaceClass.FACEWEAR] = FACEWEAR[facewear].make(head, look)
        head = replace(head, worn=tuple(on_head[FaceClass.FACEWEAR].pieces))
    if eyewear != "none":
        attributes["lenses"] = lenses = stream.choice("lenses", spec.lenses or usual_lenses(eyewear))
        style = eyewear_style(eyewear, lenses)
        on_head[FaceClass.GLASSES] = style.make(
            head, _look(style, spec.eyewear_colour, None, stream / "eyewear")
        )
    for face_class, garment in on_head.items():
        sewn = sew(face_class.name.lower(), garment.pieces, face_class)
        meshes += [replace(mesh, vertices=body.with_head(mesh.vertices)) for mesh in sewn]

    hair_room = reduce(
        np.minimum, (garment.hair_room for garment in on_head.values()), np.full(count, np.inf)
    )
    return Outfit(tuple(meshes), attributes, hair_room, thickness, top != "none")
