"""Cycles shaders for meshes."""

from typing import Any

import bpy
import numpy as np

from farm.faces.scene import Material
from farm_workers.blender.nodes import add_node, load_image, operate, rgba
from farm_workers.blender.skin import skin_inputs

COLOUR_ATTRIBUTE = "colour"


def _clear(tree: Any, material: Material) -> Any:
    through = add_node(tree, "BsdfTransparent", {"Color": rgba(material.colour)})
    mirror = add_node(tree, "BsdfAnisotropic", {"Color": (1, 1, 1, 1), "Roughness": material.roughness})
    # Schlick's curve, as the Fresnel node would take a thin sheet's back for the inside of solid glass.
    grazing = operate(tree, "Math", "POWER", add_node(tree, "LayerWeight").outputs["Facing"], 5)
    share = operate(tree, "Math", "MULTIPLY_ADD", grazing, 0.5, 0.08 * material.specular)
    return add_node(tree, "MixShader", {0: share, 1: through.outputs[0], 2: mirror.outputs[0]})


def _opaque(tree: Any, material: Material, has_vertex_colours: bool, lean_skin: bool) -> Any:
    def texture(image: Any) -> Any:
        return add_node(tree, "TexImage", image=load_image(image)).outputs["Color"]

    colour = add_node(tree, "CombineXYZ", dict(enumerate(map(float, material.colour)))).outputs[0]
    if material.colour_map is not None:
        colour = operate(tree, "VectorMath", "MULTIPLY", colour, texture(material.colour_map))
    if has_vertex_colours:
        colour = operate(
            tree,
            "VectorMath",
            "MULTIPLY",
            colour,
            add_node(tree, "Attribute", attribute_name=COLOUR_ATTRIBUTE).outputs["Color"],
        )

    def value(plane: Any) -> Any:
        if not isinstance(plane, np.ndarray):
            return plane
        return add_node(tree, "SeparateXYZ", {0: texture(plane)}).outputs[0]

    inputs: dict[str | int, Any] = {
        "Base Color": colour,
        "Roughness": value(material.roughness),
        "Specular IOR Level": material.specular,
        "Metallic": material.metallic,
        "Sheen Weight": material.sheen,
    }
    if material.height_map is not None:
        inputs["Normal"] = add_node(
            tree, "Bump", {"Height": value(material.height_map), "Distance": 1.0}
        ).outputs[0]
    if material.kind == "skin":
        inputs |= skin_inputs(tree, colour, lean=lean_skin)
    if material.kind == "eye":
        inputs |= {"Specular IOR Level": 0.0, "Coat Weight": 1.0, "Coat Roughness": 0.04, "Coat IOR": 1.45}
    return add_node(tree, "BsdfPrincipled", inputs, subsurface_method="RANDOM_WALK")


def blank_material() -> Any:
    shader = bpy.data.materials.new("material")
    shader.node_tree.nodes.clear()
    return shader


def mesh_material(material: Material, *, has_vertex_colours: bool, lean_skin: bool) -> Any:
    shader = blank_material()
    tree = shader.node_tree
    surface = (
        _clear(tree, material)
        if material.kind == "clear"
        else _opaque(tree, material, has_vertex_colours, lean_skin)
    )
    add_node(tree, "OutputMaterial", {"Surface": surface.outputs[0]})
    return shader
