"""Fine relief: pores, the lines of the lips, and wrinkles that deepen with age and with expression."""

from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np
from scipy.interpolate import make_interp_spline

from farm.faces.expression import Expression
from farm.faces.skin.atlas import Atlas, atlas
from farm.faces.skin.regions import blob, lips
from farm.geometry.arrays import Floats, ramp
from farm.geometry.noise import noise

FINE, CREASE, FOLD = 0.33, 0.65, 1.7  # the widths of the three kinds of line
STEP = 0.25

type Line = tuple[float, float, Sequence[tuple[float, float]]]
"""A width, a depth, and the (x, y) of the points that it runs through on the left half of the face."""


def _lines(age: float, pull: dict[str, float], rng: np.random.Generator) -> Iterator[Line]:
    """`age` runs from 0 to 1. The same numbers are drawn whatever the expression, so a person's lines stay put."""

    def depth(at_rest: float, **shapes: float) -> float:
        pulled = sum(pull[name] * gain for name, gain in shapes.items())
        return rng.uniform(0.55, 1.2) * (at_rest * age + pulled * (0.55 + 0.6 * age))

    for y in np.arange(rng.uniform(26, 31), 58, rng.uniform(5.5, 8.5)):
        arch, end = rng.uniform(0.5, 3.5), rng.uniform(36, 52)
        path = [(-rng.uniform(4, 14), y - 0.3), (8, y), (27, y + arch), (end, y + arch - 3.5)]
        yield CREASE, depth(0.2, browInnerUp=0.26, browOuterUp=0.22), path
        yield FINE, depth(0.06), [(x + rng.normal(0, 3), level + 3) for x, level in path]
    x = rng.uniform(3.5, 6.5)
    yield CREASE, depth(0.2, browDown=0.6), [(x + 1.5, 6), (x, 14), (x + 0.5, rng.uniform(22, 30))]
    yield CREASE, depth(0.1, noseSneer=0.3, browDown=0.12), [(-6, 3), (0, 4 + rng.normal(0, 0.5)), (7, 3)]
    for y in (-4, -9, -14):
        yield CREASE, depth(0, noseSneer=0.35), [(3, y + 2), (8, y - 1), (13, y - 7)]

    for angle in np.linspace(-0.9, 0.55, 6) + rng.normal(0, 0.08, 6):
        reach = rng.uniform(9, 15)
        path = [
            (45 + r * np.cos(angle), 0.3 + r * np.sin(angle) * 1.25 - 0.012 * r * r)
            for r in (1.5, reach / 2, reach)
        ]
        yield FINE, depth(0.15, eyeSquint=0.11, cheekSquint=0.11), path
    for y in (-7.5, -10, -12.5, -15):
        path = [(17, y / 2), (24, y * 0.9), (34, y + rng.normal(0, 0.5)), (rng.uniform(42, 49), y * 0.72)]
        yield FINE, 0.03 * (y > -11) + depth(0.11, eyeSquint=0.07), path
    yield FOLD, 0.08 + depth(0.5), [(15, -5), (22, -13.5), (33, -19.5), (46, -18)]
    y = rng.uniform(7.6, 9)
    yield (
        FINE,
        rng.uniform(0.05, 0.22) + depth(0.06),
        [(16.5, 2), (22, y - 1.4), (32, y), (41, y - 2), (47.5, 1)],
    )

    x = rng.normal(0, 1.2)
    smile_line = [(15, -31), (21, -40), (28 + x, -52), (33 + x, -65), (33 + x, -79)]
    yield FOLD, 0.12 + depth(0.9, mouthSmile=1.1, mouthUpperUp=0.4, noseSneer=0.4), smile_line
    yield CREASE, depth(0.2, mouthSmile=0.16), smile_line
    yield FOLD, depth(0.25, mouthSmile=0.35), [(41, -50), (43 + x, -66), (38, -86)]
    yield FOLD, depth(0.7 * age, mouthFrown=0.6), [(26, -67), (29, -77), (29 + x, -95)]
    yield FOLD, depth(0.35, mouthShrugLower=0.5), [(-6, -86), (6, -86), (18, -91)]
    for x in np.arange(2, 23, 3.2) + rng.normal(0, 0.6, 7):
        top = -58 - 0.012 * x * x
        yield (
            FINE,
            depth(0.09 * age**2, mouthPucker=0.1),
            [(x, top - 1), (x * 1.06, top + 3), (x * 1.14, top + rng.uniform(5, 9))],
        )
    for y in np.arange(-128, -165, -rng.uniform(12, 17)):
        yield CREASE, 0.04 + depth(0.25), [(-12, y), (15, y + 0.7), (42, y + 7)]


