"""The light on the subject. All but the flash is baked into the environment, which costs Cycles least."""

import colorsys
from dataclasses import dataclass

import cv2
import numpy as np

from farm.assets.scenes.scenery import BroughtPlace
from farm.assets.stored import Arrays
from farm.faces.scene import Attributes, Camera, Lamp, Lighting
from farm.faces.stage.panorama import (
    DIRECTIONS,
    ELEVATIONS,
    HEIGHT,
    WIDTH,
    Place,
    cosines,
    glow,
    luminance,
    mean_light,
    on_card,
    soft_box,
    towards,
)
from farm.faces.streams import Stream
from farm.geometry.arrays import Floats, mix, ramp, unit
from farm.geometry.noise import noise
from farm.spec.stage import LightKind, LightSpec

FRONT = towards(0, 5)
ABOVE_HORIZON = ramp(ELEVATIONS, -2, 2).astype(np.float32)[:, None, None]
GROUNDS = np.array(
    [(0.2, 0.2, 0.2), (0.13, 0.16, 0.08), (0.34, 0.29, 0.22), (0.25, 0.2, 0.16), (0.4, 0.4, 0.4)]
)


@dataclass(frozen=True)
class MainLight:
    azimuth: float
    elevation: float
    hardness: float
    temperature: float

    def panel(self, softest: float, hardest: float, strength: float, tallness: float = 1.0) -> Floats:
        degrees = softest * (hardest / softest) ** self.hardness
        size = (degrees, min(degrees * tallness, 100))
        return soft_box(self.azimuth, self.elevation, size, strength * glow(self.temperature))


@dataclass(frozen=True, eq=False)
class Light:
    lighting: Lighting
    kind: LightKind
    place: Place | BroughtPlace | None  # the HDRI, if one gives the light
    attributes: Attributes


def falling_on(lighting: Lighting, point: Floats, facing: Floats) -> Floats:
    """The colour of a white matte card at a point, with nothing in the way."""
    colour = on_card(lighting.environment, facing)
    for lamp in lighting.lamps:
        offset = lamp.position - point
        colour = colour + lamp.intensity * max(float(unit(offset) @ facing), 0) / (offset @ offset)
    return colour


def _patches(wavelength: float, rng: np.random.Generator) -> Floats:
    """Noise over the sphere, (H, W, 1)."""
    coarse = noise(DIRECTIONS[2::4, 2::4], wavelength, rng, octaves=2)
    return np.asarray(cv2.resize(coarse, (WIDTH, HEIGHT)), np.float32)[..., None]


def _photographed(place: Place | BroughtPlace, main: MainLight) -> Floats:
    """The HDRI with its sun or lamps spread and dimmed, as by thin cloud or a shade."""
    light = place.light()
    ambient = light * np.minimum(1, 6 / np.maximum(luminance(light), 1e-6))[..., None]
    peaks = np.pad(light - ambient, ((0, 0), (32, 32), (0, 0)), mode="wrap")
    peaks = np.asarray(cv2.GaussianBlur(peaks, (0, 0), 0.5 + 7 * (1 - main.hardness) ** 2), "f4")[:, 32:-32]
    most = (0.9 + 2.3 * main.hardness**2) * mean_light(ambient)
    light = ambient + peaks * min(1, most / max(mean_light(peaks), 1e-6))
    return light * glow(main.temperature) ** 0.6


def _sky(main: MainLight, rng: np.random.Generator) -> Floats:
    clear = min(1.4 * main.hardness, 1)
    up = DIRECTIONS[..., 1:2].clip(0)
    blue = mix(glow(7500), glow(rng.uniform(9000, 20000)) * 0.6, np.sqrt(up))
    sky = mix(glow(7000) * (0.6 + 0.7 * up), blue, clear) * np.exp(0.25 * _patches(0.7, rng))
    sky *= 0.6 + 1.5 * np.exp(3 * (cosines(towards(main.azimuth, main.elevation)) - 1))[..., None]
    # Trees and buildings hide some of the low sky, which gives even a grey day a direction.
    skyline = rng.uniform(0, 0.35) + 0.22 * _patches(0.9, rng)
    sky = mix(sky, GROUNDS[rng.integers(len(GROUNDS))].astype("f4"), ramp(up, skyline + 0.03, skyline - 0.03))
    above = sky * ABOVE_HORIZON + main.panel(45, 2, 0.7 + 2.6 * main.hardness**1.5)
    ground = GROUNDS[rng.integers(len(GROUNDS))] * on_card(above, towards(0, 90))
    return np.asarray(above + (1 - ABOVE_HORIZON) * ground, np.float32)


