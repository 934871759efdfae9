"""Bakes one of the generator's people into a linear rig, as a brought one is."""

from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from farm.designs.actor import Actor, KeyMaps
from farm.designs.rig import Blendshapes
from farm.faces.expression import Expression
from farm.faces.eyes import build_eyes
from farm.faces.mouth import build_mouth
from farm.faces.rig import Body, pose_body
from farm.faces.scene import Mesh
from farm.faces.skin.atlas import atlas
from farm.faces.skin.relief import wrinkles
from farm.faces.streams import Stream
from farm.faces.subject import build_subject
from farm.faces.template import EXPRESSION_NAMES, template
from farm.geometry.arrays import Floats, packed
from farm.geometry.meshes import join
from farm.spec.dataset import DatasetSpec
from farm.spec.expression import ExpressionSpec, GazeSpec, PoseSpec
from farm.spec.wardrobe import WardrobeSpec

STRAIGHT = PoseSpec(yaw=0.0, pitch=0.0, roll=0.0)
CREASING = (
    "brow",
    "nose",
    "eyeSquint",
    "cheekSquint",
    "mouthSmile",
    "mouthUpperUp",
    "mouthFrown",
    "mouthPucker",
)


def _at_rest(spec: DatasetSpec) -> DatasetSpec:
    """A bare head that looks straight ahead. It has only the hair and beard that the spec asks for."""
    assets = spec.assets and spec.assets.model_copy(update={"expression": None})
    return spec.model_copy(
        update={
            "expression": ExpressionSpec(kind="none"),
            "gaze": GazeSpec(yaw=0.0, pitch=0.0),
            "pose": STRAIGHT,
            "wardrobe": WardrobeSpec(top="none", headwear="none", facewear="none", eyewear="none"),
            "hair": spec.hair.model_copy(update={"style": spec.hair.style or "none"}),
            "beard": spec.beard.model_copy(update={"style": spec.beard.style or "none"}),
            "assets": assets,
        }
    )


def _creases(spec: DatasetSpec, bodies: dict[str, Body], rest: Body, size: int, stream: Stream) -> KeyMaps:
    creasing = stream.number("creasing", spec.skin.expression_wrinkles)

    def depths(body: Body) -> Floats:
        return wrinkles(atlas(size), 0.2, body.expression, creasing, stream.rng("lines"))

    smooth = depths(rest)
    keys = {name: body for name, body in bodies.items() if name.startswith(CREASING)}
    return KeyMaps(
        0, "height_map", {name: packed((smooth - depths(body)) / 1000) for name, body in keys.items()}
    )


def generated_actor(spec: DatasetSpec, stream: Stream) -> Actor:
    subject = build_subject(_at_rest(spec), stream.__truediv__)
    rest, skin = subject.body, subject.anatomy[0]
    kept, corners = np.unique(skin.triangles, return_inverse=True)
    parts: tuple[Mesh, ...] = (
        replace(skin, vertices=skin.vertices[kept], triangles=corners.reshape(-1, 3)),
        *subject.anatomy[1:],
    )

    def vertices(body: Body) -> Floats:
        eyes = build_eyes(spec.eyes, body, stream / "eyes", map_size=4, infrared=False).meshes
        others = (*eyes, *build_mouth(body, stream / "mouth"))
        return np.concatenate([body.vertices[kept], *(mesh.vertices for mesh in others)])

    bodies: dict[str, Body] = {
        name: pose_body(rest.figure, Expression("none", weights), STRAIGHT, stream)
        for name, weights in zip(EXPRESSION_NAMES, np.eye(len(EXPRESSION_NAMES)), strict=True)
    }
    unmoved = vertices(rest)
    # To the micrometre, so that what a shape leaves alone is exactly still.
    deltas = packed(np.array([(vertices(body) - unmoved).round(6) for body in bodies.values()]) + 0.0)
    neutral, triangles = join([(part.vertices, part.triangles) for part in parts])
    is_skin = np.arange(len(neutral)) < len(kept)

    on_skin = KDTree(parts[0].vertices).query(rest.vertices[template().landmarks])[1]
    pupils = len(kept) + KDTree(neutral[len(kept) :]).query(rest.pupils)[1]
    dense = np.insert(on_skin, [68, 68], pupils)
    assert skin.material.height_map is not None
    return Actor(
        Blendshapes(EXPRESSION_NAMES, packed(neutral), deltas, triangles, is_skin, dense[:70]).ranked(),
        parts,
        dense,
        np.array([rest.with_eye(side, np.zeros(3)) for side in (0, 1)]),
        subject.skin_colour,
        {name: value for name, value in subject.attributes.items() if name != "expression"},
        (_creases(spec, bodies, rest, len(skin.material.height_map), stream / "skin"),),
        subject.strands,
    )
