"""The skin's colour: a tone, varied by melanin and blood from place to place."""

from dataclasses import dataclass

import numpy as np

from farm.faces.identity import Identity
from farm.faces.skin.atlas import Atlas, atlas
from farm.faces.skin.regions import LIP_EDGE, blob, lash_lines, lower_lip_side, nostrils
from farm.faces.streams import Stream
from farm.faces.template import template
from farm.geometry.arrays import Floats, mix, ramp
from farm.geometry.noise import noise
from farm.spec.person import SkinSpec

# Diffuse albedo from the lightest skin to the darkest, at even steps of tone.
TONES = np.array(
    [
        (0.63, 0.46, 0.395), (0.56, 0.38, 0.305), (0.46, 0.295, 0.21), (0.34, 0.202, 0.135), (0.22, 0.12, 0.076),
        (0.122, 0.065, 0.042), (0.058, 0.033, 0.024),
    ]
)  # fmt: skip
TONE_BY_ANCESTRY = np.array([0.87, 0.29, 0.1])
# How much of each channel a unit of pigment absorbs.
MELANIN = np.array([0.62, 0.84, 1.0], np.float32)
BLOOD = np.array([0.2, 0.85, 0.72], np.float32)
LIP_BLOOD = np.array([0.2, 0.9, 0.55], np.float32)  # under thinner skin, and so pinker
VEIN = np.array([1.0, 0.85, 0.6], np.float32)
MOUTH_INTERIOR = np.array([0.2, 0.045, 0.045], np.float32)
WET_TISSUE = np.array([0.52, 0.23, 0.2], np.float32)

BROAD_SIZE = 192


@dataclass(frozen=True, eq=False)
class Complexion:
    tone: float
    colour: Floats  # the albedo of an even patch
    freckles: float
    blemishes: float


def draw_complexion(spec: SkinSpec, identity: Identity, stream: Stream) -> Complexion:
    rng = stream.rng("complexion")
    usual_tone = np.clip(TONE_BY_ANCESTRY @ identity.ancestry_shares + rng.normal(0, 0.1), 0, 1)
    tone = float(usual_tone) if spec.tone is None else stream.number("tone", spec.tone)
    usual_freckles = rng.uniform(0.2, 1) * (rng.random() < np.interp(tone, [0, 0.3, 0.7], [0.25, 0.06, 0.02]))
    freckles = float(usual_freckles) if spec.freckles is None else stream.number("freckles", spec.freckles)
    logs = [np.interp(tone, np.linspace(0, 1, len(TONES)), channel) for channel in np.log(TONES).T]
    sallow = rng.normal(0, 0.04) + 0.06 * (identity.ancestry_shares[1] - 0.3)
    colour = np.exp(logs - rng.normal(0.03, 0.06) * BLOOD - sallow * np.array([0, 0, 1]))
    return Complexion(tone, colour.astype(np.float32), freckles, stream.number("blemishes", spec.blemishes))


def _broad_pigments(complexion: Complexion, age: float, rng: np.random.Generator) -> Floats:
    """Melanin, blood and the blue of veins, at the scale of cheeks and eye sockets."""
    canvas = atlas(BROAD_SIZE)
    uneven = 0.6 + 0.7 * complexion.blemishes + age / 110
    dark = float(ramp(complexion.tone, 0.2, 0.7))
    sockets = ramp(canvas.eye_ring, 13, 6)
    under_eyes = blob(canvas, (24, -10, 15), (13, 6, 25))
    flush = rng.uniform(0.5, 1.5) * (
        rng.uniform(0.1, 0.3) * blob(canvas, (41, -32, 10), (21, 19, 35))
        + rng.uniform(0.1, 0.28) * blob(canvas, (5, -37, 35), (15, 14, 20))
        + 0.16 * blob(canvas, (16, -43, 24), (6, 6, 12))
        + rng.uniform(0, 0.14) * blob(canvas, (0, -98, 22), (19, 13, 25))
        + rng.uniform(0, 0.1) * blob(canvas, (0, 22, 28), (28, 18, 25))
        + 0.24 * canvas.spread(template().ear)
    )
    blood = flush + 0.13 * sockets + 0.036 * uneven * noise(canvas.points, 22, rng, octaves=3)
    melanin = (
        (rng.uniform(0.03, 0.26) + 0.15 * dark) * sockets
        + rng.uniform(0.05, 0.25) * under_eyes
        + (rng.uniform(0, 0.08) + 0.25 * dark) * blob(canvas, (12, -72, 22), (24, 22, 30))
        + (rng.uniform(-0.03, 0.1) + 0.12 * dark) * blob(canvas, (10, 50, 10), (65, 30, 60))
        - (0.03 + 0.18 * dark) * blob(canvas, (34, -25, 15), (22, 12, 30))
        + 0.036 * uneven * noise(canvas.points, 30, rng, octaves=3)
    )
    veins = rng.uniform(0.03, 0.2) * (1 - dark) * (under_eyes + blob(canvas, (15, 1, 15), (5, 9, 20)))
    return np.stack([melanin, blood * (1 - 0.6 * dark), veins], axis=-1).astype(np.float32)


