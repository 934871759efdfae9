"""Learns an identity basis, and the normal distribution over it, from scans in the template's topology."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse.linalg import splu
from scipy.spatial.transform import Rotation

from farm.assets.reading.bases import MOST_SHAPES
from farm.assets.reading.wavefront import read_obj
from farm.errors import Invalid
from farm.faces.template import template
from farm.geometry.arrays import Floats, Ints

SMALLEST_SHAPE = 5e-6  # metres RMS; anything less is the rounding of the files


@dataclass(frozen=True, eq=False)
class Basis:
    """Heads are `mean + β · shapes`, over the template's controls, with β standard normal."""

    mean: Floats  # (C, 3)
    shapes: Floats  # (k, C, 3)
    explained: float  # the share of the scans' variance on the head
    residual: float  # metres RMS, between the scans' heads and their best fits


@cache
def head_vertices() -> Ints:
    """The outer skin above the neck."""
    face = template()
    return np.flatnonzero((face.skin_weights[:, 1] > 0.9) & (face.eye_ring > 3) & (face.mouth_ring > 3))


@cache
def _unrefine() -> Any:
    refine = template().refine
    return splu((refine.T @ refine).tocsc())


def read_scan(path: Path) -> Floats:
    face = template()
    try:
        vertices = read_obj(path.read_bytes()).vertices
    except Invalid as error:
        raise Invalid(f"{path}: {error}") from None
    if len(vertices) != len(face.vertices):
        raise Invalid(
            f"{path} has {len(vertices):,} vertices, and the template has {len(face.vertices):,}. "
            "`farm assets register` brings a head onto the template"
        )
    if _rms((aligned(vertices, face.vertices) - face.vertices)[head_vertices()]) > 0.03:
        raise Invalid(
            f"{path} is too far from the template. It must be in metres, and keep the vertices' order"
        )
    return vertices


def _rms(offsets: Floats) -> float:
    return float(np.sqrt((offsets**2).sum(axis=-1).mean()))


def aligned(scan: Floats, reference: Floats) -> Floats:
    """The scan, moved and turned so that its head lies on the reference's."""
    ours, theirs = scan[head_vertices()], reference[head_vertices()]
    rotation = Rotation.align_vectors(theirs - theirs.mean(axis=0), ours - ours.mean(axis=0))[0]
    moved: Floats = rotation.apply(scan - ours.mean(axis=0)) + theirs.mean(axis=0)
    return moved


def _with_insides(moves: Floats) -> Floats:
    """From (k, N, 3) moves of the skin to (k, C, 3) moves of all controls. Scans show no teeth and no joints."""
    face, count = template(), len(moves)
    columns = np.moveaxis(moves, 0, 1).reshape(len(face.vertices), -1)
    skin = np.moveaxis(_unrefine().solve(face.refine.T @ columns).reshape(-1, count, 3), 1, 0)

    # The insides move as they do for the nearest built-in shape, and then with the skin just outside them.
    ours = face.identity_basis[:, : skin.shape[1]].reshape(len(face.identity_basis), -1).astype(float)
    gram = ours @ ours.T
    blend = np.linalg.solve(gram + 2e-3 * np.eye(len(gram)), ours @ skin.reshape(count, -1).T)
    controls = np.einsum("ik,icj->kcj", blend, face.identity_basis)
    for whole, wanted, fine in zip(controls, skin, moves, strict=True):
        parts = face.split(whole)
        left = fine - face.refine @ parts.skin
        parts.skin[:] = wanted
        for inside in (parts.tongue, parts.upper_teeth, parts.lower_teeth):
            inside += left[face.lip_line].mean(axis=0)
        parts.joints[2:] += left[face.wet_lines].mean(axis=1)
        whole -= parts.joints[2:].mean(axis=0)  # The origin stays between the eyes.
    return np.asarray(controls, np.float32)


def fit_identity(scans: Sequence[Floats], most_shapes: int = 50) -> Basis:
    """The linear basis with the least squared error on the head, which is that of the principal components."""
    if len(scans) < 3:
        raise Invalid("A basis takes at least 3 scans.")
    face, head = template(), head_vertices()
    mean = face.vertices
    for _ in range(2):
        offsets = np.array([aligned(scan, mean) for scan in scans])
        mean = offsets.mean(axis=0)
    offsets -= mean
    on_head = offsets[:, head].reshape(len(scans), -1)
    energies, loadings = (values[..., ::-1] for values in np.linalg.eigh(on_head @ on_head.T))
    count = min(int((energies > SMALLEST_SHAPE**2 * len(head) * len(scans)).sum()), most_shapes, MOST_SHAPES)
    if not count:
        raise Invalid("These scans are all the same head.")
    shapes = np.einsum("sk,snj->knj", loadings[:, :count], offsets) / np.sqrt(len(scans) - 1)
    controls = _with_insides(np.concatenate([[mean - face.vertices], shapes]))
    lost = float(energies[count:].clip(0).sum())
    return Basis(
        (face.rest + controls[0]).astype(np.float32),
        controls[1:],
        1 - lost / float(energies.clip(0).sum()),
        (lost / len(scans) / len(head)) ** 0.5,
    )
