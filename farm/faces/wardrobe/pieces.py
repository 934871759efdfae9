"""Everything worn is sewn from grids of points. Lengths in this package are millimetres."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.interpolate import PchipInterpolator, make_interp_spline

from farm.classes import FaceClass
from farm.faces.scene import Material, Mesh
from farm.geometry.arrays import Floats, ramp, unit
from farm.geometry.meshes import grid_triangles, join
from farm.geometry.noise import noise

MM = 1e-3
TILE = 64.0  # the side of a fabric's maps
X, Y, Z = np.eye(3)
MIRROR = np.array([-1.0, 1, 1])

type Values = Floats | float


@dataclass(frozen=True, eq=False)
class Piece:
    points: Floats  # (rows, columns, 3)
    material: Material
    closed: bool = False  # the last column joins the first
    shade: Values = 1.0  # darkens seams and creases; broadcasts to (rows, columns)
    flat: Floats | None = None  # (rows, columns, 2): where each point lies on the cloth, if not as unrolled

    def mirrored(self) -> "Piece":
        return replace(self, points=self.points * MIRROR)


def vectors(x: Values, y: Values, z: Values) -> Floats:
    return np.stack(np.broadcast_arrays(x, y, z), axis=-1).astype(float)


def circle(count: int) -> Floats:
    """Angles all round, from the back; the front, 0, is among them if `count` is even."""
    return np.linspace(-np.pi, np.pi, count, endpoint=False)


def bell(values: Values, centre: Values, width: Values) -> Floats:
    result: Floats = np.exp(-np.square((values - centre) / width))
    return result


def curve(at: Values, knots: Sequence[float], values: Sequence[float]) -> Floats:
    """A smooth function through some values that never overshoots them."""
    result: Floats = PchipInterpolator(knots, values)(np.clip(at, knots[0], knots[-1]))
    return result


def loft(lines: Sequence[Floats] | Floats, count: int) -> Floats:
    """`count` evenly numbered lines, or points, along a spline through the given ones."""
    spline = make_interp_spline(np.linspace(0, 1, len(lines)), np.array(lines), k=min(2, len(lines) - 1))
    result: Floats = spline(np.linspace(0, 1, count))
    return result


def distances_along(points: Floats, axis: int = 0) -> Floats:
    steps = np.diff(points, axis=axis, prepend=points.take([0], axis=axis))
    result: Floats = np.linalg.norm(steps, axis=-1).cumsum(axis=axis)
    return result


def _tangents(points: Floats, axis: int, closed: bool) -> Floats:
    result: Floats = (
        np.roll(points, -1, axis) - np.roll(points, 1, axis) if closed else np.gradient(points, axis=axis)
    )
    return result


def grid_normals(points: Floats, *, closed: bool = False) -> Floats:
    """They face a viewer who sees the rows follow each other downwards and the columns to the right."""
    return unit(np.cross(_tangents(points, 0, False), _tangents(points, 1, closed)))


def tube(
    path: Floats,
    facing: Floats,
    width: Values,
    depth: Values,
    material: Material,
    *,
    loop: bool = False,
    sides: int = 8,
) -> Piece:
    """A bar with rounded corners along an (n, 3) path, whose depth lies towards `facing`."""
    across = unit(np.cross(_tangents(path, 0, loop), facing))
    out = unit(np.cross(across, _tangents(path, 0, loop)))
    angles = circle(sides) + np.pi / sides
    a, b = (np.sign(wave) * np.abs(wave) ** 0.6 / 2 for wave in (np.cos(angles), np.sin(angles)))
    rings = (
        path[:, None]
        + (across * np.reshape(width, (-1, 1)))[:, None] * a[:, None]
        + (out * np.reshape(depth, (-1, 1)))[:, None] * b[:, None]
    )
    if loop:
        return Piece(np.concatenate([rings, rings[:1]]), material, closed=True)
    first, last = (np.broadcast_to(path[end], (1, sides, 3)) for end in (0, -1))
    return Piece(np.concatenate([first, rings, last]), material, closed=True)


def lathe(
    centre: Floats,
    axis: Floats,
    profile: Sequence[tuple[float, float]] | Floats,
    material: Material,
    *,
    stretch: float = 1.0,
    sides: int = 12,
) -> Piece:
    """Turns (radius, height) pairs about an axis; `stretch` makes the result taller than it is wide."""
    across = unit(np.cross(axis, Y + 0.01 * Z))
    angles = circle(sides)[:, None]
    ring = across * np.cos(angles) + np.cross(axis, across) * np.sin(angles) * stretch
    return Piece(
        np.array([centre + ring * radius + axis * height for radius, height in profile]), material, True
    )


def pleats(waves: Floats) -> Floats:
    """Turns noise into round ridges, near 1, between narrow creases, near 0."""
    result: Floats = np.tanh(np.hypot(waves, 0.3) - 0.3)
    return result


def rumpled(piece: Piece, rng: np.random.Generator, depth: Values, wavelength: tuple[float, float]) -> Piece:
    """Gathers a closed piece into folds that run round it. `wavelength` is in rows and in radii."""
    rows, columns = piece.points.shape[:2]
    row, angle = np.meshgrid(
        np.arange(rows), np.linspace(0, 2 * np.pi, columns, endpoint=False), indexing="ij"
    )
    slant = rows * 0.12 * np.sin(angle + rng.uniform(0, 6))
    places = np.stack([row + slant, np.cos(angle), np.sin(angle)], axis=-1)
    ridges = pleats(noise(places, (wavelength[0], wavelength[1], wavelength[1]), rng))
    # Folds die away where the ring closes to a point.
    depth = depth * ramp(np.ptp(piece.points, axis=1).max(axis=1, keepdims=True), 2, 70)
    points = piece.points + grid_normals(piece.points, closed=True) * (ridges * depth)[..., None]
    return replace(piece, points=points, shade=piece.shade * (0.66 + 0.34 * ramp(ridges, -0.1, 0.6)))


def _unrolled(points: Floats) -> Floats:
    around = distances_along(points, 1)
    widest = around[around[:, -1].argmax()]
    return np.stack(np.broadcast_arrays(widest, -distances_along(points, 0)), axis=-1)


def _corner_uv(piece: Piece) -> Floats:
    def joined(grid: Floats) -> Floats:
        return np.concatenate([grid, grid[:, :1]], axis=1) if piece.closed else grid

    flat = _unrolled(joined(piece.points)) if piece.flat is None else joined(piece.flat)
    return flat.reshape(-1, 2)[grid_triangles(*flat.shape[:2])] / TILE


def sew(name: str, pieces: Iterable[Piece], face_class: FaceClass) -> list[Mesh]:
    """One mesh, in metres, for each material."""
    groups: dict[Material, list[Piece]] = {}
    for piece in pieces:
        groups.setdefault(piece.material, []).append(piece)
    meshes: list[Mesh] = []
    for material, group in groups.items():
        vertices, triangles = join(
            [
                (piece.points.reshape(-1, 3), grid_triangles(*piece.points.shape[:2], closed=piece.closed))
                for piece in group
            ]
        )
        shades = np.concatenate([np.broadcast_to(p.shade, p.points.shape[:2]).ravel() for p in group])
        meshes.append(
            Mesh(
                f"{name}_{len(meshes)}",
                vertices * MM,
                triangles,
                material,
                face_class,
                uv=None if material.colour_map is None else np.concatenate([_corner_uv(p) for p in group]),
                colours=None if (shades == 1).all() else np.repeat(shades[:, None], 3, axis=1),
            )
        )
    return meshes
