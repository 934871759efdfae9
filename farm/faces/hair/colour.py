"""The colour of hair: pigment, greying, bleach and dye."""

from dataclasses import dataclass

import numpy as np

from farm.faces.hair.fibres import Fibres
from farm.faces.identity import Identity
from farm.faces.scene import Attributes
from farm.faces.streams import Stream
from farm.geometry.arrays import Floats, mix, ramp
from farm.geometry.colour import hex_colour
from farm.spec.hair import Bleach, Dye, HairSpec

# From the least melanin to the most.
ASH = np.log([hex_colour(code) for code in ("#d2ba98", "#9e856a", "#6a5443", "#3a2c23", "#171413")])
GINGER = np.log([hex_colour(code) for code in ("#d9ad80", "#ad6f44", "#7c4326", "#492316", "#1d1310")])
WHITE = hex_colour("#cfcdca")
DYES: dict[Dye, str] = {
    "black": "#151314", "brown": "#4a3021", "auburn": "#74341c", "burgundy": "#521825", "red": "#a3241c",
    "pink": "#d9809f", "purple": "#5b3585", "blue": "#27508f", "green": "#1f8577",
}  # fmt: skip


def pigment(melanin: float, redness: float) -> Floats:
    scale = mix(ASH, GINGER, redness)
    return np.exp([np.interp(melanin, np.linspace(0, 1, len(scale)), part) for part in scale.T]).astype(
        np.float32
    )


@dataclass(frozen=True)
class Colouring:
    melanin: float
    redness: float
    grey: float
    dye: Dye = "none"
    bleach: Bleach = "none"
    bleached_melanin: float = 0.1
    regrowth: float = 0.0  # mm of root in the natural colour

    @property
    def at_roots(self) -> Floats:
        return mix(pigment(self.melanin, self.redness), WHITE * 0.7, self.grey**1.5)

    @property
    def fairness(self) -> float:
        return float(ramp(self.melanin, 0.7, 0.2))

    @property
    def name(self) -> str:
        """What an onlooker would call it."""
        if self.dye != "none":
            return "red" if self.dye in ("auburn", "burgundy") else self.dye
        if self.bleach == "full":
            return "blond"
        if self.grey > 0.4:
            return "white" if self.grey > 0.85 else "grey"
        if self.redness > 0.6 and self.melanin < 0.7:
            return "red"
        return "blond" if self.melanin < 0.36 else "brown" if self.melanin < 0.84 else "black"

    @property
    def attributes(self) -> Attributes:
        return {
            "hair_colour": self.name,
            "hair_melanin": self.melanin,
            "hair_redness": self.redness,
            "hair_grey": self.grey,
            "hair_dye": self.dye,
            "hair_bleach": self.bleach,
        }

    def paint(self, fibres: Fibres, rng: np.random.Generator) -> Floats:
        """(S, K, 3) colours."""
        shade, ageing, lot = rng.random((len(fibres.points), 3), np.float32).T
        streaks, lengths = fibres.streaks.astype(np.float32), fibres.lengths
        # The temples go grey first.
        temples = ramp(np.abs(fibres.points[:, 0, 0]), 45, 70) - 0.4
        white = ageing < self.grey + self.grey * (1 - self.grey) * (temples + 0.45 * streaks)
        natural = np.where(white[:, None], WHITE, pigment(self.melanin, self.redness))
        colours = np.repeat(natural[:, None], lengths.shape[1], axis=1)
        grown = ramp(lengths, 0.3 * self.regrowth - 1, 1.5 * self.regrowth)
        if self.dye != "none":
            colours = mix(colours, hex_colour(DYES[self.dye]), 0.96 * grown[..., None])
        if self.bleach != "none":
            if self.bleach == "highlights":
                grown = grown * ramp(streaks + lot, 0.5, 2)[:, None] * 0.7
            if self.bleach == "ombre":
                grown = ramp(lengths + 20 * streaks[:, None], 70, 300) ** 2 * 0.7
            colours = mix(colours, pigment(self.bleached_melanin, 0.2), grown[..., None])
        # Absorption varies from hair to hair and from lock to lock, and the sun fades the ends.
        depth = (1 + 0.2 * (shade - 0.5) - 0.06 * streaks)[:, None] + 0.22 * ramp(
            lengths, 90, 0
        ) * self.fairness
        depth -= 0.07 * np.minimum(lengths / 250, 1)
        painted: Floats = np.exp(np.log(colours, dtype=np.float32) * depth.astype(np.float32)[..., None])
        painted *= np.exp(0.13 * np.minimum(streaks, 1.2) + 0.5 * (lot - 0.7))[:, None, None]
        return painted


def draw_colouring(spec: HairSpec, identity: Identity, skin_tone: float, stream: Stream) -> Colouring:
    age = identity.age
    fair = float(ramp(identity.ancestry_shares[2], 0.2, 0.7) * ramp(skin_tone, 0.6, 0.3))
    darkest = stream.number("darkest", [0.83, 1])
    melanin = darkest - fair * stream.number("fairness", [0.03, 0.8 if age > 14 else 0.84])
    ginger = stream.chance("ginger", 0.09 * fair)
    redness = stream.number("warmth", [0.7, 1] if ginger else [0, 0.25])
    if ginger:
        melanin = 0.2 + 0.4 * melanin
    grey = float(ramp(age - stream.number("greying age", [30, 52]), 0, 38)) * 0.97

    woman = identity.sex == "female"
    keen = 0.0 if age < 15 else 1.0 if woman else 0.12
    vivid = keen * (0.7 if age < 40 else 0.1)
    cover = keen * (1 + 4 * grey)
    dyes: dict[Dye, float] = {"none": 100, "black": 2 * cover, "brown": 4 * cover, "auburn": 3 * cover}
    dyes |= {
        "burgundy": 1.5 * keen,
        "red": vivid,
        "pink": vivid,
        "purple": vivid,
        "blue": vivid,
        "green": vivid,
    }
    # A natural colour that was asked for isn't covered up by default.
    natural = any(asked is not None for asked in (spec.melanin, spec.redness, spec.grey))
    dye = stream.choice("dye", spec.dye or ("none" if natural or spec.bleach not in (None, "none") else dyes))
    keen *= (0.35 + fair) * (dye == "none" and not natural) * (1 - grey)
    bleaches: dict[Bleach, float] = {
        "none": 100,
        "full": 10 * keen,
        "highlights": 13 * keen,
        "ombre": 7 * keen,
    }
    if spec.melanin is not None:
        melanin = stream.number("melanin", spec.melanin)
    return Colouring(
        melanin,
        redness if spec.redness is None else stream.number("redness", spec.redness),
        grey if spec.grey is None else stream.number("grey", spec.grey),
        dye,
        stream.choice("bleach", spec.bleach or bleaches),
        min(stream.number("lift", [0, 0.22]) + 0.12 * melanin, melanin),
        max(stream.number("regrowth", [-10, 40]), 0),
    )
