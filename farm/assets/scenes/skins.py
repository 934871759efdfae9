"""Brought skin texture sets."""

from dataclasses import replace

import cv2
import numpy as np

from farm.assets.stored import Arrays
from farm.faces.rig import Figure
from farm.faces.skin.atlas import Atlas, atlas
from farm.faces.skin.pigment import BROAD_SIZE, TONES, Complexion
from farm.faces.stage.panorama import luminance
from farm.faces.template import template
from farm.geometry.arrays import Floats, mix, ramp
from farm.geometry.colour import to_linear

_LINEAR = to_linear(np.arange(256, dtype=np.float32) / 255)


def _at_size(image: Floats, size: int) -> Floats:
    way = cv2.INTER_AREA if size < len(image) else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(image, (size, size), interpolation=way), np.float32)


def _cheek_colour(skin: Arrays) -> Floats:
    across, y, z = atlas(BROAD_SIZE).axes
    cheeks = (across > 25) & (across < 55) & (y < -15) & (y > -50) & (z > -25)
    cheeks &= (atlas(BROAD_SIZE).eye_ring > 6) & (atlas(BROAD_SIZE).mouth_ring > 8)
    colour: Floats = np.median(_LINEAR[_at_size(skin["albedo"], BROAD_SIZE).astype(int)][cheeks], axis=0)
    return colour.clip(0.004)


def complexion_of(skin: Arrays) -> Complexion:
    """What hands, hair and the exposure go by."""
    colour = _cheek_colour(skin)
    tone = np.interp(-np.log(luminance(colour)), -np.log(luminance(TONES)), np.linspace(0, 1, len(TONES)))
    return Complexion(float(tone), colour, 0.0, 0.0)


def displaced(figure: Figure, skin: Arrays) -> Figure:
    """The coarse map moves the mesh, and so the labels; but not the lids and lips, which must still close."""
    if "coarse" not in skin:
        return figure
    face = template()
    heights = skin["coarse"] * ramp(face.eye_ring, 3, 9) * ramp(face.mouth_ring, 2.5, 7)
    moves = figure.normals * heights[:, None]
    return replace(figure, relief=figure.relief + moves, vertices=figure.vertices + moves)


def albedo_over(painted: Floats, canvas: Atlas, skin: Arrays, complexion: Complexion) -> Floats:
    """The insides of the mouth and the lids, which no scan shows, stay as they were painted."""
    albedo = _at_size(_LINEAR[skin["albedo"]], canvas.size)
    albedo *= complexion.colour / _cheek_colour(skin)  # 1, but for the infrared camera
    outside = ramp(canvas.eye_ring, 0.5, 2) * ramp(canvas.mouth_ring, 0, 1.5)
    return mix(painted, albedo.clip(0, 1), outside[..., None])


def pits_of(skin: Arrays, canvas: Atlas) -> Floats:
    """The fine map, as millimetres of depth."""
    return -_at_size(skin["fine"].astype(np.float32), canvas.size)
