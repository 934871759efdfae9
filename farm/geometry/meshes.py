"""Small operations on triangle meshes. Triangles wind anticlockwise seen from outside."""

import numpy as np

from farm.geometry.arrays import Floats, Ints, unit


def triangulate(quads: Ints) -> Ints:
    return quads[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)


def grid_triangles(rows: int, columns: int, *, closed: bool = False) -> Ints:
    """The triangles of a (rows, columns) grid of vertices; `closed` joins the last column to the first."""
    ids = np.arange(rows * columns).reshape(rows, columns)
    if closed:
        ids = np.concatenate([ids, ids[:, :1]], axis=1)
    quads = np.stack([ids[:-1, :-1], ids[:-1, 1:], ids[1:, 1:], ids[1:, :-1]], axis=-1)
    return triangulate(quads.reshape(-1, 4))


def area_vectors(vertices: Floats, triangles: Ints) -> Floats:
    """Each triangle's normal, as long as its area."""
    a, b, c = (vertices[triangles[:, corner]] for corner in range(3))
    return np.cross(b - a, c - a) / 2


def _vertex_areas(vertices: Floats, triangles: Ints) -> Floats:
    areas = np.repeat(area_vectors(vertices, triangles), 3, axis=0)
    sums = [np.bincount(triangles.ravel(), areas[:, axis], len(vertices)) for axis in range(3)]
    return np.stack(sums, axis=1).astype(np.float64)


def vertex_normals(vertices: Floats, triangles: Ints) -> Floats:
    return unit(_vertex_areas(vertices, triangles))


def folding(vertices: Floats, triangles: Ints, reach: float) -> Floats:
    """By vertex, how far the normals within `reach` cancel: 0 on a plane, and 1 in a thin sheet."""
    areas = _vertex_areas(vertices, triangles).T
    sizes = np.linalg.norm(areas, axis=0)
    # The cells of a few staggered grids stand for balls, which would take far longer to gather.
    shifts = np.arange(6)[:, None] * np.array([1, 3, 5]) / 6.5
    total = np.zeros(len(vertices))
    for shift in shifts:
        keys = np.floor(vertices / (2 * reach) + shift).astype(np.int64) @ [1, 2**20, 2**40]
        _, cells = np.unique(keys, return_inverse=True)
        left = np.linalg.norm([np.bincount(cells, part) for part in areas], axis=0)
        total += (1 - left / (np.bincount(cells, sizes) + 1e-20))[cells]
    return total / len(shifts)


def join(pieces: list[tuple[Floats, Ints]]) -> tuple[Floats, Ints]:
    """One mesh from several pairs of vertices and triangles."""
    starts = np.cumsum([0] + [len(vertices) for vertices, _ in pieces[:-1]])
    triangles = [piece[1] + start for piece, start in zip(pieces, starts, strict=True)]
    return np.concatenate([vertices for vertices, _ in pieces]), np.concatenate(triangles)
