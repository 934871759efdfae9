"""An uploaded rig as an actor."""

from itertools import count, takewhile

import cv2
import numpy as np
from scipy.spatial import KDTree

from farm.assets.stored import Arrays
from farm.classes import FaceClass
from farm.designs.actor import Actor, KeyMaps
from farm.designs.rig import Blendshapes
from farm.faces.scene import Material, Mesh
from farm.faces.subject import map_size_for
from farm.geometry.arrays import Bytes, Floats, packed
from farm.geometry.colour import to_linear
from farm.geometry.meshes import join

EYE_RADIUS = 0.015
CLASSES = {"skin": FaceClass.SKIN, "mouth": FaceClass.MOUTH_INTERIOR, "hair": FaceClass.HAIR}
ROUGHNESS = {"skin": 0.5, "mouth": 0.3, "hair": 0.6, "eye": 0.1}
_LINEAR = packed(to_linear(np.arange(256) / 255))


def _linear(texture: Bytes, side: int) -> Floats:
    return packed(cv2.resize(_LINEAR[texture], (side, side), interpolation=cv2.INTER_AREA))


def _mesh(number: int, part: Arrays, side: int) -> Mesh:
    role, vertices = str(part["role"]), part["vertices"].astype(float)
    material = Material(
        "skin" if role == "skin" else "solid",
        colour=part["colour"].astype(float),
        colour_map=_linear(part["texture"], min(side, max(part["texture"].shape)))
        if "texture" in part
        else None,
        roughness=ROUGHNESS[role],
        specular=0.4,
    )
    eye = FaceClass.LEFT_EYE if vertices[:, 0].mean() > 0 else FaceClass.RIGHT_EYE
    return Mesh(
        f"{role}_{number}", vertices, part["triangles"], material, CLASSES.get(role, eye), part.get("uv")
    )


def _key_maps(number: int, part: Arrays, base: Floats) -> KeyMaps:
    keys = {name.removeprefix("key."): image for name, image in part.items() if name.startswith("key.")}
    return KeyMaps(
        number, "colour_map", {name: _linear(image, len(base)) - base for name, image in keys.items()}
    )


def brought_actor(name: str, arrays: Arrays, image_side: int) -> Actor:
    parts = [
        {key.partition(".")[2]: values for key, values in arrays.items() if key.startswith(f"{number}.")}
        for number in takewhile(lambda number: f"{number}.role" in arrays, count())
    ]
    side = map_size_for(image_side)
    meshes = tuple(_mesh(number, part, side) for number, part in enumerate(parts))
    neutral, triangles = join([(part["vertices"], part["triangles"]) for part in parts])
    roles = np.repeat([str(part["role"]) for part in parts], [len(part["vertices"]) for part in parts])

    def nearest(role: str, points: Floats) -> list[int]:
        among = np.flatnonzero(roles == role) if role in roles else np.arange(len(roles))
        return list(among[KDTree(neutral[among]).query(points)[1]])

    eyes = arrays["eye_centres"].copy()
    for number, face_class in enumerate((FaceClass.RIGHT_EYE, FaceClass.LEFT_EYE)):
        if ball := [mesh.vertices for mesh in meshes if mesh.classes == face_class]:
            points = np.concatenate(ball)
            eyes[number] = (points.min(axis=0) + points.max(axis=0)) / 2
            eyes[number, 2] = points[:, 2].max() - EYE_RADIUS
    landmarks = np.array(
        nearest("skin", arrays["landmarks"]) + nearest("eye", eyes + np.array([0, 0, EYE_RADIUS]))
    )
    deltas = np.concatenate([part["deltas"] for part in parts], axis=1)
    shapes = Blendshapes(
        tuple(arrays["names"].tolist()), neutral, deltas, triangles, roles == "skin", landmarks
    )
    keys = [
        _key_maps(number, part, base)
        for number, (part, mesh) in enumerate(zip(parts, meshes, strict=True))
        if (base := mesh.material.colour_map) is not None
    ]
    attributes = {"rig_asset": name, "landmarks": str(arrays["landmarks_found"])}
    return Actor(shapes.ranked(), meshes, landmarks, eyes, arrays["skin_colour"], attributes, tuple(keys))
