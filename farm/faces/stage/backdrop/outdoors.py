"""Trees, hills, masonry and streets, by day and by night."""

from itertools import pairwise

import numpy as np

from farm.faces.stage.backdrop.canvas import DOWN, Canvas
from farm.faces.stage.panorama import glow
from farm.geometry.arrays import Floats, mix, ramp


def _green(canvas: Canvas) -> Floats:
    hue = canvas.between(0.16, 0.29) if canvas.rng.random() < 0.85 else canvas.between(0.06, 0.14)
    return canvas.hsv(hue, canvas.between(0.3, 0.6), canvas.between(0.28, 0.5))


def leaves(canvas: Canvas, centre: tuple[float, float], spread: float, size: float, count: int) -> None:
    """A clump that is dark inside and lit from above."""
    offsets = canvas.rng.normal(0, 0.8, (count, 2))
    light = np.linspace(-1.3, 0.3, count) - 0.4 * offsets[:, 1] + canvas.rng.normal(0, 0.5, count)
    colours = _green(canvas) * np.exp(light[:, None] * np.array([1.15, 1, 0.9]))
    canvas.ovals(centre + spread * offsets, size * canvas.rng.uniform(0.5, 1.3, count), colours, 0.5)


def _sky(canvas: Canvas, horizon: float) -> Floats:
    """Paints the sky, and gives the colour of its haze."""
    haze = glow(canvas.between(4800, 9000)) * canvas.between(0.6, 1.2)
    blue = canvas.hsv(canvas.between(0.57, 0.61), canvas.between(0.1, 0.55), canvas.between(0.75, 0.95))
    canvas.pixels[:] = mix(blue, haze, ramp(DOWN, -0.1, horizon + 0.1))
    cloud = canvas.clouds(3, 7, octaves=5) + canvas.between(-1, 0.8)
    canvas.cover(1.15 - 0.5 * ramp(cloud, 0.6, 2.2), ramp(cloud, 0, 1))
    return haze


def foliage(canvas: Canvas) -> None:
    _sky(canvas, 0.7)
    shade = _green(canvas) * np.exp(0.75 * canvas.clouds(7, octaves=5) - 0.5)
    thickness = canvas.clouds(4) + 0.7 * canvas.clouds(30, octaves=2) + 4 * DOWN
    canvas.cover(shade, ramp(thickness + canvas.between(-1.3, 0.8), -0.2, 0.2))
    size = canvas.between(0.005, 0.018)
    for clump in range(18):
        x, y = canvas.rng.random(2)
        if clump % 3 == 0:
            canvas.line(
                (x, 1), (x + canvas.rng.normal(0, 0.1), 0), canvas.between(0.004, 0.04), canvas.wood() * 0.3
            )
        leaves(canvas, (x, y), canvas.between(0.04, 0.1), size, 110)
    if canvas.rng.random() < 0.2:
        blossom = canvas.hsv(canvas.between(0.85, 1.15), canvas.between(0.1, 0.7), 0.95)
        canvas.ovals(canvas.rng.random((90, 2)), np.full(90, 0.6 * size), np.tile(blossom, (90, 1)), 0.8)
    canvas.weather(0.35, 0.15)


def landscape(canvas: Canvas) -> None:
    horizon = canvas.between(0.35, 0.65)
    haze = _sky(canvas, horizon)
    for nearness in (0.45, 0.75, 0.92):
        skyline = horizon - canvas.between(0, 0.2) * (1 - nearness)
        ridge = skyline + canvas.between(0.005, 0.035) * canvas.clouds(4, 1, octaves=6)[:1]
        hill = mix(0.6 * haze * glow(10000), _green(canvas) * 0.7, nearness).astype(np.float32)
        canvas.cover(hill * np.exp(0.3 * nearness * canvas.clouds(14, 24)), ramp(DOWN - ridge, -0.003, 0.003))
    grounds = (
        _green(canvas) * 1.8,
        canvas.hsv(0.1, 0.27, 0.7),
        canvas.hsv(0.56, 0.4, 0.55),
        np.full(3, 0.25),
    )
    ground = grounds[canvas.rng.integers(4)] * np.exp(0.25 * canvas.clouds(4, 30))
    canvas.cover(ground, ramp(DOWN, horizon + 0.05, horizon + 0.06))
    for _ in range(canvas.rng.integers(0, 6)):
        x, height = canvas.rng.random(), canvas.between(0.04, 0.3)
        canvas.line((x, horizon + 0.06 + height / 4), (x, horizon - height), height / 14, canvas.wood() * 0.3)
        leaves(canvas, (x, horizon - 0.7 * height), height / 3, 0.004 + height / 30, 260)


