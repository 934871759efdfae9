"""Strands as Blender's curves, with their shader."""

from typing import Any

import bpy
import numpy as np

from farm.faces.scene import Strands
from farm_workers.blender.materials import COLOUR_ATTRIBUTE, blank_material
from farm_workers.blender.nodes import add_node


LIGHTENING = (0.1, 0.25, 0.05)
RADIAL_ROUGHNESS = 0.8  # high, so that light turns back out of the hair in few bounces


def _material(strands: Strands) -> Any:
    shader = blank_material()
    tree = shader.node_tree
    colour = add_node(tree, "Attribute", attribute_name=COLOUR_ATTRIBUTE).outputs["Color"]
    # The node's colour is that after endless scattering. Light hair loses most by stopping at a few bounces.
    lightness = add_node(tree, "VectorMath", {0: colour, 1: LIGHTENING}, operation="DOT_PRODUCT").outputs[
        "Value"
    ]
    lightened = add_node(tree, "VectorMath", {0: colour, 1: lightness, 2: colour}, operation="MULTIPLY_ADD")
    limited = add_node(tree, "VectorMath", {0: lightened.outputs[0], 1: (0.98,) * 3}, operation="MINIMUM")
    inputs: dict[str | int, Any] = {
        "Color": limited.outputs[0],
        "Roughness": strands.roughness,
        "Radial Roughness": RADIAL_ROUGHNESS,
    }
    fibre = add_node(tree, "BsdfHairPrincipled", inputs, model="CHIANG", parametrization="COLOR")
    add_node(tree, "OutputMaterial", {"Surface": fibre.outputs[0]})
    return shader


def strand_curves(strands: Strands) -> Any:
    curves = bpy.data.hair_curves.new(strands.name)
    count, length = strands.radii.shape
    curves.add_curves([length] * count)
    curves.attributes["position"].data.foreach_set("vector", strands.points.astype(np.float32).ravel())
    curves.attributes.new("radius", "FLOAT", "POINT").data.foreach_set(
        "value", strands.radii.astype(np.float32).ravel()
    )
    colours = curves.attributes.new(COLOUR_ATTRIBUTE, "FLOAT_VECTOR", "POINT")
    colours.data.foreach_set("vector", strands.colours.astype(np.float32).ravel())
    curves.materials.append(_material(strands))
    return curves
