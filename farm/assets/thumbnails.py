"""Small pictures of assets. Those with a shape are drawn on the template, flat-shaded and with no renderer."""

import io
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw

from farm.faces.rig import turn
from farm.faces.template import template
from farm.geometry.arrays import Bytes, Floats, Ints, unit
from farm.geometry.colour import to_srgb
from farm.geometry.meshes import area_vectors

SIDE = 256
CLAY, HAIR = np.array([0.55, 0.5, 0.46]), np.array([0.09, 0.05, 0.03])
TO_LIGHT = unit(np.array([-0.4, 0.5, 0.8]))


def jpeg(pixels: Bytes) -> bytes:
    image, buffer = Image.fromarray(pixels), io.BytesIO()
    image.thumbnail((SIDE, SIDE))
    image.save(buffer, "JPEG", quality=88)
    return buffer.getvalue()


def head(
    skin: Floats | None,
    *,
    worn: Sequence[tuple[Floats, Ints, Floats]] = (),
    strands: Floats | None = None,
    close: bool = False,
) -> bytes:
    """`worn` holds vertices, triangles and a colour. Shapes are painted from the back to the front."""
    rotation, side = turn(-25, 0).T, 2 * SIDE
    lowest = min([-0.15, *(float(vertices[:, 1].min()) for vertices, _, _ in worn)])
    top, span = (0.13, 0.28) if close else (0.2, 0.22 - max(lowest, -0.4))
    shapes, colours = [], []
    for vertices, triangles, colour in worn if skin is None else [(skin, template().triangles, CLAY), *worn]:
        turned = vertices @ rotation
        shapes.append(turned[triangles])
        colours.append(
            colour * (0.25 + 0.75 * np.abs(unit(area_vectors(turned, triangles)) @ TO_LIGHT))[:, None]
        )
    if strands is not None:
        turned = strands[:: len(strands) // 2500 + 1] @ rotation
        shapes.append(np.stack([turned[:, :-1], turned[:, 1:], turned[:, 1:]], axis=2).reshape(-1, 3, 3))
        shades = np.random.default_rng(0).uniform(0.4, 2, (len(turned), 1))
        colours.append(np.repeat(HAIR * shades, turned.shape[1] - 1, axis=0))
    corners = np.concatenate(shapes)
    order = np.argsort(corners[..., 2].mean(axis=1))
    pixels = (corners[order, :, :2] - (0.02 - span / 2, top)) * (side / span, -side / span)
    levels = (255 * to_srgb(np.concatenate(colours)[order])).astype(int)
    image = Image.new("RGB", (side, side), (235, 236, 238))
    pen = ImageDraw.Draw(image)
    for polygon, level in zip(pixels.reshape(-1, 6).tolist(), map(tuple, levels.tolist()), strict=True):
        pen.polygon(polygon, level)
    return jpeg(np.asarray(image))
