"""The light from all around, as Blender's world."""

from typing import Any

import bpy
import cv2
import numpy as np

from farm.faces.stage.panorama import HEIGHT, SOLID_ANGLES, WIDTH, cosines
from farm.geometry.arrays import Floats, packed
from farm_workers.blender.nodes import add_node, load_image, operate

BEHIND = 0.35  # the worth of light from straight behind the subject, over that of light from the camera
LEFT_TO_BOUNCES = 0.75  # of the mean light


def _importance(environment: Floats, towards_camera: Floats) -> Floats:
    """(H, W, 3): how often to aim a ray in each direction.

    Bounces find the dim, even part of the light with less noise than aimed rays do, so those are kept for the rest
    (which is known as MIS compensation), and most of all for what lights the side that is seen.
    """
    light = cv2.resize(packed(environment), (WIDTH, HEIGHT), interpolation=cv2.INTER_AREA).mean(axis=2)
    worth = light * (BEHIND + (1 - BEHIND) * (1 + cosines(towards_camera)) / 2)
    mean = (worth * SOLID_ANGLES).sum() / (4 * np.pi)
    return np.dstack([(worth - LEFT_TO_BOUNCES * mean).clip(0) + 0.01 * mean] * 3)


def _on_map_rows(tree: Any) -> Any:
    """1 for a direction in the very middle of a row of Cycles' importance map, and 0 for any other."""
    up = add_node(tree, "SeparateXYZ", {0: add_node(tree, "TexCoord").outputs["Generated"]}).outputs[2]
    row = operate(tree, "Math", "MULTIPLY", operate(tree, "Math", "ARCCOSINE", up), HEIGHT / np.pi)
    return operate(tree, "Math", "COMPARE", operate(tree, "Math", "FRACT", row), 0.5, 0.0005)


def make_world(environment: Floats, towards_camera: Floats | None = None) -> Any:
    """Told where the camera is, it gives the same light with less noise."""
    world = bpy.data.worlds.new("world")
    tree = world.node_tree
    tree.nodes.clear()

    def shining(panorama: Floats) -> Any:
        sky = add_node(tree, "TexEnvironment", image=load_image(panorama))
        return add_node(tree, "Background", {"Color": sky.outputs[0]}).outputs[0]

    light = shining(environment)
    if towards_camera is not None:
        # Cycles takes no importance map, but makes one by shading the middle of each of its cells. So those
        # directions show ours. The one ray in a thousand that falls on such a row sees it too.
        importance = shining(_importance(environment, towards_camera))
        light = add_node(tree, "MixShader", {0: _on_map_rows(tree), 1: light, 2: importance}).outputs[0]
        world.cycles.sampling_method, world.cycles.sample_map_resolution = "MANUAL", WIDTH
    add_node(tree, "OutputWorld", {"Surface": light})
    return world
