"""Brings a head in any topology onto the template: landmarks first, then closest points with ever less stiffness."""

import io
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import trimesh
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import splu
from scipy.spatial import KDTree

from farm.assets.identity_basis import head_vertices
from farm.assets.landmarks import TRUST, UNITS, fit_landmarks, parse_landmarks
from farm.assets.reading.common import decoding
from farm.assets.reading.wavefront import read_obj
from farm.errors import Invalid
from farm.faces.identity import draw_identity
from farm.faces.streams import Stream
from farm.faces.template import template
from farm.geometry.arrays import Floats, Ints, ramp, unit
from farm.geometry.meshes import area_vectors, vertex_normals
from farm.spec.person import IdentitySpec

STIFFNESSES = (300, 100, 30, 10, 3, 1)


@dataclass(frozen=True, eq=False)
class Registered:
    vertices: Floats  # (N, 3), in the template's space
    unit: str
    gap: float  # metres: the median distance from the fitted head to the scan
    covered: float  # the share of the head that found the scan


def read_head(path: Path) -> tuple[Floats, Ints]:
    suffix, data = path.suffix.lower(), path.read_bytes()
    try:
        if suffix not in (".obj", ".ply", ".stl"):
            raise Invalid("a head is an .obj, .ply or .stl file")
        with decoding("a mesh"):
            if suffix == ".obj":
                mesh = read_obj(data)
                vertices, triangles = mesh.vertices, mesh.triangles
            else:
                load: Any = trimesh.load_mesh
                other = load(
                    io.BytesIO(data), suffix[1:], process=False, skip_materials=True, fix_texture=False
                )
                vertices, triangles = np.asarray(other.vertices), np.asarray(other.faces)
        if len(triangles) < 100:
            raise Invalid("it has too few faces to be a head")
    except Invalid as error:
        raise Invalid(f"{path}: {error}") from None
    return vertices, triangles


def read_landmarks(path: Path, vertices: Floats) -> Floats:
    return parse_landmarks(path.read_bytes(), vertices, str(path))


@cache
def _prior() -> tuple[Floats, Floats]:
    """The mean and the main shapes of the built-in adults, over the skin's controls."""
    face, spec = template(), IdentitySpec(age=[18.0, 80.0], distinctiveness=1.5)
    drawn = np.array([draw_identity(spec, Stream((0, number))).coefficients for number in range(300)])
    _, sizes, axes = np.linalg.svd(drawn - drawn.mean(axis=0), full_matrices=False)
    rest = face.split(face.rest).skin
    basis = face.identity_basis[:, : len(rest)]
    shapes = np.tensordot(axes * sizes[:, None] / len(drawn) ** 0.5, basis, 1)
    return rest + np.tensordot(drawn.mean(axis=0), basis, 1), shapes


@cache
def _bending() -> Any:
    """Penalises offsets that differ between neighbouring controls, and more so those that bend."""
    refine = template().refine
    links = (refine.T @ refine > 0.1).astype(float)
    ear = (refine.T @ (template().ear > 0.05).astype(float) > 0.5).astype(float)
    links = links + 8 * sparse.diags_array(ear) @ links @ sparse.diags_array(
        ear
    )  # An ear moves as one piece.
    laplacian = sparse.diags_array(links.sum(axis=1)) - links
    return 0.02 * laplacian @ laplacian + 0.01 * laplacian


class _Surface:
    """The largest connected piece of a mesh, which leaves out eyeballs, teeth and lashes."""

    def __init__(self, vertices: Floats, triangles: Ints) -> None:
        vertices, merged = np.unique(vertices, axis=0, return_inverse=True)
        triangles = merged.ravel()[triangles]
        edges = triangles[:, [0, 1, 1, 2]].reshape(-1, 2).T
        graph = sparse.coo_array((np.ones(edges.shape[1], bool), tuple(edges)), (len(vertices),) * 2)
        pieces = connected_components(graph, directed=False)[1][triangles[:, 0]]
        areas = area_vectors(vertices, triangles)
        sizes = np.linalg.norm(areas, axis=1)
        totals = np.cumsum(sizes * (pieces == np.bincount(pieces, sizes).argmax()))
        count = int(min(totals[-1] / 0.0012**2, 400_000))
        chosen = np.searchsorted(totals, (np.arange(count) + 0.5) / count * totals[-1])
        shares = np.random.default_rng(0).dirichlet(np.ones(3), count)
        self._points = np.einsum("nc,ncj->nj", shares, vertices[triangles[chosen]])
        self._normals = unit(areas[chosen])
        self._tree = KDTree(self._points, balanced_tree=False, compact_nodes=False)

    def match(self, points: Floats, normals: Floats, reach: float) -> tuple[Floats, Floats]:
        """The closest place to each point, and from 0 to 1 how much to believe it."""
        distances, nearest = self._tree.query(points, eps=0.1, distance_upper_bound=reach)
        found = np.isfinite(distances)
        nearest = np.where(found, nearest, 0)
        offsets, theirs = self._points[nearest] - points, self._normals[nearest]
        heights, facing = np.einsum("nj,nj->n", offsets, theirs), np.einsum("nj,nj->n", normals, theirs)
        facing *= np.sign(facing[found].sum())  # Files differ in which way their faces wind.
        # A match that lies to one side is the rim of a hole, or the end of the scan.
        aside = np.linalg.norm(offsets - heights[:, None] * theirs, axis=1) - 0.4 * np.abs(heights)
        return points + heights[:, None] * theirs, found * ramp(facing, 0.4, 0.8) * ramp(aside, 0.003, 0.0015)


