"""Catmull-Clark subdivision as a sparse matrix, so that one product refines any shape or attribute."""

from typing import Any

import numpy as np
from scipy import sparse

from farm.geometry.arrays import Ints


def _incidence(rows: Ints, columns: int) -> Any:
    """A matrix with a one wherever a row of `rows` names a column."""
    row_ids = np.repeat(np.arange(len(rows)), rows.shape[1])
    return sparse.csr_array((np.ones(rows.size), (row_ids, rows.ravel())), shape=(len(rows), columns))


def _mean_rows(matrix: Any) -> Any:
    return sparse.diags_array(1 / np.maximum(matrix.sum(axis=1), 1)) @ matrix


def catmull_clark(quads: Ints, vertex_count: int) -> tuple[Any, Ints]:
    """The matrix from coarse to fine vertices, and the fine quads, four for each coarse one in order.

    The coarse vertices keep their indices.
    """
    sides = np.sort(np.stack([quads, np.roll(quads, -1, axis=1)], axis=-1).reshape(-1, 2), axis=1)
    edges, edge_ids, uses = np.unique(sides, axis=0, return_inverse=True, return_counts=True)
    edge_ids = edge_ids.reshape(-1, 4)
    corners, ends = _incidence(quads, vertex_count), _incidence(edges, vertex_count)
    centres, middles = corners / 4, ends / 2
    scale = sparse.diags_array

    open_edge = (uses == 1).astype(float)
    beside = _mean_rows(_incidence(edge_ids, len(edges)).T) @ centres
    edge_points = middles + scale((1 - open_edge) / 2) @ (beside - middles)

    same = sparse.eye_array(vertex_count)
    valence = np.maximum(ends.sum(axis=0), 1)
    around = _mean_rows(corners.T) @ centres + 2 * _mean_rows(ends.T) @ middles
    inner = scale(1 / valence) @ (around + scale(valence - 3))
    border_edges = ends.T @ scale(open_edge)
    on_border = (border_edges.sum(axis=1) > 0).astype(float)
    border = (same + _mean_rows(border_edges) @ middles) / 2
    vertex_points = scale(1 - on_border) @ inner + scale(on_border) @ border

    following = vertex_count + edge_ids
    centre_ids = np.broadcast_to(vertex_count + len(edges) + np.arange(len(quads))[:, None], quads.shape)
    fine = np.stack([quads, following, centre_ids, np.roll(following, 1, axis=1)], axis=-1).reshape(-1, 4)
    matrix = sparse.vstack([vertex_points, edge_points, centres]).tocsr()
    matrix.eliminate_zeros()
    return matrix, fine