def _room(main: MainLight, rng: np.random.Generator) -> Floats:
    paint = glow(main.temperature * rng.uniform(0.75, 1.05)) * np.exp(rng.normal(0, 0.04, 3)).astype("f4")
    floor = GROUNDS[rng.choice([0, 2, 3])].astype(np.float32) * 2
    walls = (
        paint
        * np.exp(0.5 * _patches(0.6, rng))
        * mix(floor, np.ones(3, "f4"), ramp(DIRECTIONS[..., 1:2], -0.6, 0))
    )
    light: Floats = walls * (0.2 - 0.13 * main.hardness) + main.panel(60, 12, 1, rng.uniform(0.7, 1.5))
    bulbs = glow(float(np.clip(main.temperature, 3200, 6000) * rng.uniform(0.7, 1)))
    for _ in range(rng.integers(0, 3)):
        size = (rng.uniform(8, 30), rng.uniform(6, 12))
        light += soft_box(rng.uniform(-180, 180), rng.uniform(35, 75), size, bulbs * rng.uniform(0.1, 0.45))
    return light


def _studio(main: MainLight, rng: np.random.Generator) -> Floats:
    white = glow(main.temperature)
    light = main.panel(55, 8, 1, rng.uniform(1, 1.4)) + white * rng.uniform(0.02, 0.09)
    other_side = -np.copysign(1, main.azimuth)
    light += soft_box(
        other_side * rng.uniform(10, 60), rng.uniform(-25, 10), (55, 55), white * rng.uniform(0.04, 0.22)
    )
    return light + soft_box(
        other_side * rng.uniform(125, 170), rng.uniform(15, 55), (16, 40), white * rng.uniform(0, 0.9)
    )


def _flagged(light: Floats, main: MainLight) -> Floats:
    """Darker below and away from the main light, which gives the face its form."""
    slant = unit(towards(main.azimuth, 35) * np.array([1.5, 1, 0.6]))
    flagged: Floats = light * np.exp((0.55 + 0.5 * main.hardness) * cosines(slant))[..., None]
    return flagged


def _lamps(rng: np.random.Generator) -> Floats:
    light = np.zeros((HEIGHT, WIDTH, 3), np.float32)
    for side in rng.permutation([-1, 1])[: rng.integers(1, 3)]:
        neon = np.array(colorsys.hsv_to_rgb(rng.uniform(0.5, 1.12) % 1, rng.uniform(0.5, 0.85), 1))
        colour = neon if rng.random() < 0.2 else glow(rng.uniform(3000, 9000))
        size = rng.uniform(10, 30)
        light += soft_box(
            side * rng.uniform(85, 150), rng.uniform(0, 45), (size, size), colour * rng.uniform(0.3, 0.9)
        )
    return light


def _filled(light: Floats, share: float, main: MainLight, rng: np.random.Generator) -> Floats:
    """The light scaled so that its brightest side gets 1, with the front brought up to a share of that."""
    sides = [on_card(light, towards(azimuth, 25)) for azimuth in (main.azimuth, 0, 90, 180, 270)]
    brightest = float(luminance(np.array(sides)).max())
    front = on_card(light, FRONT) / brightest
    lack = max(share - float(luminance(front)), 0)
    azimuth = np.copysign(rng.uniform(5, 35), main.azimuth)
    colour = np.sqrt(front / luminance(front) * glow(main.temperature))
    filler = soft_box(azimuth, rng.uniform(8, 30), (45, 45), colour)
    return light / brightest + filler * (lack / float(luminance(on_card(filler, FRONT))))


def _flash(camera: Camera, rng: np.random.Generator) -> Lamp:
    position = camera.position - camera.rotation[1] * rng.uniform(0.04, 0.16)
    return Lamp(position, 0.025, glow(5800) * rng.uniform(0.8, 3.5) * camera.focus_distance**2)


def draw_light(spec: LightSpec, camera: Camera, stream: Stream, hdri: Arrays | None = None) -> Light:
    kind: LightKind = "hdri" if hdri else stream.choice("kind", spec.kind)
    main = MainLight(
        *(
            stream.number(name, getattr(spec, name))
            for name in ("azimuth", "elevation", "hardness", "temperature")
        )
    )
    place: Place | BroughtPlace | None = None
    if kind == "hdri":
        turn = main.azimuth, stream.chance("mirrored", 0.5)
        place = BroughtPlace(*turn, hdri) if hdri else Place(stream.choice("hdri", spec.hdri), *turn)
        light = _flagged(_photographed(place, main), main)
    elif kind == "uniform":
        light = np.ones((HEIGHT, WIDTH, 3), np.float32)
    else:
        light = _flagged({"sky": _sky, "room": _room, "studio": _studio}[kind](main, stream.rng(kind)), main)
    light = _filled(light, stream.number("fill", spec.fill), main, stream.rng("filler"))
    has_lamps, has_flash = stream.chance("lamps", spec.lamps), stream.chance("flash", spec.flash)
    if has_lamps:
        light += _lamps(stream.rng("lamp places"))
    lighting = Lighting(light.astype(np.float32), (_flash(camera, stream.rng("flashgun")),) * has_flash)
    attributes: Attributes = {
        "light": kind,
        "hdri": place.name if place else "none",
        "light_azimuth": main.azimuth,
        "light_hardness": main.hardness,
        "light_temperature": main.temperature,
        "lamps": has_lamps,
        "flash": has_flash,
    }
    return Light(lighting, kind, place, attributes)
