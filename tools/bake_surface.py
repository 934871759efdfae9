"""What is fixed on the fine mesh: its UV layout, its regions and its landmarks, which are model-labelled."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components, dijkstra

from farm.geometry.arrays import Bools, Floats, Ints
from farm.geometry.meshes import triangulate, vertex_normals

MM = 1e-3
DENSE_LANDMARKS = 720
FARTHEST_RING = 16

# The subject's left half, in millimetres: (z, y) seen from the side, or (x, y) seen from the front.
JAW_FROM_SIDE = [(-52, -5), (-52, -25), (-50, -45), (-45, -64), (-35, -81), (-21, -94), (-5, -103)]
CHIN = [(16, -109.5, 9), (0, -111, 14)]
BROW = [(12, 12.5), (22, 16), (32.5, 18), (43.5, 17.5), (53, 12.5)]
NOSE_RIDGE = [(0, 1), (0, -11.5), (0, -24), (0, -36)]
NOSE_BASE = [(0, -48, 33), (6.5, -47, 30), (13.5, -44.5, 26)]


def _graph(quads: Ints) -> Any:
    size = quads.max() + 1
    return sparse.csr_array(
        (np.ones(quads.size), (quads.ravel(), np.roll(quads, 1, axis=1).ravel())), (size, size)
    )


class Islands:
    """The pieces of MakeHuman's UV layout, each as a mask over the quads."""

    def __init__(self, vertices: Floats, quads: Ints, uv_quads: Ints) -> None:
        ids = connected_components(_graph(uv_quads), directed=False)[1][uv_quads[:, 0]]
        centres = {n: vertices[quads[ids == n]].mean(axis=(0, 1)) / MM for n in np.unique(ids)}

        def around(*point: float) -> Bools:
            mask: Bools = ids == min(centres, key=lambda n: np.linalg.norm(centres[n] - point))
            return mask

        self.head, self.torso, self.mouth = around(0, -21, -21), around(0, -300, -80), around(0, -61, -10)
        self.sockets = around(-31, 0, -3), around(31, 0, -3)


def rings(quads: Ints, cavity: Bools) -> Floats:
    """How many of the coarse mesh's edge loops lie between each vertex and a cavity's edge; negative inside."""
    edge = np.intersect1d(quads[cavity], quads[~cavity])
    steps: Floats = dijkstra(_graph(quads), directed=False, indices=edge, unweighted=True, min_only=True)
    steps[np.unique(quads[cavity])] *= -1
    return np.minimum(steps / 2, FARTHEST_RING)


def layout(uv: Floats, islands: Islands) -> Floats:
    """New (quads, 4, 2) UVs: the head upright with the face enlarged, above a strip for everything else."""
    result = np.zeros_like(uv)

    def place(island: Bools, points: Floats, low: tuple[float, float], high: tuple[float, float]) -> None:
        least, most = points.min(axis=(0, 1)), points.max(axis=(0, 1))
        result[island] = low + (points - least) / (most - least) * np.subtract(high, low)

    across, down = uv[islands.head][..., 1] - 0.483165, uv[islands.head][..., 0] - 0.86
    enlarged = np.stack([np.arcsinh(across / 0.07), -np.arcsinh(down / 0.1)], axis=-1)
    place(islands.head, enlarged, (0.005, 0.25), (0.995, 0.995))
    place(islands.torso, uv[islands.torso], (0.005, 0.005), (0.8, 0.24))
    place(islands.mouth, uv[islands.mouth], (0.82, 0.11), (0.99, 0.23))
    place(islands.sockets[0], uv[islands.sockets[0]], (0.82, 0.01), (0.9, 0.09))
    place(islands.sockets[1], uv[islands.sockets[1]], (0.91, 0.01), (0.99, 0.09))
    return result


def loop(quads: Ints, on_loop: Bools, points: Floats, lower: Floats) -> Ints:
    """An edge loop in order: from its corner with the least x along the top, then back along the bottom."""
    ids = np.flatnonzero(on_loop)
    graph = _graph(quads)
    order = sparse.csgraph.depth_first_order(
        (graph + graph.T)[ids][:, ids], points[ids, 0].argmin(), return_predecessors=False
    )
    ordered: Ints = ids[order]
    half = len(ordered) // 2
    return (
        ordered if lower[ordered[:half]].mean() < lower[ordered[half:]].mean() else np.roll(ordered[::-1], 1)
    )


