"""All that a subject wears."""

from dataclasses import dataclass

import numpy as np

from farm.classes import FaceClass
from farm.faces.rig import Body
from farm.faces.scene import Attributes, Mesh
from farm.faces.streams import Stream
from farm.faces.template import template
from farm.faces.wardrobe.fabrics import Look
from farm.faces.wardrobe.pieces import sew
from farm.faces.wardrobe.tops import TOPS
from farm.faces.wardrobe.torso import drape
from farm.geometry.arrays import Floats
from farm.spec.wardrobe import WardrobeSpec


@dataclass(frozen=True, eq=False)
class Outfit:
    """The arrays are over the skin's vertices."""

    meshes: tuple[Mesh, ...]
    attributes: Attributes
    hair_room: Floats  # how far above the skin hair may stand: inf where it is free, 0 where none may show
    thickness: Floats  # how far above the skin the top lies here, for long hair to fall over
    has_top: bool  # without one, the subject is head and neck alone


def dress(spec: WardrobeSpec, body: Body, stream: Stream) -> Outfit:
    count = len(template().vertices)
    kind = stream.choice("top", spec.top or list(TOPS))
    if kind == "none":
        return Outfit((), {}, np.full(count, np.inf), np.zeros(count), False)
    style = TOPS[kind]
    look = Look(stream.choice("c", style.colours), stream.choice("p", style.patterns), stream)
    meshes = sew("top", style.make(drape(body, stream.rng("folds")), look).pieces, FaceClass.CLOTHING)
    return Outfit(tuple(meshes), {"top": kind}, np.full(count, np.inf), 0.008 * (template().vertices[:, 1] < -0.14), True)