def _marks(
    canvas: Atlas, complexion: Complexion, age: float, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """The melanin of freckles, moles and age spots, and the blood of pimples and small vessels."""
    broad, middle = atlas(BROAD_SIZE), atlas(min(canvas.size, 512))
    bare = ramp(broad.eye_ring, 6, 10) * ramp(broad.mouth_ring, 7, 9)
    sunny = bare * (0.12 + 0.88 * blob(broad, (18, -18, 25), (42, 30, 50)))
    uneven = 0.6 + 0.6 * complexion.blemishes + age / 100
    ragged = noise(middle.points, 3.2, rng, octaves=2)
    melanin = (
        0.3 * middle.spots(sunny, 250 + 13000 * complexion.freckles**1.5, 0.55, rng) * (1 + 0.3 * ragged)
        + 0.3
        * ramp(
            middle.spots(bare, 260 * complexion.blemishes * float(ramp(age, 35, 85)) + 30, 1.6, rng)
            * (1 + 0.35 * ragged),
            0.3,
            1.3,
        )
        + 0.022 * uneven * ragged
    )
    blotches = noise(middle.points, 4.5, rng, octaves=2)
    pimples = middle.spots(
        bare, 260 * complexion.blemishes**2 * np.interp(age, [9, 16, 40], [0.1, 1.5, 0.5]), 1.0, rng
    )
    blood = 0.36 * pimples + 0.032 * uneven * blotches
    moles = ramp(canvas.spots(bare, 45 * complexion.blemishes, 0.6, rng), 0.2, 1.1)
    return canvas.enlarge(melanin) + 1.15 * moles, canvas.enlarge(blood)


def paint_pigment(canvas: Atlas, complexion: Complexion, age: float, shade: Floats, stream: Stream) -> Floats:
    """The albedo. `shade` is a map of extra darkness in pores and creases."""
    rng = stream.rng("lips")
    pigments = canvas.enlarge(_broad_pigments(complexion, age, stream.rng("regions")))
    melanin, blood = _marks(canvas, complexion, age, stream.rng("marks"))
    border, dark = rng.uniform(0.4, 1.3), float(ramp(complexion.tone, 0.3, 0.8))
    lip = ramp(canvas.mouth_ring, LIP_EDGE + border, LIP_EDGE - border)
    pinker = ramp(canvas.mouth_ring, 6, 2.5) * (0.45 + 0.55 * ramp(lower_lip_side(canvas.size), -0.1, 0.1))
    lip_melanin = rng.uniform(-0.04, 0.22) + dark * (0.1 - rng.uniform(0.5, 1.1) * pinker)
    lip_blood = (
        rng.uniform(0.3, 0.75) * np.interp(age, [20, 85], [1, 0.65]) * (1 - 0.5 * dark)
        + (0.1 + 0.25 * dark) * pinker
    )
    pigments[..., 0] += melanin + 0.7 * shade + lip * lip_melanin.astype(np.float32)
    pigments[..., 1] += blood + 0.45 * shade
    pigments[..., 2] += lip * np.float32(rng.uniform(0.03, 0.16))
    albedo: Floats = complexion.colour * np.exp(-pigments @ np.stack([MELANIN, BLOOD, VEIN]))
    on_lips = lip > 0
    albedo[on_lips] *= np.exp(-(lip * lip_blood)[on_lips, None] * LIP_BLOOD)
    # The lashes' roots and the nostrils' hair are too dense to grow as strands.
    albedo *= (1 - stream.number("lash roots", [0.3, 0.75]) * lash_lines(canvas.size))[..., None]
    albedo *= (1 - stream.number("nostrils", [0.4, 0.8]) * nostrils(canvas.size))[..., None]

    for ring, start, end, colour in (
        (canvas.eye_ring, 3.2, 1.4, WET_TISSUE * (1 - 0.55 * dark)),
        (canvas.mouth_ring, 1.6, 0.2, WET_TISSUE * (0.8, 0.55, 0.6)),
        (canvas.mouth_ring, 0, -3, MOUTH_INTERIOR),
    ):
        inside = ring < start
        albedo[inside] = mix(albedo[inside], colour, ramp(ring[inside], start, end)[:, None])
    return albedo
