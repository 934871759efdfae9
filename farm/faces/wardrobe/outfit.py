"""All that a subject wears."""

from dataclasses import dataclass

import numpy as np

from farm.faces.rig import Body
from farm.faces.scene import Attributes, Mesh
from farm.faces.streams import Stream
from farm.faces.template import template
from farm.geometry.arrays import Floats
from farm.spec.wardrobe import WardrobeSpec


@dataclass(frozen=True, eq=False)
class Outfit:
    """The arrays are over the skin's vertices."""

    meshes: tuple[Mesh, ...]
    attributes: Attributes
    hair_room: (
        Floats  # how far above the skin hair may stand here: inf where it is free, 0 where none may show
    )
    thickness: Floats  # how far above the skin the top lies here, for long hair to fall over
    has_top: bool  # without one, the subject is head and neck alone


def dress(spec: WardrobeSpec, body: Body, stream: Stream) -> Outfit:
    count = len(template().vertices)
    return Outfit((), {}, np.full(count, np.inf), np.zeros(count), True)
