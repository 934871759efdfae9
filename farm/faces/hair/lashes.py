"""Eyelashes, which ride on the lids."""

import numpy as np

from farm.classes import FaceClass
from farm.faces.hair.fibres import along, arc_lengths
from farm.faces.rig import Body
from farm.faces.scene import Strands
from farm.faces.streams import Stream
from farm.faces.template import template
from farm.geometry.arrays import Floats, mix, unit

TRUE_WIDTH = 0.095
TAPER = np.array([1, 0.95, 0.75, 0.5, 0.12])
UPPER_COUNT, LOWER_COUNT = 150, 55
MASCARA = np.full(3, 0.004)


def _lid(
    body: Body, side: int, upper: bool, count: int, length: float, curl: float, stream: Stream
) -> Floats:
    """(count, K, 3) lashes, in metres, before the pose."""
    face = template()
    loop = face.lash_lines[side]
    half = len(loop) // 2
    order = np.arange(half + 1) if upper else -np.arange(half + 1)
    order = order[::-1] if side == 0 else order  # from the nose outwards
    line, wet = body.expressed[loop[order]], body.expressed[face.wet_lines[side][order]]
    rng = stream.rng(f"{side} {upper}")
    across = 0.1 + 0.88 * ((np.arange(count) + rng.random(count)) / count) ** 0.85
    distances = arc_lengths(line[None])[0]
    shares = np.interp(across, distances / distances[-1], np.linspace(0, 1, half + 1))[None]
    roots, edge, rest = (
        along(curve[None], np.zeros(1, int), shares)[0]
        for curve in (line, wet, body.figure.vertices[loop[order]])
    )

    # Lashes leave the lid away from the eyeball, so they turn down as it closes.
    centre = body.figure.eyes[side].centre
    radial, at_rest = unit(roots - centre), unit(rest - centre)
    sign = 1 if upper else -1
    pitch = np.arcsin(radial[:, 1]) - np.arcsin(at_rest[:, 1]) + (-0.22 if upper else -0.42)
    yaw = 0.6 * np.arctan2(radial[:, 0], radial[:, 2]) + (0.16 if side else -0.16)
    tufts = (np.round(across * 22) / 22 - across) * (3.5 if side else -3.5)
    yaw += tufts + 0.11 * rng.normal(size=count)
    bend = np.linspace(0, 1, len(TAPER) - 1) * sign * curl * rng.uniform(0.75, 1.2, (count, 1))
    pitches = (pitch + 0.12 * rng.normal(size=count))[:, None] + bend
    flat = np.cos(pitches)
    steps = np.stack([flat * np.sin(yaw)[:, None], np.sin(pitches), flat * np.cos(yaw)[:, None]], axis=-1)
    lengths = (
        length * np.interp(across, [0.1, 0.4, 0.75, 1], [0.4, 0.9, 1, 0.7]) * rng.uniform(0.65, 1.1, count)
    )
    steps *= lengths[:, None, None] / 1000 / (len(TAPER) - 1)
    roots = mix(roots, edge, rng.uniform(0, 0.4, (count, 1)))
    lashes: Floats = roots[:, None] + np.pad(steps.cumsum(axis=1), ((0, 0), (1, 0), (0, 0)))
    return lashes


def grow_lashes(body: Body, length: float, colour: Floats, stream: Stream, *, mascara: bool) -> Strands:
    """`length` is from 0 to 1."""
    millimetres = (5 + 6 * length) * (1.15 if mascara else 1)
    curl = stream.number("curl", [0.7, 1.2]) + 0.35 * mascara
    upper = [_lid(body, side, True, UPPER_COUNT, millimetres, curl, stream) for side in (0, 1)]
    lower = [_lid(body, side, False, LOWER_COUNT, 0.6 * millimetres, 0.5 * curl, stream) for side in (0, 1)]
    points = body.with_head(np.concatenate(upper + lower))
    widths = np.repeat([1, 0.65], [2 * UPPER_COUNT, 2 * LOWER_COUNT]) * TRUE_WIDTH * (1.7 if mascara else 1.1)
    colours = np.broadcast_to(MASCARA if mascara else colour, points.shape)
    return Strands("lashes", points, np.outer(widths, TAPER) / 2000, colours, FaceClass.SKIN, roughness=0.7)
