"""Hair that is bound together: braids, locs, cornrows, tails and buns."""

from dataclasses import replace

import numpy as np

from farm.faces.hair.combing import BACK, DOWN, LEFT, dot, flatten, frames, gather_and_curl
from farm.faces.hair.fibres import Fibres, Texture, along, arc_lengths, multiply, wanderings
from farm.faces.hair.hairline import Hairline
from farm.faces.hair.headspace import SKULL_CENTRE, HeadSpace, Obstacles
from farm.faces.hair.styles import Style
from farm.faces.streams import Stream
from farm.geometry.arrays import Floats, mix, ramp, unit

CORD_POINTS = 48
PIECE_POINTS = 9
TAIL_GUIDES = 240


def _evenly(curves: Floats) -> tuple[Floats, Floats]:
    """The curves with evenly spaced points, and their lengths."""
    distances, even = arc_lengths(curves), np.linspace(0, 1, CORD_POINTS)
    steps = np.linspace(0, 1, curves.shape[1])
    shares = np.array([np.interp(even * row[-1], row, steps) for row in distances])
    return along(curves, np.arange(len(curves)), shares), np.maximum(distances[:, -1], 1)


def wind(
    centres: Floats, radius: float, obstacles: Obstacles, count: int, stream: Stream, *, plaited: bool
) -> Fibres:
    """Plaits or mats hair round some curves. Each strand is a short piece, as no more of a hair shows."""
    centres, lengths = _evenly(centres)
    period = radius * (5 if plaited else 7)
    pick, start, ply, angle, depth, stray = stream.rng("pieces").random((count, 6), np.float32).T[..., None]
    which = np.searchsorted(np.cumsum(lengths), pick[:, 0] * lengths.sum() * 0.9999)
    length, steps = lengths[which, None], np.linspace(0, 1, PIECE_POINTS)
    distances = np.clip(start * length + (steps - 0.5) * 1.1 * period, steps, length - 1 + steps)
    shares = distances / length
    size, streaks = stream.rng("cords").normal(size=(2, len(centres)))
    radii = radius * (1 + 0.1 * size[which, None]) * np.interp(shares, [0, 0.6, 0.95, 1], [1, 1, 0.72, 0.35])
    phase, angle, ply = 2 * np.pi * distances / period + which[:, None], 2 * np.pi * angle, np.floor(3 * ply)
    if plaited:
        phase = phase + 2 * np.pi * ply / 3
        sideways = 0.58 * np.sin(phase) + 0.5 * np.sqrt(depth) * np.cos(angle)
        upward = 0.36 * np.sin(2 * phase) + 0.5 * np.sqrt(depth) * np.sin(angle)
    else:
        reach = (0.6 + 0.4 * depth) * (1 + 0.13 * np.sin(1.7 * phase) * np.sin(0.6 * phase))
        turning = angle + phase * (ply - 0.7)
        sideways, upward = reach * np.cos(turning), reach * np.sin(turning)
    across, outward = frames(centres, obstacles)
    points = along(centres, which, shares)
    points += along(across, which, shares) * (radii * sideways)[..., None]
    points += along(outward, which, shares) * (radii * upward)[..., None]
    fuzz = (0.12 if plaited else 0.55) + 2.2 * (stray < 0.03)
    points += wanderings(count, steps, 2, stream.rng("fuzz")) * fuzz[..., None]
    return Fibres(
        points, distances, 0.7 * streaks[which] + 0.5 * (ply[:, 0] - 1), np.where(stray[:, 0] < 0.03, 0.4, 1)
    )


def cornrow_lines(rows: int, hairline: Hairline, obstacles: Obstacles) -> Floats:
    """Curves over the scalp from the hairline to the nape."""
    lean = np.radians(np.linspace(-80, 80, rows))[:, None, None]
    course = np.radians(np.linspace(5, 176, 90))[:, None]
    axis, above = unit(np.array([0, 0.42, 1.0])), unit(np.array([0, 1.0, -0.42]))
    # The rows spread at the front like lines of latitude, and meet at the nape.
    front = np.cos(course) * axis + np.sin(course) * (np.cos(lean) * above + np.sin(lean) * LEFT)
    fan = np.sin(lean) * LEFT * 0.55 * ramp(course, 1.3, 0) + DOWN * 0.75 * ramp(course, 1.9, 3.1)
    points = SKULL_CENTRE + 90 * unit(front + fan + DOWN * 0.3 * ramp(course, 0.8, 0))
    for _ in range(3):
        height, outward, _ = obstacles.at(points)
        points = points - outward * height[..., None]
    inside = hairline.depth(points.reshape(-1, 3)).reshape(rows, -1) > 1
    first, last = inside.argmax(axis=1), len(course) - 1 - inside[:, ::-1].argmax(axis=1)
    shares = np.linspace(first, last, CORD_POINTS, axis=1) / (len(course) - 1)
    return along(points + 2.5 * outward, np.arange(rows), shares)