def _trace(path: Sequence[tuple[float, float]], rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Points along a wavering line, and its strength at each, which fades towards the ends."""
    knots = np.array(path)
    lengths = np.concatenate([[0], np.cumsum(np.linalg.norm(np.diff(knots, axis=0), axis=1))])
    along = np.arange(0, lengths[-1], STEP)
    waves = np.sin(along[:, None, None] * rng.uniform(0.15, 1.0, (3, 3)) + rng.uniform(0, 7, (3, 3))).sum(
        axis=-1
    )
    points = make_interp_spline(lengths, knots, k=2)(along) + 0.14 * waves[:, :2]
    return points, np.sin(np.pi * along / lengths[-1]) ** 0.8 * (1 + 0.18 * waves[:, 2])


def wrinkles(
    canvas: Atlas, age: float, expression: Expression, creasing: float, rng: np.random.Generator
) -> Floats:
    """A map of depth."""
    strokes: dict[float, list[tuple[Floats, Floats]]] = {FINE: [], CREASE: [], FOLD: []}
    plan = rng.integers(2**32)
    for sign, side in ((1, "Left"), (-1, "Right")):
        names = (
            "browOuterUp",
            "browDown",
            "noseSneer",
            "eyeSquint",
            "cheekSquint",
            "mouthSmile",
            "mouthUpperUp",
            "mouthFrown",
        )
        pull = {name: expression[name + side] for name in names}
        pull |= {name: expression[name] for name in ("browInnerUp", "mouthShrugLower", "mouthPucker")}
        # Both sides follow one plan, and waver apart.
        for width, depth, path in _lines(
            age, {n: w * creasing for n, w in pull.items()}, np.random.default_rng(plan)
        ):
            points, strength = _trace(path, rng)
            amounts = strength * depth * 1.4 * rng.uniform(0.7, 1.2) * STEP * width * np.sqrt(2 * np.pi)
            strokes[width].append((points * (sign, 1) + rng.normal(0, 0.35, 2), amounts))
    depths = np.zeros((canvas.size, canvas.size), np.float32)
    for width, drawn in strokes.items():
        points, amounts = (np.concatenate(column) for column in zip(*drawn, strict=True))
        layer = atlas(min(canvas.size, 512)) if width == FOLD else canvas
        depths += canvas.enlarge(layer.splat(layer.from_front(points), amounts, width))
    return depths * ramp(canvas.eye_ring, 3, 5)


@cache
def _grain(size: int) -> tuple[Floats, Floats, Floats]:
    """What is too fine to tell one person from another: where pores open, the lips' lines, and old skin's creping."""
    canvas, rng = atlas(size), np.random.default_rng(0)
    open_pores = (
        0.35
        + 0.65 * blob(canvas, (14, -28, 28), (34, 26, 45))
        + 0.3 * blob(canvas, (0, 30, 28), (35, 25, 40))
    )
    open_pores *= ramp(canvas.eye_ring, 6, 12) * (1 - lips(size))
    lip_lines = lips(size) * noise(canvas.points, (1.3, 9, 9), rng, octaves=2)
    creping = sum(
        ramp(np.abs(noise(canvas.points, shape, rng)), 0.45, 0) for shape in ((7, 2.2, 7), (3, 8, 5))
    )
    return (
        open_pores,
        0.035 * lip_lines + 0.016 * noise(canvas.points, 1.7, rng, octaves=2),
        np.asarray(creping) - 0.35,
    )


def pores(canvas: Atlas, coarseness: float, age: float, rng: np.random.Generator) -> Floats:
    """A map of depth. `coarseness` is about 1 for an adult."""
    open_pores, texture, creping = _grain(canvas.size)
    pits = canvas.spots(np.ones((1, 1)), 45000, 0.24, rng) * open_pores
    return np.float32(0.075 * coarseness) * pits + texture + np.float32(0.07 * age**1.5) * creping
