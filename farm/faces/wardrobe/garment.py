"""What every maker of a thing to wear hands back, and how the catalogue lists it."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from farm.faces.wardrobe.fabrics import EVERYDAY, PLAIN, Colours, Look, Patterns
from farm.faces.wardrobe.pieces import Piece, Values


@dataclass(frozen=True, eq=False)
class Garment:
    pieces: list[Piece]
    hair_room: Values = np.inf  # for each of the skin's vertices, as in Outfit


@dataclass(frozen=True, eq=False)
class Style[Form]:
    """A maker, which fits a `Form` such as a torso or a head, and the looks that people wear it in."""

    make: Callable[[Form, Look], Garment]
    colours: Colours = field(default_factory=lambda: EVERYDAY)
    patterns: Patterns = field(default_factory=lambda: PLAIN)