def hang(ties: Floats, length: float, clearance: float, space: HeadSpace, obstacles: Obstacles) -> Floats:
    """Curves that spring from ties and fall."""
    stride = length / (CORD_POINTS - 1)
    direction = obstacles.at(ties)[1] + 0.2 * BACK
    points = [ties - 4 * direction]
    for step in range(CORD_POINTS - 1):
        height, outward, _ = obstacles.at(points[-1])
        direction = unit(mix(direction, space.down - 0.08 * space.torso_forward, stride / 24))
        wanted = clearance * min(step * stride / 40, 1)
        climb = np.maximum(dot(direction, outward), np.minimum((wanted - height[:, None]) / stride, 0.8))
        direction = flatten(direction, outward) * np.sqrt(1 - np.minimum(climb**2, 1)) + outward * climb
        points.append(points[-1] + stride * direction)
    return np.stack(points, axis=1)


def _fill(guides: Floats, streaks: Floats, texture: Texture, count: int, stream: Stream) -> Fibres:
    which = np.arange(count) % len(guides)
    roots = guides[which, 0] + 1.7 * stream.rng("roots").normal(size=(count, 3))
    fibres = multiply(guides, streaks, which, roots, texture, stream)
    return replace(fibres, lengths=fibres.lengths + 120)


def tails(centres: Floats, style: Style, obstacles: Obstacles, count: int, stream: Stream) -> Fibres:
    rng, shares = stream.rng("tail"), np.linspace(0, 1, CORD_POINTS)
    which = np.arange(TAIL_GUIDES) % len(centres)
    girth = rng.uniform(23, 33) / len(centres) ** 0.4
    radii = np.interp(shares, [0, 0.05, 0.3, 0.7, 1], [7, 7, girth, girth, 0.7 * girth])
    radii = radii * np.sqrt(rng.random((TAIL_GUIDES, 1)))
    angles = rng.uniform(0, 2 * np.pi, (TAIL_GUIDES, 1)) + shares * rng.normal(0.6, 0.5, (TAIL_GUIDES, 1))
    across, outward = frames(centres, obstacles)
    guides = centres[which] + across[which] * (radii * np.cos(angles))[..., None]
    guides += outward[which] * (0.8 * radii * np.sin(angles))[..., None]
    guides = along(guides, np.arange(TAIL_GUIDES), shares * rng.uniform(0.7, 1, (TAIL_GUIDES, 1)))
    loose = replace(style, flow="parted", locks=24, lock_hold=0.45)
    guides, streaks = gather_and_curl(guides, loose, obstacles, stream)
    return _fill(guides, streaks, Texture(16, clump=0.3, frizz=1.2, flyaways=0.02), count, stream)


def bun(tie: Floats, obstacles: Obstacles, count: int, stream: Stream) -> Fibres:
    """Hair wound round and over a ring."""
    rng, shares = stream.rng("bun"), np.linspace(0, 1, CORD_POINTS)
    axis = unit(obstacles.at(tie)[1])
    across = unit(np.cross(axis, LEFT))
    size = rng.uniform(27, 38)
    start, roll, depth = rng.random((3, TAIL_GUIDES, 1))
    around = 2 * np.pi * (start + 0.7 * shares)
    over = 2 * np.pi * (roll + rng.uniform(0.3, 0.9) * shares)
    lumps = 1 + 0.12 * np.sin(3 * around - 2 * over) + 0.08 * np.sin(2 * around + over)
    thickness = 0.58 * size * (0.7 + 0.3 * depth) * lumps * (0.6 + 0.4 * np.sin(np.pi * shares) ** 0.5)
    spokes = across * np.cos(around)[..., None] + np.cross(axis, across) * np.sin(around)[..., None]
    guides = tie + spokes * (0.45 * size + thickness * np.cos(over))[..., None]
    guides += axis * (0.45 * size + 1.15 * thickness * np.sin(over))[..., None]
    return _fill(guides, rng.normal(size=TAIL_GUIDES), Texture(14, clump=0, flyaways=0.03), count, stream)
