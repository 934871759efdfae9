"""Eyeshadow, eyeliner and lipstick. Mascara is drawn here too, and the lashes wear it."""

from dataclasses import asdict, dataclass

import numpy as np

from farm.faces.identity import Identity
from farm.faces.scene import Attributes
from farm.faces.skin.atlas import Atlas
from farm.faces.skin.regions import LIP_EDGE
from farm.faces.streams import Stream
from farm.geometry.arrays import Floats, mix, ramp
from farm.geometry.colour import hex_colour
from farm.spec.person import MakeupSpec

USUAL_CHANCES = {
    "eyeshadow": 0.55,
    "eyeliner": 0.65,
    "mascara": 0.85,
    "lipstick": 0.65,
}  # for those who wear any
EYESHADOWS = (
    "#5a4036",
    "#6b4a3a",
    "#3a3236",
    "#8a6450",
    "#7a4e55",
    "#4c4a58",
    "#96704a",
    "#5a3f62",
    "#3f5a6a",
)
LIPSTICKS = (
    "#a3222c",
    "#8c1f2b",
    "#b4505a",
    "#b8646a",
    "#a85a52",
    "#7a2a3a",
    "#bd4a62",
    "#9a5048",
    "#5e2230",
)
LINER = np.full(3, 0.012, np.float32)


@dataclass(frozen=True)
class Makeup:
    eyeshadow: bool
    eyeliner: bool
    mascara: bool
    lipstick: bool

    @property
    def attributes(self) -> Attributes:
        return asdict(self)


def draw_makeup(spec: MakeupSpec, identity: Identity, stream: Stream) -> Makeup:
    wears_any = identity.age >= 16 and stream.chance("any", 0.55 if identity.sex == "female" else 0.015)
    chances = {name: usual * wears_any for name, usual in USUAL_CHANCES.items()} | spec.model_dump(
        exclude_none=True
    )
    return Makeup(**{name: stream.chance(name, chance) for name, chance in chances.items()})


def apply_makeup(canvas: Atlas, makeup: Makeup, albedo: Floats, roughness: Floats, stream: Stream) -> None:
    near_eyes = canvas.eye_ring < 14
    ring, side, y = canvas.eye_ring[near_eyes], canvas.axes[0][near_eyes], canvas.axes[1][near_eyes]
    above = ramp(y, -2, 1)
    if makeup.eyeshadow:
        rng = stream.rng("eyeshadow")
        cover = ramp(ring, rng.uniform(10, 13), 6) * above + 0.6 * ramp(ring, 7.5, 4) * (1 - above)
        cover *= rng.uniform(0.4, 0.85) * ramp(ring, 2, 3) * (0.5 + 0.5 * ramp(side, 16, 38))
        albedo[near_eyes] = mix(albedo[near_eyes], hex_colour(rng.choice(EYESHADOWS)), cover[:, None])
    if makeup.eyeliner:
        rng = stream.rng("eyeliner")
        edge = 3.9 + rng.uniform(0.6, 2) * ramp(side, 16, 42) * above
        line = ramp(ring, edge + 0.5, edge) * ramp(ring, 1.6, 2.4) * np.maximum(above, rng.uniform(-0.5, 0.9))
        tip = 45 + rng.uniform(0, 7)
        wing = (
            ramp(np.abs(y - 1.2 - 0.45 * (side - 44)), 0.25 + 0.9 * ramp(side, tip, 43), 0)
            * ramp(side, 42, 44)
            * (side < tip)
        )
        albedo[near_eyes] = mix(albedo[near_eyes], LINER, 0.95 * np.maximum(line, wing)[:, None])
    if makeup.lipstick:
        rng = stream.rng("lipstick")
        near_lips = canvas.mouth_ring < LIP_EDGE + 1
        ring = canvas.mouth_ring[near_lips]
        cover = ramp(ring, LIP_EDGE + 0.3, LIP_EDGE - 0.15) * ramp(ring, 0.5, 1.8)
        colour = hex_colour(rng.choice(LIPSTICKS))
        albedo[near_lips] = mix(albedo[near_lips], colour, rng.uniform(0.5, 0.95) * cover[:, None])
        roughness[near_lips] = mix(roughness[near_lips], np.array(rng.uniform(0.2, 0.5)), cover)
