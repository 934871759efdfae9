"""Turns a few guide curves into many hairs."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from farm.faces.streams import Stream
from farm.geometry.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Fibres:
    """Hairs that have a shape, but no width or colour yet."""

    points: Floats  # (S, K, 3), in head space
    lengths: Floats  # (S, K): how far each point is from the scalp, along the hair
    streaks: Floats  # (S,), about standard normal, and alike within a lock
    fineness: Floats  # (S,), scales the width


def along(curves: Floats, which: Ints, shares: Floats) -> Floats:
    """The (S, K, ...) values at (S, K) shares of the way through chosen rows of (G, M, ...) curves."""
    steps = curves.shape[1] - 1
    position = (np.clip(shares, 0, 0.99999) * steps).astype(np.float32)
    before = position.astype(np.int32)
    rest = (position - before).astype(np.float32).reshape(*position.shape, *[1] * (curves.ndim - 2))
    flat = curves.reshape(-1, *curves.shape[2:]).astype(np.float32)
    before += (which[:, None] * (steps + 1)).astype(np.int32)
    values: Floats = np.diff(flat, axis=0).take(before, axis=0)
    values *= rest
    values += flat.take(before, axis=0)
    return values


def arc_lengths(curves: Floats) -> Floats:
    steps = np.diff(curves, axis=1, prepend=curves[:, :1])
    lengths: Floats = np.cumsum(np.sqrt(np.einsum("skj,skj->sk", steps, steps)), axis=1)
    return lengths


def wanderings(count: int, shares: Floats, turns: float, rng: np.random.Generator) -> Floats:
    """(count, K, 3) smooth random offsets of about unit size, which swing some times from root to tip."""
    rates, phases = np.moveaxis(rng.random((count, 2, 1, 3)), 1, 0)
    offsets: Floats = np.sin(2 * np.pi * ((0.5 + rates) * turns * shares[:, None] + phases), dtype=np.float32)
    return offsets


def nearest(leaders: Floats, followers: Floats) -> Ints:
    return np.asarray(KDTree(leaders).query(followers)[1])


@dataclass(frozen=True)
class Texture:
    """How hairs depart from their guide."""

    points: int
    clump: float = 0.5  # how far they close on it by the tip, from 0 to 1
    ragged: float = 0.2  # the share of their length by which they may fall short
    frizz: float = 0.7
    flyaways: float = 0.015  # the share that stray far
    kink: float = 0.0  # the radius of each hair's own coil
    spacing: float = 1.0  # below 1, points crowd towards the tip


def multiply(
    guides: Floats, streaks: Floats, which: Ints, roots: Floats, texture: Texture, stream: Stream
) -> Fibres:
    """A hair from each root, beside the guide that `which` names."""
    count = len(roots)
    short, cling, stray, pick, fuzz = stream.rng("hairs").random((count, 5), np.float32).T
    shares = np.linspace(0, 1, texture.points, dtype=np.float32) ** texture.spacing
    reached = shares * (1 - texture.ragged * short**2)[:, None]
    points = along(guides, which, reached)
    lengths = along(arc_lengths(guides), which, reached)

    # Locks differ in how tightly they hold, and each has loose hairs: even clumps would look like rope.
    tightness = stream.rng("tightness").uniform(0.45, 1.3, len(guides)).astype(np.float32)
    tightness = tightness[which] * np.minimum(2.5 * cling, 1) * np.minimum(lengths[:, -1] / 45, 1)
    closing = np.minimum(texture.clump * tightness, 0.95)
    points += (roots - guides[which, 0]).astype(np.float32)[:, None] * (1 - closing[:, None] * shares)[
        ..., None
    ]

    flying = stray < texture.flyaways
    span = np.minimum(np.sqrt(lengths[:, -1] / 70), 1.5)
    size = (texture.frizz * (0.3 + 2.2 * fuzz**3) + flying * (2 + 8 * fuzz) * span.clip(max=1)) * span
    kinds = (pick * 1024).astype(int)
    drift = wanderings(1024, shares, 1.3, stream.rng("drift")) * np.sqrt(shares)[:, None]
    points += drift[kinds] * size[:, None, None]
    if texture.kink:
        coils = wanderings(1024, np.linspace(0, 1, texture.points), texture.points / 4, stream.rng("coils"))
        coils[:, 0] = 0
        points += coils[kinds] * (texture.kink * np.minimum(lengths[:, -1] / 9, 1))[:, None, None]
    return Fibres(points, lengths, streaks[which], np.where(flying, 0.45, 1))
