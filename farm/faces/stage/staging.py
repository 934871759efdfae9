"""Puts a subject in front of a camera, in some light, and develops the picture."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from farm.assets.library import Picks
from farm.classes import FaceClass
from farm.faces.rig import Body
from farm.faces.scene import Attributes, Camera, Lighting, Mesh
from farm.faces.stage.backdrop.view import Backdrop, draw_backdrop
from farm.faces.stage.camera import place_camera
from farm.faces.stage.eye_tracker import light_eye
from farm.faces.stage.film import Film, balance, draw_film, meter, print_film, skin_level
from farm.faces.stage.light import draw_light, falling_on
from farm.faces.stage.occluder.gestures import draw_occluder
from farm.faces.stage.panorama import luminance
from farm.faces.streams import Stream
from farm.geometry.arrays import Bools, Bytes, Floats, mix
from farm.geometry.colour import to_srgb
from farm.spec.dataset import DatasetSpec

INFRARED_LEVEL = 0.4  # of the brighter parts, which leaves the glints far above all else


@dataclass(frozen=True, eq=False)
class Staging:
    camera: Camera
    lighting: Lighting
    occluders: tuple[Mesh, ...]
    attributes: Attributes
    skin_colour: Floats
    backdrop: Backdrop | None  # none for the infrared camera, whose LEDs reach nothing but the face
    film: Film
    film_stream: Stream

    def develop(self, traced: Floats, segmentation: Bytes) -> Bytes:
        """The finished image, from (H, W, 4) denoised, premultiplied light."""
        colour, alpha = traced[..., :3].copy(), traced[..., 3:]
        skin = (segmentation == FaceClass.SKIN) | (segmentation == FaceClass.NOSE)
        if self.backdrop is None:
            levels = self._infrared(colour[..., :1]).repeat(3, axis=2)
        else:
            levels = self._portrait(colour, alpha, skin, self.backdrop)
        return (levels + 0.5).clip(0, 255).astype(np.uint8)

    def _infrared(self, red: Floats) -> Floats:
        gain = INFRARED_LEVEL / max(float(np.quantile(red[::2, ::2], 0.9)), 1e-9)
        return print_film(self.film, red * gain, INFRARED_LEVEL, self.film_stream.rng("grain"))

    def _portrait(self, colour: Floats, alpha: Floats, skin: Bools, backdrop: Backdrop) -> Floats:
        ahead = self.camera.rotation[2]
        illuminant = falling_on(
            self.lighting, self.camera.position + ahead * self.camera.focus_distance, -ahead
        )
        incident, gains = float(luminance(illuminant)), balance(self.film, illuminant)
        behind = backdrop.paint(self.camera, illuminant * gains / incident)
        colour *= gains * meter(colour[skin] * gains, self.skin_colour, incident)
        pivot, grain = skin_level(self.skin_colour), self.film_stream.rng("grain")
        if backdrop.kind != "colour":
            return print_film(self.film, colour + (1 - alpha) * behind, pivot, grain)
        subject = print_film(self.film, colour / np.maximum(alpha, 1e-4), pivot, grain)
        return mix(255 * to_srgb(behind[0, 0]), subject, alpha)


def set_stage(
    spec: DatasetSpec, body: Body, skin_colour: Floats, streams: Callable[[str], Stream]
) -> Staging:
    camera, lens = place_camera(spec, body, streams("camera"))
    film = draw_film(spec.film, streams("film"))
    if spec.camera.kind == "eye":
        leds = light_eye(spec.camera, body, int(lens["camera_eye"] == "left"), streams("light"))
        return Staging(
            camera, leds, (), {**lens, "leds": len(leds.lamps)}, skin_colour, None, film, streams("film")
        )
    picks = Picks(spec.assets)
    light = draw_light(spec.light, camera, streams("light"), picks.draw("hdri", streams("light")))
    photo = picks.draw("background", streams("background"))
    backdrop = draw_backdrop(spec.background, light, streams("background"), photo)
    gesture, occluders = draw_occluder(spec.occluder, body, skin_colour, streams("occluder"))
    attributes = {
        **lens,
        **light.attributes,
        "background": backdrop.kind,
        "occluder": gesture,
        **picks.attributes,
    }
    return Staging(
        camera, light.lighting, occluders, attributes, skin_colour, backdrop, film, streams("film")
    )
