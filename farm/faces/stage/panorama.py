"""Light from all around, as an (H, 2H, 3) image laid out as `Lighting.environment` is."""

from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import cv2
import numpy as np
import OpenEXR

from farm.geometry.arrays import Floats, ramp, unit
from farm.geometry.colour import LUMINANCE
from farm.spec.stage import Hdri

HEIGHT, WIDTH = 128, 256
WAVELENGTHS = np.array([0.605, 0.55, 0.46])  # micrometres that stand for red, green and blue


def towards(azimuth: float | Floats, elevation: float | Floats) -> Floats:
    """The direction some degrees to the subject's left and up."""
    around, up = np.broadcast_arrays(np.radians(azimuth), np.radians(elevation))
    return np.stack([np.sin(around) * np.cos(up), np.sin(up), np.cos(around) * np.cos(up)], -1, dtype="f4")


AZIMUTHS = 270 - (np.arange(WIDTH) + 0.5) * 360 / WIDTH
ELEVATIONS = 90 - (np.arange(HEIGHT) + 0.5) * 180 / HEIGHT
DIRECTIONS = towards(AZIMUTHS, ELEVATIONS[:, None])
SOLID_ANGLES = (np.cos(np.radians(ELEVATIONS))[:, None] * 2 * np.pi**2 / (HEIGHT * WIDTH)).astype(np.float32)


def luminance(colours: Floats) -> Floats:
    result: Floats = np.einsum("...c,c->...", colours, LUMINANCE)
    return result


def cosines(direction: Floats) -> Floats:
    result: Floats = np.einsum("ijk,k->ij", DIRECTIONS, direction.astype(np.float32))
    return result


def on_card(panorama: Floats, facing: Floats) -> Floats:
    """The colour of a white matte card that faces some way."""
    colour: Floats = np.einsum("ij,ijc->c", cosines(facing).clip(0) * SOLID_ANGLES, panorama) / np.pi
    return colour


def mean_light(panorama: Floats) -> float:
    return float((luminance(panorama) * SOLID_ANGLES).sum() / (4 * np.pi))


def glow(kelvin: float) -> Floats:
    """The colour of a black body, with a luminance of 1; white at 6500 K."""
    colour = np.expm1(14388 / WAVELENGTHS / 6500) / np.expm1(14388 / WAVELENGTHS / kelvin)
    return np.asarray(colour / luminance(colour), np.float32)


def soft_box(azimuth: float, elevation: float, size: tuple[float, float], colour: Floats) -> Floats:
    """A panel `size` degrees wide and high, which gives `colour` to a card that faces it."""
    centre, side = towards(azimuth, elevation), towards(azimuth + 90, 0)
    shape = np.ones((HEIGHT, WIDTH), np.float32)
    ahead = cosines(centre)
    for axis, degrees in zip((side, np.cross(centre, side)), size, strict=True):
        angles = np.degrees(np.arctan2(np.abs(cosines(axis)), ahead))
        shape *= ramp(angles, 0.55 * degrees + 1, 0.45 * degrees - 1)
    panel: Floats = shape[..., None] * (colour * np.pi / (shape * ahead * SOLID_ANGLES).sum()).astype("f4")
    return panel


@cache
def load_hdri(name: Hdri) -> Floats:
    """One of Blender's HDRIs, found without the cost of importing Blender."""
    blender = find_spec("bpy")
    folders = blender.submodule_search_locations or [] if blender else []
    paths = [path for at in folders for path in Path(at).glob(f"*/datafiles/studiolights/world/{name}.exr")]
    if not paths:
        raise FileNotFoundError(f"the HDRI {name}.exr comes with the bpy package, which is not installed")
    with OpenEXR.File(str(paths[0])) as file:
        pixels: Floats = file.channels()["RGB"].pixels.astype(np.float32).clip(0)
    return pixels


@cache
def small_hdri(name: Hdri) -> Floats:
    """The HDRI at the size that lights a scene, with a mean of 1."""
    small = np.asarray(cv2.resize(load_hdri(name), (WIDTH, HEIGHT), interpolation=cv2.INTER_AREA), np.float32)
    return small / mean_light(small)


@cache
def _brightest_azimuth(name: Hdri) -> float:
    small = small_hdri(name)
    x, _, z = unit(np.einsum("ij,ijk->k", luminance(small).astype(float) ** 1.5 * SOLID_ANGLES, DIRECTIONS))
    return float(np.degrees(np.arctan2(x, z)))


@dataclass(frozen=True)
class Place:
    """An HDRI, turned so that its main light comes from an azimuth, and perhaps mirrored."""

    name: Hdri
    azimuth: float
    mirrored: bool

    def _own_azimuths(self, azimuths: Floats) -> Floats:
        return (azimuths - self.azimuth) * (-1 if self.mirrored else 1) + _brightest_azimuth(self.name)

    def light(self) -> Floats:
        columns = np.floor((270 - self._own_azimuths(AZIMUTHS)) / 360 * WIDTH).astype(int) % WIDTH
        return small_hdri(self.name)[:, columns]

    def view(self, rays: Floats) -> Floats:
        """What is seen along (H, W, 3) directions, at the HDRI's full size."""
        pixels = load_hdri(self.name)
        height, width = pixels.shape[:2]
        x, y, z = np.moveaxis(rays, -1, 0)
        columns = (270 - self._own_azimuths(np.degrees(np.arctan2(x, z)))) / 360 * width - 0.5
        rows = (np.arctan2(np.hypot(x, z), y) / np.pi * height - 0.5).clip(0, height - 1)
        seen = cv2.remap(
            pixels, columns.astype("f4"), rows.astype("f4"), cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP
        )
        return np.asarray(seen, np.float32)
