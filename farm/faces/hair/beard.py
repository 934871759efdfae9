"""Facial hair, which rides on the skin and so follows the expression."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from farm.classes import FaceClass
from farm.faces.hair.colour import Colouring
from farm.faces.hair.combing import DOWN, LEFT, flatten
from farm.faces.hair.fibres import Texture, multiply, nearest
from farm.faces.hair.follicles import Follicles, plant, template_places
from farm.faces.hair.hairline import bearing
from farm.faces.hair.headspace import HeadSpace
from farm.faces.hair.styles import coiled_share
from farm.faces.identity import Identity
from farm.faces.scene import Strands
from farm.faces.streams import Stream
from farm.faces.template import template
from farm.geometry.arrays import Bools, Floats, mix, ramp, unit
from farm.geometry.noise import noise
from farm.spec.hair import BeardStyle

GUIDES = 600
STEPS = 8
TRUE_WIDTH = 0.11
WHOLE = ("moustache", "patch", "chin", "corners", "cheeks")


@dataclass(frozen=True)
class Cut:
    weight: float  # how common it is among men
    zones: tuple[str, ...]
    length: tuple[float, float]


CUTS: dict[BeardStyle, Cut] = {
    "shaved": Cut(42, (), (0, 0)),
    "stubble": Cut(19, WHOLE, (1.2, 3.2)),
    "short": Cut(13, WHOLE, (5, 11)),
    "full": Cut(7, WHOLE, (15, 30)),
    "long": Cut(1.5, WHOLE, (45, 95)),
    "goatee": Cut(2.5, ("patch", "chin"), (8, 26)),
    "circle": Cut(6, ("moustache", "patch", "chin", "corners"), (6, 15)),
    "moustache": Cut(5, ("moustache",), (7, 14)),
    "horseshoe": Cut(0.8, ("moustache", "corners"), (8, 13)),
    "chinstrap": Cut(1.5, ("jaw",), (5, 14)),
    "mutton_chops": Cut(0.6, ("chops",), (11, 22)),
    "soul_patch": Cut(0.8, ("patch",), (6, 10)),
}


def _maturity(identity: Identity) -> float:
    return float(ramp(identity.age, 15, 25)) * (identity.sex == "male")


def usual_beards(identity: Identity) -> dict[BeardStyle, float]:
    grown = _maturity(identity)
    keen = grown * (1 - 0.7 * float(identity.ancestry_shares[1]))
    weights = {name: cut.weight * keen for name, cut in CUTS.items()}
    return weights | {"shaved": CUTS["shaved"].weight * grown, "none": 60 * (1 - grown)}


def beard_colouring(scalp: Colouring) -> Colouring:
    """A beard is redder than the scalp's hair, and goes grey sooner."""
    redness, grey = min(scalp.redness + 0.15, 1), scalp.grey**0.8
    melanin = 0.22 + 0.76 * scalp.melanin
    return replace(scalp, melanin=melanin, redness=redness, grey=grey, dye="none", bleach="none")


@cache
def _region() -> Bools:
    x, y, z = template_places().T
    region: Bools = (y < 4) & (y > -135) & (z > -72) & (template().mouth_ring > 7) & (template().ear < 0.02)
    region &= (y < -42) | (z < -10) & (np.abs(x) > 40)
    return region


