"""Teeth, gums and tongue. They are modelled in the template's mouth, in millimetres, and move with each jaw."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from farm.classes import FaceClass
from farm.faces.rig import Body, Figure
from farm.faces.scene import Material, Mesh
from farm.faces.streams import Stream
from farm.faces.template import template
from farm.geometry.arrays import Floats, Ints, mix, ramp, unit
from farm.geometry.meshes import grid_triangles, join, triangulate
from farm.geometry.subdivision import catmull_clark

GUM = np.array([0.52, 0.17, 0.19])
TONGUE = np.array([0.47, 0.14, 0.16])
UP = np.array([0.0, 1.0, 0.0])


@dataclass(frozen=True)
class Arch:
    widths: tuple[float, ...]  # of each tooth, from the middle back
    heights: tuple[float, ...]
    half_width: float
    front_z: float
    bite_y: float
    rootward: int  # the direction in y from the bite to the gum

    def at(self, along: Floats) -> tuple[Floats, Floats, Floats]:
        """The points of the biting edge at some signed lengths from the middle, their tangents and outward normals."""
        angles = np.linspace(-1.7, 1.7, 201)
        curve = np.stack([self.half_width * np.sin(angles), 0 * angles, 40 * (np.cos(angles) - 1)], axis=-1)
        lengths = np.concatenate([[0], np.cumsum(np.linalg.norm(np.diff(curve, axis=0), axis=1))])
        angle = np.interp(along, lengths - lengths[100], angles)
        rise = 2.2 * (1 - np.cos(angle))  # the bite curves up towards the back, along a smile
        points = np.stack(
            [self.half_width * np.sin(angle), self.bite_y + rise, self.front_z + 40 * (np.cos(angle) - 1)], -1
        )
        tangents = unit(np.stack([self.half_width * np.cos(angle), 0 * angle, -40 * np.sin(angle)], axis=-1))
        return points, tangents, np.cross(tangents, UP)


UPPER = Arch((8.6, 6.6, 7.4, 6.8, 6.6, 9.8, 9.0), (10.2, 8.8, 9.8, 8.2, 7.4, 6.8, 6.4), 27.0, 23.6, -70.2, 1)
LOWER = Arch(
    (5.3, 5.8, 6.7, 6.9, 7.0, 10.6, 10.0), (8.6, 8.8, 9.8, 8.0, 7.6, 7.0, 6.6), 24.2, 20.4, -68.6, -1
)
THICKNESSES = (5.5, 5.2, 6.6, 8.2, 8.4, 10.0, 10.0)
EDGE_THICKNESSES = (0.3, 0.32, 0.4, 0.75, 0.8, 0.9, 0.9)  # as a share of the tooth's
POINTS = (0.25, 0.55, 1.7, 1.3, 1.0, 0.3, 0.3)  # how far the biting edge falls away at the sides

# A crown's profile from its edge to its root: height, and the shares of its width and of the way to full thickness.
CROWN = np.array(
    [
        (0, 0.01, -1),
        (0, 0.8, -0.15),
        (0.07, 0.97, 0.1),
        (0.3, 1.03, 0.55),
        (0.6, 0.98, 0.9),
        (0.9, 0.84, 1),
        (1.25, 0.6, 0.8),
    ]
)
AROUND = 14
# How near each of a crown's vertices is to the next tooth, where little light reaches.
BETWEEN_TEETH = np.tile(np.sin(np.linspace(0, 2 * np.pi, AROUND, endpoint=False)) ** 2, len(CROWN))[:, None]


def _tooth(arch: Arch, number: int, along: float, crookedness: float, rng: np.random.Generator) -> Floats:
    point, tangent, outward = (values[0] for values in arch.at(np.array([along])))
    twist, lean, shift, wear = rng.normal(size=4) * crookedness * (0.12, 0.04, 0.35, 0.25)
    tangent, outward = unit(tangent + twist * outward), unit(outward - twist * tangent)
    around = np.linspace(0, 2 * np.pi, AROUND, endpoint=False) * arch.rootward
    side, front = (np.sign(wave) * np.abs(wave) ** 0.6 for wave in (np.sin(around), np.cos(around)))
    height, width, fullness = CROWN.T[..., None]
    edge = EDGE_THICKNESSES[number]
    thickness = THICKNESSES[number] * np.where(
        fullness < 0, edge * (1.01 + fullness), edge + (1 - edge) * fullness
    )
    sideways = side * width
    up = height * arch.heights[number] + (POINTS[number] * sideways**2 + wear + 0.6 * (number == 1)) * (
        1 - height
    )
    out = (front - 0.45) * thickness / 2 + shift - 0.06 * up
    across = sideways * arch.widths[number] / 2 + lean * up
    crown: Floats = (
        point + across[..., None] * tangent + out[..., None] * outward + arch.rootward * up[..., None] * UP
    )
    return crown.reshape(-1, 3)


def _gum(arch: Arch) -> tuple[Floats, Ints]:
    """A sleeve over the roots, whose edge arches over each tooth and dips between them."""
    edges = np.concatenate([[0], np.cumsum(arch.widths)])
    along = np.linspace(-edges[-1], edges[-1], 141)
    place = np.interp(np.abs(along), edges, np.arange(len(edges)))
    points, _, outward = arch.at(along)
    height, thickness = (
        np.interp(place, np.arange(7) + 0.5, values) for values in (arch.heights, THICKNESSES)
    )
    margin = height * (0.58 + 0.4 * np.abs(np.sin(np.pi * place)) ** 0.7)
    front, back = 0.275 * thickness, -0.725 * thickness
    profile = [
        (front - 6, 17), (front - 0.5, height + 3.5), (front - 0.35, margin + 0.9), (front - 1.5, margin - 0.3),
        (back + 0.5, margin - 1), (back - 2, height + 2), (back - 7, 17),
    ]  # fmt: skip
    rows = [
        points
        + outward * out[:, None]
        + arch.rootward * UP * np.broadcast_to(np.asarray(up), out.shape)[:, None]
        for out, up in profile
    ]
    return np.concatenate(rows), grid_triangles(len(rows), len(along))[:, :: -arch.rootward]


def _shade(points: Floats) -> Floats:
    """Less light reaches the back of a mouth than few bounces can show."""
    return (0.3 + 0.7 * ramp(points[:, 2], -16, 12))[:, None]


@cache
def _tongue_topology() -> tuple[Any, Ints]:
    face = template()
    refine, quads = catmull_clark(face.tongue_quads, len(face.split(face.rest).tongue))
    return refine, triangulate(quads)


def _gap_behind_lips(figure: Figure) -> float:
    """How much farther the teeth lie behind this person's lips than behind the template's."""
    face = template()
    lips = face.landmarks[61:64]

    def gap(vertices: Floats, controls: Floats) -> float:
        return float(vertices[lips, 2].mean() - face.split(controls).upper_teeth[:, 2].max())

    return gap(figure.vertices, figure.controls) - gap(face.vertices, face.rest)


def build_mouth(body: Body, stream: Stream) -> tuple[Mesh, ...]:
    rng = stream.rng("teeth")
    stain = min(rng.beta(2, 4) + body.figure.identity.age / 300, 1)
    # Cooler than real enamel, which light passes through; here much of it comes red from the lips.
    enamel = mix(np.array([0.78, 0.77, 0.68]), np.array([0.68, 0.59, 0.41]), stain)
    enamel = enamel * rng.uniform(0.68, 1)
    crookedness = 1.6 * rng.beta(1.3, 2.5)
    gaps = rng.uniform(0.3, 0.75)
    rest = template().split(template().rest * 1000)
    advance = _gap_behind_lips(body.figure) - rng.uniform(0.0008, 0.0022)
    wet = Material(roughness=0.22)
    meshes = []
    for arch, anchors, moved in (
        (UPPER, rest.upper_teeth, body.controls.upper_teeth),
        (LOWER, rest.lower_teeth, body.controls.lower_teeth),
    ):
        middles = np.cumsum(arch.widths) - np.array(arch.widths) / 2
        crowns = [
            _tooth(arch, n, sign * along, crookedness, rng)
            for n, along in enumerate(middles)
            for sign in (-1, 1)
        ]
        towards_root = np.repeat(ramp(CROWN[:, 0], 0.3, 1.1), AROUND)[:, None]
        crown_colour = enamel * (1 - towards_root * (0.03, 0.06, 0.14)) * (1 - gaps * BETWEEN_TEETH)
        colours = [crown_colour * rng.uniform(0.9, 1) for _ in crowns]
        gum = _gum(arch)
        points, triangles = join(
            [*((crown, grid_triangles(len(CROWN), AROUND, closed=True)) for crown in crowns), gum]
        )
        albedo = np.concatenate([*colours, np.broadcast_to(GUM, gum[0].shape)]) * _shade(points)
        placing = np.linalg.lstsq(np.pad(anchors, ((0, 0), (0, 1)), constant_values=1).astype(float), moved)[
            0
        ]
        vertices = body.with_head(points @ placing[:3] + placing[3] + (0, 0, advance))
        meshes.append(
            Mesh(f"teeth_{arch.rootward}", vertices, triangles, wet, FaceClass.MOUTH_INTERIOR, colours=albedo)
        )
    refine, triangles = _tongue_topology()
    tongue = body.with_head(refine @ body.controls.tongue + (0, 0, advance))
    albedo = TONGUE * _shade(refine @ rest.tongue + (0, 0, 8 + 20 * body.expression["tongueOut"]))
    meshes.append(
        Mesh("tongue", tongue, triangles, Material(roughness=0.35), FaceClass.MOUTH_INTERIOR, colours=albedo)
    )
    return tuple(meshes)
