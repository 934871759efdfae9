"""All of a subject's hair."""

from dataclasses import dataclass

from farm.faces.rig import Body
from farm.faces.scene import Attributes, Strands
from farm.faces.streams import Stream
from farm.faces.wardrobe.outfit import Outfit
from farm.geometry.arrays import Floats
from farm.spec.dataset import DatasetSpec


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
    spec: DatasetSpec, body: Body, outfit: Outfit, stream: Stream, *, skin_tone: float, mascara: bool
) -> Groom:
    return Groom((), (), {})
