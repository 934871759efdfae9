"""From light to 8-bit sRGB, as a camera does it. No step moves a pixel."""

from dataclasses import dataclass

import cv2
import numpy as np

from farm.faces.stage.panorama import luminance
from farm.faces.streams import Stream
from farm.geometry.arrays import Floats, mix
from farm.geometry.colour import LUMINANCE, to_srgb
from farm.spec.stage import FilmSpec

WHITE = 6.0  # the exposed light that reaches level 255
CURVE_STEPS = 4096
FEWEST_METERED = 12  # pixels


@dataclass(frozen=True)
class Film:
    """The fields of `FilmSpec`, drawn."""

    exposure: float
    white_balance: float
    contrast: float
    saturation: float
    sharpening: float
    glare: float
    vignette: float
    noise: float


def draw_film(spec: FilmSpec, stream: Stream) -> Film:
    return Film(**{name: stream.number(name, number) for name, number in spec})


def skin_level(skin_colour: Floats) -> float:
    """How bright the lit side of a face should come out. Dark skin is opened up, and stays the darker."""
    return float(0.93 * luminance(skin_colour) ** 0.72)


def balance(film: Film, illuminant: Floats) -> Floats:
    """A gain for each channel. Cameras leave some warmth or coolness, but hardly any green or magenta."""
    red, green, blue = np.log(np.maximum(illuminant, 1e-6))
    warmth, tint = (red - blue) / 2, green - (0.64 * red + 0.36 * blue)
    cast = (
        film.white_balance * warmth * np.array([1, 0.28, -1]) + film.white_balance**0.3 * tint * np.eye(3)[1]
    )
    gains = np.exp(-cast)
    return np.asarray(gains * luminance(illuminant) / max(luminance(illuminant * gains), 1e-9), np.float32)


def meter(face: Floats, skin_colour: Floats, incident: float) -> float:
    """The gain for (n, 3) pixels of skin, held near what a meter for the `incident` light would say."""
    level = skin_level(skin_colour)
    expected = level / (incident * (float(luminance(skin_colour)) + 0.015))
    if len(face) < FEWEST_METERED:
        return expected
    lit = max(float(np.quantile(luminance(face), 0.75)), 1e-9)
    brightest = max(float(np.quantile(face.max(axis=1), 0.97)), 1e-9)
    return min(level / lit, 2.5 * expected, 1.6 * level**0.5 / brightest)


def _tone_curve(contrast: float, pivot: float) -> Floats:
    """Levels out of 255, at even steps of the square root of the light."""
    light = np.linspace(0, 1, CURVE_STEPS) ** 2 * WHITE
    # The steeper slope fades out in deep shadow, so that dark hair keeps its detail.
    graded = light * ((light + 0.012) / (pivot + 0.012)) ** (contrast - 1)
    rolled = graded / (1 + graded**2.4) ** (1 / 2.4)
    return (255 * to_srgb(rolled / rolled[-1])).astype(np.float32)


def _vignette(height: int, width: int, stops: float) -> Floats:
    y, x = (np.arange(side, dtype=np.float32) - (side - 1) / 2 for side in (height, width))
    loss = -4 * stops / (height**2 + width**2)
    falloff: Floats = np.outer(np.exp2(loss * y**2), np.exp2(loss * x**2))[..., None]
    return falloff


def _glare(light: Floats) -> Floats:
    """Light that the lens has scattered, which wraps a bright background round the subject's outline."""
    height, width = light.shape[:2]
    small = cv2.resize(light.clip(0, WHITE / 2), (width // 8, height // 8), interpolation=cv2.INTER_AREA)
    spread = cv2.GaussianBlur(small, (0, 0), min(height, width) / 250)
    return np.asarray(cv2.resize(spread, (width, height)), np.float32).reshape(light.shape)


def print_film(film: Film, light: Floats, pivot: float, rng: np.random.Generator) -> Floats:
    """Levels out of 255 from (H, W, 3) metered and balanced light, or (H, W, 1) for a monochrome sensor."""
    height, width, channels = light.shape
    light = mix(light, _glare(light), film.glare) * (
        _vignette(height, width, film.vignette) * 2**film.exposure
    )
    if channels == 3:
        # Contrast in each channel would itself deepen colours.
        kept = film.saturation / film.contrast**0.55
        light = np.asarray(cv2.transform(light, kept * np.eye(3) + (1 - kept) * LUMINANCE[None]), np.float32)
    steps = np.sqrt(light.clip(0, WHITE) * ((CURVE_STEPS - 1) ** 2 / WHITE)) + 0.5
    levels: Floats = _tone_curve(film.contrast, pivot).take(steps.astype(np.int32))
    detail = levels - cv2.GaussianBlur(levels, (5, 5), 0.9).reshape(levels.shape)
    levels += (film.sharpening * detail).clip(-10, 10)  # any more draws haloes round the outline
    if film.noise:
        grain = rng.standard_normal((height, width, 1), np.float32)
        if channels == 3:
            blotches = rng.standard_normal((height // 3, width // 3, 3), np.float32)
            grain = grain + 0.5 * min(film.saturation, 1) * cv2.resize(blotches, (width, height))
        levels += grain * film.noise * (1.4 - levels * (0.8 / 236))
    return levels
