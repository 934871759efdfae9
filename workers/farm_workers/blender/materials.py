"""Cycles shaders for meshes."""

from typing import Any

import bpy
import numpy as np

from farm.faces.scene import Material
from farm_workers.blender.nodes import add_node, load_image, rgba

COLOUR_ATTRIBUTE = "colour"
SCATTERING_METRES = (0.0019, 0.0008, 0.0005)


def _multiply(tree: Any, first: Any, second: Any) -> Any:
    return add_node(tree, "VectorMath", {0: first, 1: second}, operation="MULTIPLY").outputs[0]


def _clear(tree: Any, material: Material) -> Any:
    through = add_node(tree, "BsdfTransparent", {"Color": rgba(material.colour)})
    mirror = add_node(tree, "BsdfAnisotropic", {"Color": (1, 1, 1, 1), "Roughness": material.roughness})
    # Schlick's curve, as the Fresnel node would take a thin sheet's back for the inside of solid glass.
    grazing = add_node(
        tree, "Math", {0: add_node(tree, "LayerWeight").outputs["Facing"], 1: 5}, operation="POWER"
    )
    share = add_node(
        tree, "Math", {0: grazing.outputs[0], 1: 0.5, 2: 0.08 * material.specular}, operation="MULTIPLY_ADD"
    )
    return add_node(tree, "MixShader", {0: share.outputs[0], 1: through.outputs[0], 2: mirror.outputs[0]})


def _opaque(tree: Any, material: Material, has_vertex_colours: bool) -> Any:
    def texture(image: Any) -> Any:
        return add_node(tree, "TexImage", image=load_image(image)).outputs["Color"]

    colour = add_node(tree, "CombineXYZ", dict(enumerate(map(float, material.colour)))).outputs[0]
    if material.colour_map is not None:
        colour = _multiply(tree, colour, texture(material.colour_map))
    if has_vertex_colours:
        colour = _multiply(
            tree, colour, add_node(tree, "Attribute", attribute_name=COLOUR_ATTRIBUTE).outputs["Color"]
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
        inputs |= {"Subsurface Weight": 1.0, "Subsurface Radius": SCATTERING_METRES, "Subsurface Scale": 1.0}
    if material.kind == "eye":
        inputs |= {"Specular IOR Level": 0.0, "Coat Weight": 1.0, "Coat Roughness": 0.04, "Coat IOR": 1.45}
    return add_node(tree, "BsdfPrincipled", inputs, subsurface_method="RANDOM_WALK")


def blank_material() -> Any:
    shader = bpy.data.materials.new("material")
    shader.node_tree.nodes.clear()
    return shader


def mesh_material(material: Material, *, has_vertex_colours: bool) -> Any:
    shader = blank_material()
    tree = shader.node_tree
    surface = (
        _clear(tree, material) if material.kind == "clear" else _opaque(tree, material, has_vertex_colours)
    )
    add_node(tree, "OutputMaterial", {"Surface": surface.outputs[0]})
    return shader