def brick(canvas: Canvas) -> None:
    kind, course = canvas.rng.random(), canvas.between(0.04, 0.1)
    clay = canvas.hsv(canvas.between(0.02, 0.07), canvas.between(0.35, 0.58), canvas.between(0.4, 0.62))
    colour = clay if kind < 0.6 else canvas.paint() * 0.7
    canvas.pixels[:] = mix(colour, np.full(3, canvas.between(0.05, 0.4)), 0.7)
    length = course * canvas.between(2, 3.2)
    for row, top in enumerate(np.arange(0, 1, course)):
        for left in np.arange(-(row % 2) * length / 2, 1, length):
            fired = np.exp(canvas.rng.normal(0, 0.28 if kind < 0.8 else 0.06) + canvas.rng.normal(0, 0.04, 3))
            canvas.block((left, top, length - 0.14 * course, 0.86 * course), colour * fired)
        canvas.region((0, top + 0.84 * course, 1, 0.07 * course))[:] *= 0.5
    canvas.weather(0.3, 0.2)


def _facade(canvas: Canvas, vanishing: Floats, side: float, near: float, far: float) -> None:
    """A house along a street, from one depth to another."""

    def panel(start: float, end: float, low: float, high: float, colour: Floats) -> None:
        corners = np.array([(side, -low), (side, -high), (side, -high), (side, -low)])
        canvas.polygon(vanishing + corners / np.array([start, start, end, end])[:, None], colour)

    colour = (canvas.paint() if canvas.rng.random() < 0.7 else canvas.wood()) * canvas.between(0.3, 0.9)
    storeys = int(canvas.rng.integers(2, 6))
    panel(near, far, -0.17, 0.3 * storeys - 0.1, colour)
    bays = np.linspace(near, far, canvas.rng.integers(3, 7))
    bay = bays[1] - bays[0]
    for floor in 0.3 * np.arange(storeys) - 0.17:
        panel(near, far, floor + 0.28, floor + 0.31, colour * 0.6 if floor > 0 else canvas.anything())
        for start in bays[:-1]:
            glass = glow(9000) * np.exp(canvas.rng.normal(-3, 0.9))
            panel(start + 0.17 * bay, start + 0.83 * bay, floor + 0.06, floor + 0.25, colour * 1.4)
            panel(start + 0.25 * bay, start + 0.75 * bay, floor + 0.075, floor + 0.235, glass)


def street(canvas: Canvas) -> None:
    vanishing = np.array([canvas.between(0, 1), canvas.between(0.5, 0.65)])
    _sky(canvas, vanishing[1])
    canvas.block((0, vanishing[1], 1, 1), np.full(3, canvas.between(0.1, 0.3)))
    depths = 14 * 0.68 ** np.arange(11)
    for far, near in pairwise(depths):
        for side in (-0.55, 0.55):
            _facade(canvas, vanishing, side, near, far)
        if near < 0.9:
            continue
        for _ in range(3):  # passers-by
            x, y = vanishing + np.array([canvas.between(-0.5, 0.5), 0]) / near
            canvas.line((x, y + 0.1 / near), (x, y + 0.17 / near), 0.035 / near, canvas.anything() * 0.2)
            canvas.line((x, y + 0.04 / near), (x, y + 0.08 / near), 0.045 / near, canvas.anything() * 0.7)
            canvas.line((x, y), (x, y), 0.024 / near, canvas.wood())
        if canvas.rng.random() < 0.35:
            x, y = vanishing + np.array([canvas.rng.choice([-0.42, 0.42]), -0.3]) / near
            canvas.line((x, y), (x, y + 0.47 / near), 0.018 / near, canvas.wood() * 0.2)
            leaves(canvas, (x, y), 0.11 / near, 0.018 / near, 160)
    canvas.weather(0.25, 0.1)


def bokeh(canvas: Canvas) -> None:
    """A street or a room after dark, with small bright lights."""
    canvas.photograph((0, 0, 1, 1), canvas.between(0.02, 0.09), ("courtyard", "interior", "forest", "city"))
    canvas.pixels *= glow(canvas.between(3000, 9000))
    canvas.weather(0.6, 0)
    for _ in range(canvas.rng.integers(6, 12)):
        count = int(canvas.rng.integers(3, 16))
        along = canvas.rng.normal(0, 1, (count, 1)) * canvas.rng.normal(0, (0.2, 0.08))
        places = (
            canvas.rng.uniform((0.15, 0.2), (0.85, 0.7)) + along + canvas.rng.normal(0, 0.035, (count, 2))
        )
        neon = canvas.hsv(canvas.rng.random(), 0.7, 1)
        colour = neon if canvas.rng.random() < 0.25 else glow(canvas.between(2400, 6000))
        canvas.ovals(places, np.full(count, 0.003), colour * np.exp(canvas.rng.normal(2.2, 0.8, (count, 1))))
