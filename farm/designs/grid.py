"""A design's formula, and the arithmetic from an index to its cell."""

import math
import random
import re
from dataclasses import dataclass
from functools import lru_cache

AXES = "EVI"
PAPER_DESIGNS = (
    "E", "E,V,I", "ExV", "ExV,I", "VxI,E", "ExI", "ExI,V", "ExV,VxI", "ExV,ExI", "ExI,VxI", "ExV,ExI,VxI", "ExVxI",
)  # fmt: skip

type Cell = tuple[int, int, int]
type Terms = tuple[str, ...]
"""The letters of each term, as in `("EI", "V")`."""


def parse_design(text: str) -> Terms:
    """Every spelling and order of one design gives the same terms."""
    plain = re.sub(r"^\[(.*)\]$", r"\1", "".join(text.split())).upper().replace("×", "X")
    terms = set()
    for term in plain.split(","):
        letters = term.split("X")
        if not set(letters) <= set(AXES):
            raise ValueError(
                f"{text[:60]!r} is no design. Cross the axes E, V and I with x, and put commas between terms, "
                "as in ExI,V"
            )
        if len(set(letters)) < len(letters):
            raise ValueError(f"{'x'.join(letters[:8])} crosses an axis with itself")
        terms.add("".join(sorted(letters, key=AXES.index)))
    return tuple(sorted(terms, key=lambda term: (-len(term), *map(AXES.index, term))))


def design_name(terms: Terms) -> str:
    return ",".join("x".join(term) for term in terms)


@dataclass(frozen=True)
class Grid:
    """The terms are summed, as in the paper, so a cell that two of them share comes twice.

    Cells run in order of expression, since the images of one expression share their geometry.
    """

    terms: Terms
    points: Cell  # on each axis, of which point 0 is the origin

    def _shape(self, term: str) -> Cell:
        e, v, i = (points if axis in term else 1 for axis, points in zip(AXES, self.points, strict=True))
        return e, v, i

    def _part(self, *, crossed: bool) -> "Grid":
        return Grid(tuple(term for term in self.terms if (len(term) > 1) == crossed), self.points)

    @property
    def size(self) -> int:
        return sum(math.prod(self._shape(term)) for term in self.terms)

    @property
    def lone(self) -> int:
        """How many cells lie on the axes that are crossed with no other."""
        return self._part(crossed=False).size

    def cell(self, index: int) -> Cell:
        if not 0 <= index < self.size:
            raise IndexError(f"{design_name(self.terms)} has {self.size:,} images, so none at {index:,}")
        shapes = [self._shape(term) for term in self.terms]
        e, neutral = 0, sum(views * lights for _, views, lights in shapes)
        if index >= neutral:
            shapes = [self._shape(term) for term in self.terms if "E" in term]
            e, index = divmod(index - neutral, sum(views * lights for _, views, lights in shapes))
            e += 1
        for _, views, lights in shapes:
            if index < views * lights:
                break
            index -= views * lights
        return (e, *divmod(index, lights))

    def cells(self, count: int, seed: int) -> list[Cell]:
        """The lone axes whole, and the rest drawn from the planes. With no room for that, all are drawn."""
        return _downsampled(self, count, seed)

    def run(self, count: int) -> int:
        """About how many of `count` images in a row share an expression."""
        with_expression = sum(math.prod(self._shape(term)) for term in self.terms if "E" in term)
        if not with_expression:
            return count
        return max(round(with_expression * count / self.size / self.points[0]), 1)


@lru_cache(maxsize=4)
def _downsampled(grid: Grid, count: int, seed: int) -> list[Cell]:
    whole, pool = grid._part(crossed=False), grid._part(crossed=True)
    if count < whole.size:
        whole, pool = Grid((), grid.points), grid
    # Floyd's draw, on `random()` alone: Python promises to keep only that the same between releases.
    share, drawn = random.Random(seed).random, set[int]()
    for top in range(pool.size - (count - whole.size), pool.size):
        pick = int(share() * (top + 1))
        drawn.add(top if pick in drawn else pick)
    return sorted([*map(whole.cell, range(whole.size)), *map(pool.cell, drawn)])
