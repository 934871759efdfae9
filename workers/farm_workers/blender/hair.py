"""Strands as Blender's curves, with their shader."""

from typing import Any

import bpy
import numpy as np

from farm.faces.scene import Strands
from farm_workers.blender.materials import COLOUR_ATTRIBUTE, blank_material
from farm_workers.blender.nodes import add_node

RADIAL_ROUGHNESS = 0.8  # high, so that light turns back out of the hair in few bounces


def _material(strands: Strands) -> Any:
    shader = blank_material()
    tree = shader.node_tree
    colour = add_node(tree, "Attribute", attribute_name=COLOUR_ATTRIBUTE).outputs["Color"]
    inputs: dict[str | int, Any] = {
        "Color": colour,
        "Roughness": strands.roughness,
        "Radial Roughness": RADIAL_ROUGHNESS,
        "Random Roughness": 0.3,
        "IOR": 1.45,  # below keratin's, as ribbons that are many hairs wide would leave black hair grey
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
