"""Z-buffer kernels. A vertex is (x, y, 1/depth), and samples lie at whole x and y.

Nearness is 1/depth because that, unlike depth, is linear across the image. An empty sample has nearness 0.
"""

import numba
import numpy as np

from farm.geometry.arrays import Floats, Ints


@numba.njit(cache=True, inline="always")
def _nearness_at(a: Floats, b: Floats, c: Floats, x: float, y: float) -> float:
    """The triangle's nearness at a point, or 0 outside it."""
    # Each weight uses one edge's ends alone, so two triangles agree on their common edge and leave no crack.
    wa = (b[0] - x) * (c[1] - y) - (b[1] - y) * (c[0] - x)
    wb = (c[0] - x) * (a[1] - y) - (c[1] - y) * (a[0] - x)
    wc = (a[0] - x) * (b[1] - y) - (a[1] - y) * (b[0] - x)
    total = wa + wb + wc
    if total == 0 or (min(wa, wb, wc) < 0 and max(wa, wb, wc) > 0):
        return 0.0
    nearness: float = (wa * a[2] + wb * b[2] + wc * c[2]) / total
    return nearness


@numba.njit(cache=True)
def draw_triangles(vertices: Floats, triangles: Ints, top: int, nearness: Floats, ids: Ints) -> None:
    """Draws into buffers whose first row is row `top` of the image."""
    rows, columns = nearness.shape
    for t in range(len(triangles)):
        a, b, c = vertices[triangles[t, 0]], vertices[triangles[t, 1]], vertices[triangles[t, 2]]
        if min(a[2], b[2], c[2]) <= 0:
            continue
        x0, x1 = max(np.ceil(min(a[0], b[0], c[0])), 0), min(np.floor(max(a[0], b[0], c[0])), columns - 1)
        y0, y1 = (
            max(np.ceil(min(a[1], b[1], c[1])), top),
            min(np.floor(max(a[1], b[1], c[1])), top + rows - 1),
        )
        for y in range(int(y0), int(y1) + 1):
            for x in range(int(x0), int(x1) + 1):
                near = _nearness_at(a, b, c, x, y)
                if near > nearness[y - top, x]:
                    nearness[y - top, x] = near
                    ids[y - top, x] = t


@numba.njit(cache=True)
def draw_triangles_on_rays(
    vertices: Floats, triangles: Ints, boxes: Floats, rays: Floats, top: int, nearness: Floats, ids: Ints
) -> None:
    """As `draw_triangles`, for samples that lie at `rays`. A triangle's are within its box: x0, y0, x1, y1."""
    rows, columns = nearness.shape
    for t in range(len(triangles)):
        a, b, c = vertices[triangles[t, 0]], vertices[triangles[t, 1]], vertices[triangles[t, 2]]
        if min(a[2], b[2], c[2]) <= 0:
            continue
        for y in range(int(max(boxes[t, 1] - top, 0)), int(min(boxes[t, 3] - top + 1, rows))):
            for x in range(int(max(boxes[t, 0], 0)), int(min(boxes[t, 2] + 1, columns))):
                near = _nearness_at(a, b, c, rays[y, x, 0], rays[y, x, 1])
                if near > nearness[y, x]:
                    nearness[y, x] = near
                    ids[y, x] = t


@numba.njit(cache=True)
def draw_ribbons(points: Floats, first_id: int, top: int, nearness: Floats, ids: Ints) -> None:
    """Draws (strands, points, 4) ribbons that face the camera; the fourth value is the half width.

    A segment's id is `first_id` plus the flat index of its first point.
    """
    rows, columns = nearness.shape
    for s in range(points.shape[0]):
        for k in range(points.shape[1] - 1):
            ax, ay, an, ar = points[s, k, 0], points[s, k, 1], points[s, k, 2], points[s, k, 3]
            bx, by, bn, br = (
                points[s, k + 1, 0],
                points[s, k + 1, 1],
                points[s, k + 1, 2],
                points[s, k + 1, 3],
            )
            dx, dy, reach = bx - ax, by - ay, max(ar, br)
            length2 = dx * dx + dy * dy
            if min(an, bn) <= 0 or length2 == 0:
                continue
            y0, y1 = (
                max(np.ceil(min(ay, by) - reach), top),
                min(np.floor(max(ay, by) + reach), top + rows - 1),
            )
            left, right = max(min(ax, bx) - reach, 0.0), min(max(ax, bx) + reach, columns - 1.0)
            length = np.sqrt(length2)
            flat = abs(dy) < 1e-6
            slope, span = (0.0, np.inf) if flat else (dx / dy, reach * length / abs(dy))
            for y in range(int(y0), int(y1) + 1):
                middle = ax + (y - ay) * slope
                for x in range(
                    int(np.ceil(max(left, middle - span))), int(np.floor(min(right, middle + span))) + 1
                ):
                    t = ((x - ax) * dx + (y - ay) * dy) / length2
                    near = an + t * (bn - an)
                    if t < 0 or t > 1 or near <= nearness[y - top, x]:
                        continue
                    if abs((x - ax) * dy - (y - ay) * dx) <= (ar + t * (br - ar)) * length:
                        nearness[y - top, x] = near
                        ids[y - top, x] = first_id + s * points.shape[1] + k


@numba.njit(cache=True)
def probe_triangles(vertices: Floats, triangles: Ints, probes: Floats) -> Floats:
    """The nearness of the front triangle at each of some (x, y) points, which are sorted by x."""
    nearness = np.zeros(len(probes))
    xs = probes[:, 0].copy()
    for t in range(len(triangles)):
        a, b, c = vertices[triangles[t, 0]], vertices[triangles[t, 1]], vertices[triangles[t, 2]]
        if min(a[2], b[2], c[2]) <= 0:
            continue
        p = int(np.searchsorted(xs, min(a[0], b[0], c[0])))
        while p < len(xs) and xs[p] <= max(a[0], b[0], c[0]):
            nearness[p] = max(nearness[p], _nearness_at(a, b, c, xs[p], probes[p, 1]))
            p += 1
    return nearness


def barycentric(corners: Floats, points: Floats) -> Floats:
    """The (N, 3) perspective-correct weights of (N, 2) points in triangles with (N, 3, 3) corners."""
    offsets = corners[:, :, :2] - points[:, None]
    following, last = np.roll(offsets, -1, axis=1), np.roll(offsets, -2, axis=1)
    weights = (following[..., 0] * last[..., 1] - following[..., 1] * last[..., 0]) * corners[:, :, 2]
    result: Floats = weights / weights.sum(axis=1, keepdims=True)
    return result
