"""Things to hold. Each stands along y with the place where it is gripped at the origin."""

import colorsys
from dataclasses import dataclass

import numpy as np

from farm.classes import FaceClass
from farm.faces.scene import Material, Mesh
from farm.geometry.arrays import Floats
from farm.geometry.colour import to_linear
from farm.geometry.meshes import grid_triangles

AROUND = np.linspace(0, 2 * np.pi, 40, endpoint=False)
BLACK = np.full(3, 0.015)


@dataclass(frozen=True, eq=False)
class Prop:
    parts: tuple[Mesh, ...]
    radius: float  # where it is gripped
    top: float


def _colour(rng: np.random.Generator) -> Floats:
    hue, saturation, value = rng.random(), rng.uniform(0.3, 0.8), rng.uniform(0.3, 0.75)
    bright = to_linear(np.array(colorsys.hsv_to_rgb(hue, saturation, value)))
    return (bright, bright, BLACK, np.full(3, 0.7))[rng.integers(4)]


def _loft(name: str, rings: Floats, material: Material) -> Mesh:
    triangles = grid_triangles(*rings.shape[:2], closed=True)
    return Mesh(name, rings.reshape(-1, 3), triangles, material, FaceClass.IGNORE)


def _bevelled(outline: list[tuple[float, float]]) -> Floats:
    """An outline in millimetres as one in metres, with points beside each corner to keep its sides flat."""
    corners = np.array(outline) / 1000
    steps = np.array([0, 0.08, 0.5, 0.92])[:, None]
    return np.vstack(
        [(corners[:-1, None] + steps * np.diff(corners, axis=0)[:, None]).reshape(-1, 2), corners[-1]]
    )


def _turned(name: str, outline: list[tuple[float, float]], material: Material) -> Mesh:
    """A solid of revolution from (radius, y) pairs, bottom first."""
    radius, y = _bevelled(outline).T[..., None]
    return _loft(
        name, np.stack(np.broadcast_arrays(radius * np.sin(AROUND), y, radius * np.cos(AROUND)), -1), material
    )


def cup(rng: np.random.Generator) -> Prop:
    glaze = Material(colour=_colour(rng), roughness=rng.uniform(0.15, 0.6))
    parts = [_turned("cup", [(0, -45), (28, -45), (38, 58), (36.5, 60), (35, 58), (33, 35), (0, 35)], glaze)]
    band = Material(colour=_colour(rng), roughness=0.7)
    parts.append(_turned("cup_band", [(30, -18), (31.3, -18), (36.2, 32), (35, 32)], band))
    if rng.random() < 0.6:
        plastic = Material(colour=np.full(3, rng.choice([0.02, 0.7])), roughness=0.35)
        parts.append(_turned("cup_lid", [(37, 54), (40, 54), (40, 61), (35, 62), (33, 70), (0, 68)], plastic))
    return Prop(tuple(parts), 0.033, 0.065)


def microphone(rng: np.random.Generator) -> Prop:
    has_foam, radius = rng.random() < 0.45, rng.uniform(23, 28)
    ball = [
        (radius * np.sin(turn), 100 - 1.1 * radius * np.cos(turn)) for turn in np.linspace(0.4, np.pi, 14)
    ]
    grille = Material(colour=np.full(3, rng.uniform(0.05, 0.4)), roughness=0.55, metallic=0.9)
    foam = Material(colour=_colour(rng) * 0.6, roughness=1, specular=0.1)
    body = Material(colour=BLACK, roughness=0.4)
    parts = (
        _turned("microphone", [(0, -85), (11, -85), (16, 62), (18, 64), (19, 80)], body),
        _turned("microphone_head", ball, foam if has_foam else grille),
        _turned("microphone_ring", [(20, 97), (radius + 0.8, 97), (radius + 0.8, 102), (20, 102)], body),
    )
    return Prop(parts[: 2 if has_foam else 3], 0.0135, 0.11)


def _slab(
    name: str,
    centre: tuple[float, float, float],
    size: tuple[float, float, float],
    corner: float,
    material: Material,
) -> Mesh:
    """A plate with round corners that faces z. Lengths are millimetres."""
    turns = AROUND + AROUND[1] / 2
    spokes = np.stack([np.cos(turns), np.sin(turns)], axis=1)
    rim = np.sign(spokes) * (np.array(size[:2]) / 2 - corner) + corner * spokes
    share, z = 1000 * _bevelled([(0, -0.5), (0.97, -0.5), (1, -0.25), (1, 0.25), (0.97, 0.5), (0, 0.5)]).T
    rings = np.dstack([share[:, None, None] * rim, np.outer(z, np.full(len(rim), size[2]))])
    return _loft(name, (rings + centre) / 1000, material)


def phone(rng: np.random.Generator) -> Prop:
    """Its screen faces z."""
    glass = Material(colour=BLACK / 3, roughness=0.08)
    case = Material(colour=_colour(rng), roughness=rng.uniform(0.25, 0.6))
    parts = (
        _slab("phone", (0, 22, 0), (70, 144, 8), 10, case),
        _slab("phone_screen", (0, 22, 4), (66, 140, 0.8), 8, glass),
        *(
            _slab(f"phone_lens_{n}", (21, 80 - 16 * n, -4.5), (13, 13, 3), 6.5, glass)
            for n in range(rng.integers(1, 4))
        ),
    )
    return Prop(parts, 0.004, 0.094)
