"""Where hairs leave the skin."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np

from farm.faces.template import template
from farm.geometry.arrays import Bools, Floats, Ints
from farm.geometry.meshes import area_vectors

type Density = Callable[[Floats], Floats]
"""From (n, 3) places on the template to the share of follicles there that grow a hair."""

# Irrational steps spread any first n samples evenly, which random ones don't.
EVEN_STEPS = np.array([0.6180339887498949, 0.7548776662466927, 0.5698402909980532, 0.4142135623730951])
SURVEY = 3000


@cache
def template_places() -> Floats:
    return (template().vertices * 1000).astype(np.float32)


@cache
def _areas() -> Floats:
    areas: Floats = np.linalg.norm(area_vectors(template_places(), template().triangles), axis=1)
    return areas.astype(np.float64)


@dataclass(frozen=True, eq=False)
class Follicles:
    corners: Ints  # (S, 3) vertices
    weights: Floats  # (S, 3)
    places: Floats  # (S, 3), on the template
    area: float  # mm² of skin that they stand for

    def __len__(self) -> int:
        return len(self.corners)

    def __getitem__(self, chosen: slice | Bools) -> "Follicles":
        return Follicles(self.corners[chosen], self.weights[chosen], self.places[chosen], self.area)

    def read(self, by_vertex: Floats) -> Floats:
        values: Floats = np.einsum("sc,sc...->s...", self.weights, by_vertex.take(self.corners, axis=0))
        return values.astype(np.float32)


def plant(region: Bools, density: Density, count: int, rng: np.random.Generator) -> Follicles:
    """Follicles on the triangles that touch some vertices. The first n are the same whatever the count."""
    triangles = template().triangles
    chosen = np.flatnonzero(region[triangles].any(axis=1))
    totals = np.cumsum(_areas()[chosen])
    start = rng.random(4)

    def sow(tries: int) -> Follicles:
        along, first, second, luck = np.modf(start[:, None] + EVEN_STEPS[:, None] * np.arange(tries))[0]
        corners = triangles[chosen[np.searchsorted(totals, along * totals[-1])]]
        reach = np.sqrt(first)
        weights = np.stack([1 - reach, reach * second, reach * (1 - second)], axis=1, dtype=np.float32)
        places = np.einsum("sc,scj->sj", weights, template_places().take(corners, axis=0))
        return Follicles(corners, weights, places, 0)[luck < density(places)]

    share = max(len(sow(SURVEY)), 1) / SURVEY
    sown = sow(int(1.1 * count / share) + 500)[:count]
    return Follicles(sown.corners, sown.weights, sown.places, float(share * totals[-1]))
