"""Strand grooms, made on the template."""

import io
import struct

import numpy as np
from scipy.spatial import KDTree

from farm.assets import thumbnails
from farm.assets.reading.common import Converted, Source, decoding
from farm.assets.reading.wavefront import MOST_ELEMENTS, read_obj
from farm.errors import Invalid
from farm.faces.template import template
from farm.geometry.arrays import Floats, Ints

FEWEST_STRANDS, KEPT_STRANDS, KEPT_POINTS = 20, 20_000, 32
ROOT_METRES = 0.012  # how far from the skin a root may be
_HAIR_HEADER = struct.Struct("<4s4I108x")


def _from_obj(data: bytes) -> tuple[Floats, Ints]:
    """The points of all strands in a row, and how many each has."""
    mesh = read_obj(data)
    if not len(mesh.segments):
        raise Invalid(
            "it has no strands. Export them as curves or loose edges, which OBJ writes as `l` lines"
        )
    starts, ends = mesh.segments.T
    firsts = np.flatnonzero(np.r_[True, starts[1:] != ends[:-1]])
    return mesh.vertices[np.insert(ends, firsts, starts[firsts])], np.diff(np.r_[firsts, len(ends)]) + 1


def _from_hair(data: bytes) -> tuple[Floats, Ints]:
    with decoding("a HAIR file"):
        magic, strands, points, flags, segments = _HAIR_HEADER.unpack_from(data)
        if magic != b"HAIR" or not flags & 2 or not strands <= points <= len(data) // 12:
            raise ValueError("its header does not fit it")
        start, counts = _HAIR_HEADER.size, np.full(strands, segments + 1)
        if flags & 1:
            counts = np.frombuffer(data, "<u2", strands, start).astype(int) + 1
            start += 2 * strands
        if counts.sum() != points:
            raise ValueError("its strands do not add up to its points")
        return np.frombuffer(data, "<f4", 3 * points, start).reshape(-1, 3), counts


def _from_npy(data: bytes) -> tuple[Floats, Ints]:
    with decoding("a NumPy array of numbers"):
        points = np.lib.format.read_array(io.BytesIO(data), allow_pickle=False)
    if points.ndim != 3 or points.shape[2] != 3 or points.dtype.kind != "f" or not points.size:
        raise Invalid(f"it holds {points.dtype} of shape {points.shape}, not floats of (strands, points, 3)")
    return points.reshape(-1, 3), np.full(len(points), points.shape[1])


def _resampled(strand: Floats, count: int) -> Floats:
    lengths = np.r_[0, np.cumsum(np.linalg.norm(np.diff(strand, axis=0), axis=1))]
    even = np.linspace(0, lengths[-1], count)
    return np.stack([np.interp(even, lengths, axis) for axis in strand.T], axis=1)


def read_groom(source: Source) -> Converted:
    """`points`: (S, K, 3) metres on the template, evenly spaced from the root."""
    points, counts = {".obj": _from_obj, ".hair": _from_hair, ".npy": _from_npy}[source.suffix](source.data)
    if len(points) > MOST_ELEMENTS:
        raise Invalid(f"it has {len(points):,} points, and the most is {MOST_ELEMENTS:,}")
    if not np.isfinite(points).all():
        raise Invalid("some of its points are not numbers")
    ends = np.cumsum(counts)
    whole = np.flatnonzero(counts > 1)
    if len(whole) < FEWEST_STRANDS:
        raise Invalid(f"it has {len(whole)} strands, and a groom needs at least {FEWEST_STRANDS}")
    if (farthest := np.abs(points).max()) > 2:
        raise Invalid(f"it reaches {farthest:.3g} m from the eyes. Model it on the template, in metres")
    chosen = whole[np.linspace(0, len(whole) - 1, min(len(whole), KEPT_STRANDS)).astype(int)]
    count = int(np.clip(counts.max(), 6, KEPT_POINTS))
    strands = np.array(
        [_resampled(points[ends[n] - counts[n] : ends[n]].astype(float), count) for n in chosen]
    )

    skin = template().vertices
    gaps = KDTree(skin[skin[:, 1] > -0.2]).query(strands[:, 0])[0]
    rooted = (gaps < ROOT_METRES) & (np.ptp(strands, axis=1).max(axis=1) > 1e-4)
    if rooted.mean() < 0.9:
        raise Invalid(
            f"only {rooted.mean():.0%} of its strands start on the template's head. Model it on the mesh from "
            "`farm assets template`, in metres, with y up and each strand's root first"
        )
    strands = strands[rooted].astype(np.float32)
    summary = f"{len(whole):,} strands, kept as {len(strands):,} of {count} points"
    return Converted({"points": strands}, summary, thumbnails.head(skin, strands=strands))
