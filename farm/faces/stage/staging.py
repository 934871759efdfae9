"""Puts a subject in front of a camera, in some light."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

import cv2
import numpy as np
import OpenEXR

from farm.classes import FaceClass
from farm.faces.rig import Body, turn
from farm.faces.scene import Attributes, Camera, Lighting, Mesh
from farm.faces.streams import Stream
from farm.geometry.arrays import Bytes, Floats, unit
from farm.geometry.colour import to_srgb
from farm.spec.dataset import DatasetSpec


@dataclass(frozen=True, eq=False)
class Staging:
    camera: Camera
    lighting: Lighting
    occluders: tuple[Mesh, ...]
    attributes: Attributes
    skin_colour: Floats

    def develop(self, traced: Floats, segmentation: Bytes) -> Bytes:
        """The finished image, from Cycles' (H, W, 4) premultiplied light."""
        face = traced[segmentation == FaceClass.SKIN][:, :3]
        gain = 0.8 * self.skin_colour.mean() ** 0.8 / np.quantile(face.mean(axis=1), 0.7) if len(face) else 1
        light = traced[..., :3] * gain + (1 - traced[..., 3:]) * 0.2
        return (to_srgb(light / (1 + light**3) ** (1 / 3)) * 255 + 0.5).astype(np.uint8)


def set_stage(
    spec: DatasetSpec, body: Body, skin_colour: Floats, streams: Callable[[str], Stream]
) -> Staging:
    stream = streams("camera")
    back = (
        body.head_rotation
        @ turn(-stream.number("yaw", spec.camera.yaw), -stream.number("pitch", spec.camera.pitch))[:, 2]
    )
    right = unit(np.cross([0, 1, 0], back))
    rotation = np.array([right, np.cross(right, back), -back])
    focal = min(spec.width, spec.height) / 0.34 * stream.number("zoom", spec.camera.zoom)
    camera = Camera(
        spec.width, spec.height, focal, rotation, body.with_head(np.array([0, -0.025, -0.03])) + back
    )
    rng = streams("light").rng("hdri")
    folder = Path(find_spec("bpy").origin).parent
    hdri = OpenEXR.File(
        str(rng.choice(sorted(folder.glob("*/datafiles/studiolights/world/*.exr"))))
    ).channels()
    pixels = next(iter(hdri.values())).pixels[..., :3].astype(np.float32).clip(0)
    environment = np.roll(
        cv2.resize(pixels, (256, 128), interpolation=cv2.INTER_AREA), rng.integers(256), axis=1
    )
    return Staging(camera, Lighting(environment), (), {}, skin_colour)
