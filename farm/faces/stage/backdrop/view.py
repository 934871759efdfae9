"""Chooses a backdrop, and shows it as the camera would see it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np

from farm.assets.scenes.scenery import BroughtPlace, photo_view
from farm.assets.stored import Arrays
from farm.faces.scene import Camera
from farm.faces.stage.backdrop import indoors, outdoors
from farm.faces.stage.backdrop.canvas import SIDE, Canvas, resized
from farm.faces.stage.light import Light
from farm.faces.stage.panorama import Place, luminance
from farm.faces.streams import Stream
from farm.geometry.arrays import Floats, ramp
from farm.geometry.colour import hex_colour
from farm.spec.stage import BackgroundKind, BackgroundSpec, Hdri

type Weights = dict[BackgroundKind, float]

INDOORS: Weights = {
    "room": 9,
    "shelves": 3,
    "window": 3,
    "poster": 1.5,
    "wall": 1.5,
    "bokeh": 2,
    "brick": 0.5,
}
OUTDOORS: Weights = {"foliage": 6, "street": 5, "landscape": 3, "brick": 1.5, "wall": 0.5}
STUDIO: Weights = {"wall": 5, "poster": 2, "bokeh": 1.5, "room": 2, "brick": 0.7, "shelves": 1}
BY_LIGHT = {"sky": OUTDOORS, "room": INDOORS, "studio": STUDIO, "uniform": INDOORS}
BY_HDRI: dict[str, Weights] = {
    "asset": {"hdri": 1},
    "interior": INDOORS | {"hdri": 20},
    "studio": STUDIO,
    "night": {"bokeh": 3, "hdri": 1},
}
OPEN_AIR: Weights = OUTDOORS | {"hdri": 24}

# Each painter, and how many metres behind the subject its scene usually is.
PAINTERS: dict[BackgroundKind, tuple[Callable[[Canvas], None], float]] = {
    "room": (indoors.room, 3),
    "shelves": (indoors.shelves, 1.2),
    "window": (indoors.window, 2),
    "poster": (indoors.poster, 0.9),
    "wall": (indoors.wall, 0.8),
    "foliage": (outdoors.foliage, 5),
    "landscape": (outdoors.landscape, 100),
    "brick": (outdoors.brick, 0.7),
    "street": (outdoors.street, 20),
    "bokeh": (outdoors.bokeh, 20),
}
LONGEST_SIDE = 384  # pixels; a backdrop has no finer detail than this, so it is enlarged from here
WIDEST_BLUR = 6.0  # pixels; a backdrop that is blurred more is worked on at a smaller size


def _lens_blur(image: Floats, radius: float) -> Floats:
    steps = np.arange(-int(radius + 1), int(radius + 1) + 1)
    disc = ramp(np.hypot(steps, steps[:, None]), radius + 0.7, radius - 0.7)
    return np.asarray(cv2.filter2D(image, -1, disc / disc.sum()), np.float32).clip(0)


def _hdri_view(
    place: Place | BroughtPlace, camera: Camera, size: tuple[int, int], rng: np.random.Generator
) -> Floats:
    """A wider view than the camera's, which would show only a few of the HDRI's pixels."""
    x, y = np.meshgrid(*((np.arange(n, dtype=np.float32) - (n - 1) / 2) / max(size) for n in size))
    right, down, ahead = camera.rotation.astype(np.float32)
    ahead = ahead * np.array([1, 0.5, 1], np.float32) * rng.uniform(0.75, 1.2)
    seen = place.view(x[..., None] * right + y[..., None] * down + ahead)
    usual = np.exp(np.log(luminance(seen[::4, ::4]) + 1e-4).mean())
    level = 0.03 if place.name in ("night", "studio") else 0.17
    return (seen * (level / float(usual))).clip(0, 30)


def _canvas_view(canvas: Canvas, camera: Camera, size: tuple[int, int]) -> Floats:
    """The canvas at a slant, level with the world, and sliding by as the camera goes round."""
    (_, right_up, _), (_, down_up, _), (x, y, z) = camera.rotation
    roll, span = np.arctan2(right_up, -down_up), canvas.between(0.5, 0.75)
    centre = 0.5 + 0.12 * np.array([np.sin(2 * np.arctan2(x, -z)), -y])
    from_pixels = np.array([[1, 0, -size[0] / 2], [0, 1, -size[1] / 2], [0, 0, max(size) / span]])
    level = np.array([[np.cos(roll), np.sin(roll), 0], [-np.sin(roll), np.cos(roll), 0], [0, 0, 1]])
    slant = np.array([[1, 0, 0], [0, 1, 0], [canvas.between(-0.45, 0.45), 0, 1]])
    side = int(np.clip(1.2 * max(size) / span, 8, SIDE))
    to_texels = np.array([[side, 0, side * centre[0]], [0, side, side * centre[1]], [0, 0, 1]])
    seen = cv2.warpPerspective(
        resized(canvas.pixels, side, side),
        to_texels @ slant @ level @ from_pixels,
        size,
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REFLECT,
    )
    return np.asarray(seen, np.float32)


def _hazy(painted: Floats) -> Floats:
    """Paint has purer colours and blacker shadows than a lens ever sees."""
    return (
        0.78 * painted
        + 0.16 * luminance(painted)[..., None]
        + 0.06 * np.minimum(painted, 1).mean(axis=(0, 1))
    )


@dataclass(frozen=True, eq=False)
class Backdrop:
    kind: BackgroundKind | Literal["asset"]
    spec: BackgroundSpec
    place: Place | BroughtPlace
    stream: Stream
    photo: Arrays | None = None

    def paint(self, camera: Camera, tint: Floats) -> Floats:
        """(H, W, 3) light for the film, with mid grey near 0.18. `tint` is the light's colour."""
        rng, shape = self.stream.rng("painting"), (camera.height, camera.width, 3)
        if self.kind == "colour":
            return np.broadcast_to(hex_colour(self.spec.colour), shape)
        if self.kind == "noise":
            return rng.random(shape, np.float32) ** 2.2
        painter, usual = (None, 2) if self.kind == "asset" else PAINTERS.get(self.kind, (None, 10))
        behind = self.stream.number("distance", self.spec.distance or [0.5 * usual, 1.5 * usual])
        focus = camera.focus_distance
        blur = camera.focal_px * camera.aperture_radius * (1 / focus - 1 / (focus + behind))
        scale = min(1, 1 if self.photo else LONGEST_SIDE / max(shape), WIDEST_BLUR / max(blur, 1e-6))
        size = (max(round(camera.width * scale), 4), max(round(camera.height * scale), 4))
        if painter:
            canvas = Canvas(rng)
            painter(canvas)
            seen = _hazy(_canvas_view(canvas, camera, size))
        elif self.photo:
            seen = photo_view(self.photo["pixels"], size, rng)
        else:
            seen = _hdri_view(self.place, camera, size, rng)
        seen *= tint * 2 ** self.stream.number("brightness", self.spec.brightness)
        # Enlarged as square roots, since light that is far too bright would ring and show its pixels.
        return resized(np.sqrt(_lens_blur(seen, max(blur * scale, 0.7))), camera.width, camera.height) ** 2


def draw_backdrop(
    spec: BackgroundSpec, light: Light, stream: Stream, photo: Arrays | None = None
) -> Backdrop:
    usual = BY_HDRI.get(light.place.name, OPEN_AIR) if light.place else BY_LIGHT[light.kind]
    places: list[Hdri] = ["interior"] if light.kind == "room" else ["city", "courtyard", "forest", "sunset"]
    place = light.place or Place(stream.choice("hdri", places), stream.number("turn", [0, 360]), False)
    return Backdrop(
        "asset" if photo else stream.choice("kind", spec.kind or usual), spec, place, stream, photo
    )