def _into_template_space(vertices: Floats, landmarks: Floats) -> tuple[Floats, Floats, str]:
    fit, middle = fit_landmarks(landmarks), np.average(landmarks, axis=0, weights=TRUST)
    # A head keeps its true size if the file's unit can be told, since sizes are part of what a basis learns.
    scale = UNITS.get(fit.unit, fit.scale)
    moved = [
        scale * (points - middle) @ fit.rotation.T + fit.forward(middle) for points in (vertices, landmarks)
    ]
    return moved[0], moved[1], fit.unit


def _nearest_builtin(rows: Any, targets: Floats, weights: Floats) -> Floats:
    """The controls of the likeliest built-in head, with any shift and a small turn, that goes through targets."""
    mean, shapes = _prior()
    shifts = np.broadcast_to(0.05 * np.eye(3)[:, None], (3, *mean.shape))
    shapes = np.concatenate([shapes, shifts, np.cross(0.2 * np.eye(3)[:, None], mean)])
    scale = np.sqrt(weights)[:, None] / 0.002
    design = np.array([(scale * (rows @ shape)).ravel() for shape in shapes])
    wanted = design @ (scale * (targets - rows @ mean)).ravel()
    controls: Floats = mean + np.tensordot(
        np.linalg.solve(design @ design.T + np.eye(len(shapes)), wanted), shapes, 1
    )
    return controls


def register(vertices: Floats, triangles: Ints, landmarks: Floats) -> Registered:
    """The face must be at rest, with its eyes open and its lips together."""
    face = template()
    vertices, landmarks, unit_name = _into_template_space(vertices, landmarks)
    surface = _Surface(vertices, triangles)
    # Closest points mistake one fold of an ear, a lid or the lips for another, so those only follow.
    seen = ramp(face.eye_ring, 3, 6) * ramp(face.mouth_ring, 3, 5) * (face.ear < 0.05)
    seen *= ramp(face.vertices[:, 1], -0.17, -0.12)
    ids = np.flatnonzero(seen)
    rows = face.refine[np.r_[face.landmarks[:68], ids]]

    def matches(controls: Floats, reach: float) -> tuple[Floats, Floats]:
        skin = face.refine @ controls
        targets, belief = surface.match(skin[ids], vertex_normals(skin, face.triangles)[ids], reach)
        return np.r_[landmarks, targets], np.r_[30 * TRUST**2, belief * seen[ids]]

    base = _nearest_builtin(rows[:68], landmarks, TRUST**2)
    for reach in (0.03, 0.02, 0.012):
        targets, weights = matches(base, reach)
        some = np.r_[:68, 68 : len(targets) : 8]
        base = _nearest_builtin(rows[some], targets[some], weights[some] * 0.1)
    controls = base
    for stiffness in STIFFNESSES:
        targets, weights = matches(controls, 0.015 if stiffness > 10 else 0.006)
        pull = rows.T @ sparse.diags_array(weights)
        system = pull @ rows + stiffness * _bending() + 1e-4 * sparse.eye_array(len(base))
        controls = base + splu(system.tocsc()).solve(pull @ (targets - rows @ base))

    targets, weights = matches(controls, 0.006)
    on_head = np.r_[np.zeros(68, bool), np.isin(ids, head_vertices())]
    matched = on_head & (weights > 0)
    if matched.sum() < 0.2 * on_head.sum():
        raise Invalid("its surface does not pass through its landmarks")
    gaps = np.linalg.norm(rows @ controls - targets, axis=1)[matched]
    return Registered(
        face.refine @ controls, unit_name, float(np.median(gaps)), matched.sum() / on_head.sum()
    )
