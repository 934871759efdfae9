"""Between sRGB, in which colours are written and stored, and the linear light that is rendered."""

import numpy as np

from farm.geometry.arrays import Floats

LUMINANCE = np.array([0.2126, 0.7152, 0.0722], np.float32)


def to_linear(srgb: Floats) -> Floats:
    return np.where(srgb <= 0.04045, srgb / 12.92, ((srgb + 0.055) / 1.055) ** 2.4)


def to_srgb(linear: Floats) -> Floats:
    linear = np.clip(linear, 0, 1)
    return np.where(linear <= 0.0031308, linear * 12.92, 1.055 * linear ** (1 / 2.4) - 0.055)


def hex_colour(code: str) -> Floats:
    """The linear colour of an sRGB code such as `#c08060`."""
    return to_linear(np.frombuffer(bytes.fromhex(code.removeprefix("#")), np.uint8).astype(np.float32) / 255)