class Beard:
    def __init__(self, style: BeardStyle, identity: Identity, stream: Stream) -> None:
        self._cut, self._stream = CUTS[style], stream
        self._length = stream.number("length", list(self._cut.length))
        self._cheek_line = stream.number("cheek line", [-9, 5])
        self._chin_width = stream.number("chin width", [20, 29])
        self._softness = stream.number("softness", [7, 14])
        self._curl = stream.number("curl", [0.4, 0.75]) + 0.5 * coiled_share(identity)
        sparse = 0.4 * float(identity.ancestry_shares[1]) + 0.3 * float(ramp(identity.age, 28, 16))
        self._thickness = stream.number("thickness", [0.7, 1]) * (1 - sparse)

    def _zones(self, places: Floats, names: tuple[str, ...]) -> Floats:
        x, y, z = np.abs(places[:, 0]), places[:, 1], places[:, 2]
        soft, around = self._softness, bearing(places)
        off_lips = ramp(np.hypot(x / 27.5, (y + 68) / 11.5), 0.95, 1.15)
        neck = ramp(z - np.interp(y, [-132, -112, -85, -50, -40], [-34, -52, -64, -62, -56]), -2, 1.5 * soft)
        cheek_line = np.interp(around, [18, 26, 42, 56, 64, 70], [-60, -57, -48, -35, -18, 8])
        below = cheek_line + self._cheek_line * ramp(around, 66, 54) - y
        # The hollows beside the patch under the lip stay thin.
        hollows = 1 - 0.85 * ramp(np.hypot((x - 16) / 12, (y + 83) / 9), 1.25, 0.6) * (z > 0)
        whiskers = ramp(below, -soft, 1.3 * soft) * neck * hollows
        front = ramp(z, -30, -14)
        jawline = np.interp(z, [-55, -45, -34, -6, 20], [5, -48, -70, -89, -94])
        zones = {
            "moustache": ramp(y + 0.008 * x**2, -44, -49) * ramp(x, 35, 28) * (y > -69) * (z > 5),
            "patch": ramp(x + 0.35 * (-78 - y), 12, 7) * ramp(y, -95, -89) * (y < -70) * (z > 5),
            "chin": ramp(x - self._chin_width, 5, -4) * ramp(y, -87, -95) * front,
            "corners": ramp(np.abs(x - 30), 8, 3.5) * ramp(y, -55, -63) * ramp(z, -14, -5),
            "cheeks": whiskers * ((x > 24) | (y < -76)),
            "jaw": whiskers * ramp(y - jawline, 4, -4) * ramp(y - jawline, -42, -28),
            "chops": whiskers * ramp(x, 36, 46) * ramp(y, -98, -86),
        }
        density: Floats = np.max([zones[name] for name in names], axis=0) * off_lips
        return density

    def _density(self, places: Floats) -> Floats:
        patchy = (1 - self._thickness) * ramp(np.abs(places[:, 0]), 25, 45) * (self._cut.zones == WHOLE)
        thinning = patchy * (1 + 0.5 * noise(places, 14, self._stream.rng("patches")))
        density: Floats = self._zones(places, self._cut.zones) * np.clip(1 - thinning, 0.1, 1)
        return density

    def shadow(self) -> Floats:
        """By vertex, the stubs of all that could grow."""
        shadow = np.zeros(len(_region()))
        strength = self._thickness * (
            0.6 if self._cut.zones == WHOLE else self._stream.number("shave", [0.15, 0.6])
        )
        shadow[_region()] = strength * self._zones(template_places()[_region()], WHOLE)
        return shadow

    def tint(self) -> Floats:
        tint = np.zeros(len(_region()))
        if self._cut.zones:
            depth = np.interp(self._length, [1, 8, 25], [0.06, 0.17, 0.45])
            tint[_region()] = depth * self._density(template_places()[_region()]) ** 2
        return tint

    def _guides(self, follicles: Follicles, space: HeadSpace) -> Floats:
        places, normals = follicles.places, unit(follicles.read(space.normals))
        x, y, z = np.abs(places[:, 0]), places[:, 1], places[:, 2]
        on_lip = ramp(y, -73, -67) * ramp(x, 40, 30)
        lengths = self._length * (0.6 + 0.4 * self._density(places))
        longest: Floats = np.interp(y, [-105, -82, -45, -10], [100, 42, 20, 10]) * (1 - 0.5 * ramp(x, 25, 60))
        longest = mix(longest, 7.5 + 0.25 * x, on_lip)
        lengths = np.minimum(lengths, np.where((y > -88) & (y < -70) & (x < 22) & (z > 5), 14, longest))

        veer = noise(places, 9, self._stream.rng("veer"))[:, None]
        sideways = np.sign(places[:, 0]) * mix(np.array(-0.15), 0.15 + x / 28, on_lip)
        flow = flatten(DOWN + np.outer(sideways, LEFT) + np.outer(ramp(y, -98, -110), [0, 0, 0.6]), normals)
        flow += 0.25 * veer * np.cross(normals, flow)
        points = [follicles.read(space.skin)]
        for step in range(STEPS):
            travelled = lengths[:, None] * step / STEPS
            lift = 0.22 + 0.75 * np.exp(-travelled / 7)
            fall = ramp(travelled, 3, 28) * (1 - on_lip[:, None])
            waves = 0.3 * np.sin(travelled / 6 + 3 * veer) * np.cross(normals, flow) * fall
            inward = np.outer(-places[:, 0] / 260, LEFT) - 0.05 * space.torso_forward
            direction = unit(mix(flow, space.down + inward, fall) + lift * normals + waves)
            points.append(points[-1] + direction * lengths[:, None] / STEPS)
        return np.stack(points, axis=1)

    def grow(self, space: HeadSpace, colouring: Colouring, pixel: float) -> list[Strands]:
        """Hairs are wider and fewer where a pixel spans many millimetres."""
        if not self._cut.zones:
            return []
        stream, length = self._stream, self._length
        leaders = plant(_region(), self._density, GUIDES, stream.rng("guides"))
        width = float(np.clip(0.3 * pixel, TRUE_WIDTH, 0.4))
        cover = np.interp(length, [1, 3, 8, 25, 90], [0.16, 0.45, 1.45, 3.4, 7]) * (
            0.4 + 0.6 * self._thickness
        )
        count = int(cover * leaders.area / (0.7 * width * length))
        follicles = plant(_region(), self._density, count, stream.rng("follicles"))
        texture = Texture(
            points=int(np.interp(length, [3, 8, 30, 90], [2, 4, 7, 12])),
            clump=0.35 * float(ramp(length, 4, 25)),
            ragged=0.45,
            frizz=1.6,
            flyaways=0.02,
            kink=self._curl * float(np.interp(length, [0, 8, 40], [2.5, 1.2, 2])),
        )
        which = nearest(leaders.places, follicles.places)
        streaks = stream.rng("streaks").normal(size=len(leaders))
        # The chin goes grey first.
        streaks = 0.6 * streaks + 1.5 * ramp(np.abs(leaders.places[:, 0]), 45, 15) * (
            leaders.places[:, 1] < -85
        )
        guides = self._guides(leaders, space)
        fibres = multiply(guides, streaks, which, follicles.read(space.skin), texture, stream)

        # Under a mask or a scarf, each hair is pressed down to the room at its root.
        allowed = space.room(over_masks=False)
        room = follicles.read(allowed)
        pressed = np.minimum(0.8 * room / (fibres.lengths[:, -1] + 1), 1)
        points = mix(fibres.points[:, :1], fibres.points, pressed[:, None, None])
        if length > 14:
            space.obstacles(allowed, margin=25, lowest=-130 - length).settle(
                points, 0.3 * (fibres.lengths > 0)
            )
        kept = room > 1.5
        if not kept.any():
            return []
        taper = np.linspace(1, 0.55, texture.points)
        radii = (
            np.outer(fibres.fineness * (0.7 + 0.4 * self._density(follicles.places)), taper) * width / 2000
        )
        colours = colouring.paint(fibres, stream.rng("colours"))
        return [
            Strands("beard", space.to_world(points[kept]), radii[kept], colours[kept], FaceClass.BEARD, 0.5)
        ]
