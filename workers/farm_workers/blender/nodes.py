"""A short way to write Blender's node trees."""

from typing import Any, Literal

import bpy
import numpy as np

from farm.geometry.arrays import Floats


def add_node(tree: Any, kind: str, inputs: dict[str | int, Any] | None = None, **settings: Any) -> Any:
    """Each input is a socket to link from, or a value."""
    node = tree.nodes.new(f"ShaderNode{kind}")
    for name, setting in settings.items():
        setattr(node, name, setting)
    for key, value in (inputs or {}).items():
        if isinstance(value, bpy.types.NodeSocket):
            tree.links.new(value, node.inputs[key])
        else:
            node.inputs[key].default_value = value
    return node


def operate(tree: Any, kind: Literal["Math", "VectorMath"], operation: str, *operands: Any) -> Any:
    return add_node(tree, kind, dict(enumerate(operands)), operation=operation).outputs[0]


def rgba(colour: Floats) -> tuple[float, ...]:
    return (*map(float, colour), 1.0)


def load_image(*planes: Floats) -> Any:
    """An image whose first channels are those of some (H, W) or (H, W, C) arrays, with row 0 at the top."""
    height, width = planes[0].shape[:2]
    pixels = np.ones((height, width, 4), np.float32)
    start = 0
    for plane in planes:
        channels = plane.reshape(height, width, -1)
        pixels[::-1, :, start : start + channels.shape[2]] = channels
        start += channels.shape[2]
    image = bpy.data.images.new("map", width, height, alpha=True, float_buffer=True, is_data=True)
    image.alpha_mode = "CHANNEL_PACKED"
    image.pixels.foreach_set(pixels.ravel())
    return image
