"""Eyebrows, laid along the brow landmarks."""

from dataclasses import replace

import numpy as np
from scipy.interpolate import CubicSpline

from farm.classes import FaceClass
from farm.faces.hair.colour import Colouring
from farm.faces.hair.fibres import Fibres, wanderings
from farm.faces.hair.follicles import plant, template_places
from farm.faces.hair.headspace import HeadSpace
from farm.faces.identity import Identity
from farm.faces.scene import Strands
from farm.faces.streams import Stream
from farm.faces.template import template
from farm.geometry.arrays import Floats, ramp, unit

POINTS = 4
TRUE_WIDTH = 0.075


def usual_fullness(identity: Identity, stream: Stream) -> float:
    spread = [0.4, 1.0] if identity.sex == "male" else [0.2, 0.75]
    return stream.number("fullness", spread) * float(np.interp(identity.age, [5, 18], [0.65, 1]))


class Brows:
    """A pair's shape. `u` runs from 0 at the inner end to 1 at the tail, and `v` from -1 to 1 across."""

    def __init__(self, fullness: float, identity: Identity, stream: Stream) -> None:
        x, y, _ = template_places()[template().landmarks[22:27]].T
        self._inner, self._outer = (
            x[0] - stream.number("inner", [-1.5, 1.5]),
            x[-1] + stream.number("tail", [1, 4]),
        )
        self._middle = CubicSpline(x, y, bc_type="natural")
        self._arch, self._peak = stream.number("arch", [-0.8, 1.6]), stream.number("peak", [0.55, 0.72])
        taper = stream.number("taper", [0.6, 1.05])
        self._half_widths = (2.3 + 3 * fullness) * np.array([0.8, 1, taper, 0.8 * taper, 0.3])
        self._fullness, self._stream = fullness, stream
        shaggy = float(ramp(identity.age, 45, 80)) * (identity.sex == "male")
        self._length = 4.5 + 2.5 * fullness + 2.5 * shaggy
        self._mess = stream.number("mess", [0.1, 0.2]) + 0.08 * fullness + 0.14 * shaggy
        self._cover = stream.number("cover", [0.85, 1.3]) + 0.25 * fullness

    def _chart(self, places: Floats) -> tuple[Floats, Floats]:
        x = np.abs(places[:, 0])
        u = (x - self._inner) / (self._outer - self._inner)
        arch = self._arch * (np.interp(u, [0, self._peak, 1], [-0.5, 0.6, -0.6]))
        half_width = np.interp(u, [0, 0.18, 0.55, 0.75, 1], self._half_widths)
        return u, (places[:, 1] - self._middle(x.clip(0, 60)) - arch) / half_width

    def density(self, places: Floats) -> Floats:
        u, v = self._chart(places)
        body = ramp(np.abs(v), 1.35, 0.45) * ramp(u, -0.12, 0.2) * ramp(u, 1.04, 0.72)
        strays = 0.03 * self._fullness * ramp(np.abs(v), 2, 1) * ramp(u, -0.3, 0) * (u < 1)
        density: Floats = np.maximum(body, strays) * (places[:, 2] > -15)
        return density

    def grow(self, side: int, space: HeadSpace, colouring: Colouring, pixel: float) -> Strands:
        """Side -1 is the right brow. Hairs are wider and fewer where a pixel spans many millimetres."""
        stream, places = self._stream / str(side), template_places()
        x, y, z = places.T
        region = (x * side > 0) & (x * side < 60) & (y > 7) & (y < 30) & (z > -10) & (template().eye_ring > 5)
        width = float(np.clip(0.12 * pixel, TRUE_WIDTH, 0.2))
        area = 1.35 * self._half_widths.mean() * (self._outer - self._inner)
        count = int(self._cover * area / (0.7 * width * self._length))
        # Hairs lean outwards, so they are rooted short of where they show.
        lead = np.array([side * 0.35 * self._length, 0.6, 0], np.float32)
        follicles = plant(region, lambda at: self.density(at + lead), count, stream.rng("roots"))
        u, v = self._chart(follicles.places + lead)
        slope = np.arctan(self._middle(np.abs(follicles.places[:, 0]) + 3, 1))
        turn, stretch, rise = stream.rng("hairs").normal(size=(len(follicles), 3)).T

        # Upright at the inner end; farther out, the upper and lower hairs lean together.
        upright = ramp(u, 0.3, -0.03)
        angle = slope * (1 - upright) + 1.3 * upright + (0.1 - 0.36 * v.clip(-1, 1)) * (1 - upright)
        angle = (angle + self._mess * turn)[:, None] - np.linspace(-0.2, 0.3, POINTS - 1)
        normals = unit(follicles.read(space.normals))[:, None]
        outward = unit(np.cross([0, side, 0], normals))
        upward = side * np.cross(normals, outward)
        lift = (0.22 + 0.1 * np.abs(rise))[:, None] * np.linspace(1.6, -0.7, POINTS - 1)
        steps = (
            outward * np.cos(angle)[..., None] + upward * np.sin(angle)[..., None] + normals * lift[..., None]
        )
        length = self._length * (1 - 0.3 * upright) * np.exp(0.18 * stretch)
        steps = np.pad(steps * (length / (POINTS - 1))[:, None, None], ((0, 0), (1, 0), (0, 0)))
        points = follicles.read(space.skin)[:, None] + steps.cumsum(axis=1)
        points[:, 1:] += 0.12 * wanderings(len(points), np.linspace(0, 1, POINTS - 1), 1, stream.rng("bends"))

        fibres = Fibres(points, np.zeros(points.shape[:2]), np.zeros(len(points)), np.ones(len(points)))
        radii = (
            np.outer(0.75 + 0.35 * self.density(follicles.places + lead), [0.9, 1, 0.75, 0.2]) * width / 2000
        )
        name, face_class = ("left", FaceClass.LEFT_BROW) if side > 0 else ("right", FaceClass.RIGHT_BROW)
        colours = colouring.paint(fibres, stream.rng("colours"))
        return Strands(f"{name} brow", space.to_world(points), radii, colours, face_class, roughness=0.6)


def brow_colouring(scalp: Colouring) -> Colouring:
    """Brows are darker than fair hair, go grey later, and aren't dyed."""
    return replace(
        scalp, melanin=0.42 + 0.52 * scalp.melanin, grey=0.6 * scalp.grey**2, dye="none", bleach="none"
    )
