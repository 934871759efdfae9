"""Puts a subject in front of a camera, in some light, and develops the picture."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from farm.classes import FaceClass
from farm.faces.rig import Body
from farm.faces.scene import Attributes, Camera, Lighting, Mesh
from farm.faces.stage.camera import place_camera
from farm.faces.stage.film import Film, balance, draw_film, meter, print_film, skin_level
from farm.faces.stage.light import draw_light, falling_on
from farm.faces.stage.panorama import luminance
from farm.faces.streams import Stream
from farm.geometry.arrays import Bytes, Floats
from farm.spec.dataset import DatasetSpec


@dataclass(frozen=True, eq=False)
class Staging:
    camera: Camera
    lighting: Lighting
    occluders: tuple[Mesh, ...]
    attributes: Attributes
    skin_colour: Floats
    film: Film
    grain: Stream

    def develop(self, traced: Floats, segmentation: Bytes) -> Bytes:
        """The finished image, from Cycles' (H, W, 4) premultiplied light."""
        illuminant = falling_on(self.lighting, np.zeros(3), -self.camera.rotation[2])
        gains = balance(self.film, illuminant)
        face = traced[np.isin(segmentation, (FaceClass.SKIN, FaceClass.NOSE))][:, :3] * gains
        gains *= meter(face, self.skin_colour, float(luminance(illuminant)))
        light = traced[..., :3] * gains + (1 - traced[..., 3:]) * 0.2
        levels = print_film(self.film, light, skin_level(self.skin_colour), self.grain.rng("grain"))
        return (levels + 0.5).clip(0, 255).astype(np.uint8)


def set_stage(
    spec: DatasetSpec, body: Body, skin_colour: Floats, streams: Callable[[str], Stream]
) -> Staging:
    camera, lens = place_camera(spec, body, streams("camera"))
    light = draw_light(spec.light, camera, streams("light"))
    film = draw_film(spec.film, streams("film"))
    return Staging(
        camera, light.lighting, (), {**lens, **light.attributes}, skin_colour, film, streams("film")
    )