def _along(points: Floats, ring: Ints, top: list[float], bottom: list[float]) -> list[int]:
    """A loop's first corner, points along its top, its other corner and points back along its bottom."""
    turn = int(points[ring, 0].argmax())
    share = (points[ring, 0] - points[ring[0], 0]) / np.ptp(points[ring, 0])
    upper = [ring[np.abs(share[:turn] - at).argmin()] for at in top]
    under = [ring[turn + np.abs(share[turn:] - at).argmin()] for at in bottom]
    return [ring[0], *upper, ring[turn], *under]


def landmarks(points: Floats, outside: Bools, eyes: list[Ints], outer_lips: Ints, inner_lips: Ints) -> Ints:
    """The vertices of the 68 iBUG points."""
    ids, mm = np.flatnonzero(outside), points[outside] / MM

    def nearest(point: Any, axes: Any = (0, 1, 2), among: Any = True) -> int:
        return int(ids[np.where(among, np.linalg.norm(mm[:, axes] - point, axis=1), np.inf).argmin()])

    def mirrored(left: list[int]) -> list[int]:
        return [nearest(points[n] / MM * (-1, 1, 1)) for n in left]

    jaw = [nearest(point, (2, 1), mm[:, 0] > 10) for point in JAW_FROM_SIDE] + [nearest(CHIN[0])]
    brow = [nearest(point, (0, 1), mm[:, 2] > -10) for point in BROW]
    ridge = [nearest(point, (0, 1), (mm[:, 2] > 22) & (np.abs(mm[:, 0]) < 0.01)) for point in NOSE_RIDGE]
    base = [nearest(point) for point in NOSE_BASE]
    return np.array(
        [
            *mirrored(jaw), nearest(CHIN[1]), *jaw[::-1],
            *mirrored(brow)[::-1], *brow,
            *ridge, *mirrored(base[1:])[::-1], *base,
            *(n for eye in eyes for n in _along(points, eye, [0.32, 0.68], [0.68, 0.32])),
            *_along(points, outer_lips, [0.19, 0.385, 0.5, 0.615, 0.81], [0.82, 0.64, 0.5, 0.36, 0.18]),
            *_along(points, inner_lips, [0.36, 0.5, 0.64], [0.64, 0.5, 0.36]),
        ]
    )  # fmt: skip


def dense_landmarks(points: Floats, quads: Ints, outside: Bools, sparse_ids: Ints) -> Ints:
    """The 68 points, then mirrored pairs spread over the head, closest together around the features."""
    normals = vertex_normals(points, triangulate(quads))
    facing_out = np.einsum("ij,ij->i", normals, points - (0, -0.02, -0.06)) > 0
    ids = np.flatnonzero(outside & facing_out & (points[:, 1] > -0.12) & (points[:, 0] > -1e-6))
    to_feature = np.linalg.norm(points[ids, None] - points[sparse_ids[17:]], axis=-1).min(axis=1)
    spacing = 0.02 + np.minimum(to_feature, 0.08)
    chosen = list(sparse_ids)
    gaps = np.linalg.norm(points[ids, None] - points[sparse_ids], axis=-1).min(axis=1)
    on_middle = points[ids, 0] < 1e-6
    gaps = np.where(on_middle, gaps, np.minimum(gaps, 2 * points[ids, 0]))
    while len(chosen) < DENSE_LANDMARKS:
        fits = on_middle if len(chosen) == DENSE_LANDMARKS - 1 else True
        best = ids[(gaps / spacing * fits).argmax()]
        twin = np.linalg.norm(points - points[best] * (-1, 1, 1), axis=1).argmin()
        chosen += dict.fromkeys([twin, best])
        gaps = np.minimum(gaps, np.linalg.norm(points[ids] - points[best], axis=1))
    return np.array(chosen)
