"""Dyes, patterns and weaves, as small maps that tile."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Literal

import numpy as np
from scipy.ndimage import gaussian_filter

from farm.faces.scene import Material
from farm.faces.streams import Stream
from farm.faces.wardrobe.pieces import MM
from farm.geometry.arrays import Floats, mix, ramp
from farm.geometry.colour import LUMINANCE, hex_colour
from farm.spec.wardrobe import Colour, Pattern

type Weave = Literal["jersey", "poplin", "twill", "pique", "rib", "knit", "felt", "nylon", "straw"]
type Colours = Mapping[Colour, float]
type Patterns = Mapping[Pattern, float]

PIXELS = 256
DYES: dict[Colour, tuple[str, str]] = {
    "black": ("#19191b", "#262526"),
    "charcoal": ("#35373b", "#4b4a4a"),
    "grey": ("#707275", "#a3a3a2"),
    "white": ("#d4d6da", "#dedcd7"),
    "cream": ("#d6cdb8", "#c9bda4"),
    "beige": ("#b5a183", "#98805c"),
    "brown": ("#46322a", "#74513a"),
    "navy": ("#1c2238", "#283855"),
    "blue": ("#2c4c8c", "#4c6c94"),
    "light_blue": ("#86a8cc", "#adc2da"),
    "teal": ("#1f5459", "#438a8c"),
    "green": ("#23402f", "#467650"),
    "olive": ("#44462e", "#6b6a48"),
    "yellow": ("#bd922f", "#dcc050"),
    "orange": ("#a4502a", "#d8712c"),
    "red": ("#8d1f22", "#b4312e"),
    "burgundy": ("#481a24", "#6c2733"),
    "pink": ("#d4a8ac", "#bf6684"),
    "purple": ("#452f5c", "#8a76a6"),
}
EVERYDAY: Colours = dict.fromkeys(DYES, 1.0) | {
    "black": 5,
    "charcoal": 2.5,
    "grey": 3,
    "white": 3,
    "navy": 3.5,
    "blue": 2,
}
SOBER: Colours = {"black": 4, "charcoal": 4, "navy": 4, "grey": 2, "brown": 1.5, "beige": 1, "olive": 0.7}
SHIRTING: Colours = {"white": 7, "light_blue": 4, "cream": 1, "pink": 1, "grey": 0.6, "black": 0.6}
PLAIN: Patterns = {"plain": 1}

_V, _U = np.mgrid[:PIXELS, :PIXELS].astype(np.float32) / PIXELS


@cache
def _grain(across: float, down: float) -> Floats:
    """Tiling noise with a deviation of 1, blurred by so many pixels."""
    white = np.random.default_rng(round(across * 100 + down)).standard_normal((PIXELS, PIXELS), np.float32)
    blurred: Floats = gaussian_filter(white, (down, across), mode="wrap")
    return (blurred - blurred.mean()) / blurred.std()


def _wave(phase: Floats) -> Floats:
    return np.cos(2 * np.pi * phase)


def _band(phase: Floats, share: float) -> Floats:
    return ramp(np.abs(phase % 1 - 0.5), share / 2 + 0.02, share / 2 - 0.02)


@cache
def _threads(weave: Weave) -> tuple[Floats, Floats | None]:
    """A weave's shading, and its relief where that is coarse enough to be worth a bump map."""
    depth = 0.0
    match weave:
        case "rib":
            lie, contrast, depth = _wave(18 * _U), 0.16, 0.3
        case "knit":
            wale = np.abs(8 * _U % 1 - 0.5) * 2
            lie = np.sin(np.pi * wale) * (1.5 + 0.6 * _wave(14 * _V + 0.9 * wale)) - 1
            contrast, depth = 0.2, 0.7
        case "straw":
            lie, contrast, depth = _wave(16 * _V) * 0.6 + _wave(20 * _U) * _wave(8 * _V) * 0.7, 0.16, 0.25
        case "twill":
            lie, contrast = _wave(32 * (_U + _V)) + 0.5 * _grain(0.7, 3), 0.07
        case "pique":
            lie, contrast = _wave(28 * _U) * _wave(28 * _V), 0.16
        case "jersey":
            lie, contrast = _wave(48 * _U) + 0.7 * _grain(3, 0.8), 0.035
        case "felt":
            lie, contrast = _grain(1.5, 1.5) + 0.3 * _grain(6, 6), 0.05
        case "poplin" | "nylon":
            lie, contrast = _grain(4, 0.6) + _grain(0.6, 4), 0.014
    shading = 1 + contrast * (lie - lie.mean()) + 0.025 * _grain(1.6, 1.6) + 0.012 * _grain(9, 9)
    return shading, lie * depth * MM if depth else None


def _printed(pattern: Pattern, ground: Floats, rng: np.random.Generator) -> Floats:
    """The colours of one tile."""
    light = float((ground * LUMINANCE).sum()) > 0.2
    contrasts: list[Colour] = ["navy", "black", "blue", "burgundy"] if light else ["white", "cream", "grey"]
    second = dye(contrasts[rng.integers(len(contrasts))], rng)
    third = dye(list(DYES)[rng.integers(len(DYES))], rng)
    layers: list[tuple[Floats, Floats]] = []
    match pattern:
        case "heather":
            flecks = 0.17 * _grain(3.5, 0.8) + 0.1 * _grain(1, 1)
            layers = [(ground * 0.4, (-flecks * 1.5).clip(0, 1)), (ground * 1.2 + 0.07, flecks.clip(0, 1))]
        case "stripes":
            layers = [(second, _band(_V * rng.integers(1, 6), rng.uniform(0.2, 0.5)))]
        case "pinstripes":
            layers = [(second, (0.7 if light else 0.25) * _band(_U * rng.integers(6, 12), 0.16))]
        case "check":
            count = rng.integers(4, 9)
            layers = [
                (second if light else ground * 0.2, (_band(_U * count, 0.5) + _band(_V * count, 0.5)) / 2)
            ]
        case "plaid":
            for axis in (_U, _V):
                layers += [
                    (ground * 0.1, 0.6 * _band(axis, 0.42)),
                    (third, 0.4 * _band(axis + 0.3, 0.1)),
                    (second, 0.35 * _band(axis + 0.5, 0.04)),
                ]
        case "dots":
            count = rng.integers(2, 6)
            spots = _wave(_U * count) * _wave(_V * count)
            layers = [(second, ramp(spots, 0.72, 0.8))]
        case "floral":
            layers = [(mix(ground, dye("green", rng), 0.7), ramp(_grain(5, 8), 0.9, 1.1))]
            for n, (u, v) in enumerate((rng.random(2) + np.arange(7)[:, None] * (0.143, 0.43)).tolist()):
                du, dv = (_U - u) % 1 - 0.5, (_V - v) % 1 - 0.5
                petals = np.hypot(du, dv) / (0.085 + 0.022 * np.cos(5 * np.arctan2(dv, du) + n))
                layers.append((third if n % 2 else second, ramp(petals, 1, 0.85) * ramp(petals, 0.2, 0.3)))
        case "camouflage":
            layers = [
                (ground * 0.35, ramp(_grain(20, 11), 0.3, 0.4)),
                (mix(ground, dye("beige", rng), 0.4), ramp(_grain(17, 10), 0.7, 0.8)),
            ]
    tile = ground.astype(np.float32)[:, None, None]
    for colour, cover in layers:
        tile = mix(tile, colour.astype(np.float32)[:, None, None], cover)
    return tile


def dye(colour: Colour, rng: np.random.Generator) -> Floats:
    first, second = DYES[colour]
    return mix(hex_colour(first), hex_colour(second), rng.random())


def plastic(colour: Floats, roughness: float = 0.3) -> Material:
    return Material(colour=colour, roughness=roughness)


def metal(colour: Floats) -> Material:
    return Material(colour=colour, roughness=0.3, metallic=1.0)


STEEL = metal(np.full(3, 0.6))
BLACK_PLASTIC = plastic(np.full(3, 0.012), 0.45)


@dataclass(frozen=True, eq=False)
class Look:
    """The colour and pattern of one item, and the stream from which it draws its cut."""

    colour: Colour
    pattern: Pattern
    stream: Stream

    @property
    def dye(self) -> Floats:
        return dye(self.colour, self.stream.rng("dye"))

    def between(self, name: str, low: float, high: float) -> float:
        return self.stream.number(name, [low, high])

    def part(self, name: str, colours: Colours, patterns: Patterns = PLAIN) -> "Look":
        """The look of a layer or a trim."""
        stream = self.stream / name
        return Look(stream.choice("colour", colours), stream.choice("pattern", patterns), stream)

    def cloth(self, weave: Weave, *, patterned: bool = True) -> Material:
        pattern = self.pattern if patterned or self.pattern == "heather" else "plain"
        shading, relief = _threads(weave)
        tile = (_printed(pattern, self.dye, self.stream.rng("pattern")) * shading).clip(0, 0.85)
        return Material(
            colour_map=np.ascontiguousarray(np.moveaxis(tile, 0, -1), np.float32),
            height_map=relief,
            roughness=0.45 if weave == "nylon" else 0.85,
            specular=0.4 if weave == "nylon" else 0.15,
        )
