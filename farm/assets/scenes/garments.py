"""Fits garments that were made on the template to a body."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cache
from itertools import count, takewhile
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from farm.assets.stored import Arrays
from farm.classes import FaceClass
from farm.faces.rig import Body
from farm.faces.scene import Material, Mesh
from farm.faces.template import template
from farm.faces.wardrobe.outfit import Outfit
from farm.geometry.arrays import Floats, mix, ramp
from farm.geometry.colour import to_linear
from farm.geometry.meshes import vertex_normals
from farm.spec.assets import AssetKind

CLASSES: dict[AssetKind, FaceClass] = {
    "top": FaceClass.CLOTHING,
    "headwear": FaceClass.HEADWEAR,
    "facewear": FaceClass.FACEWEAR,
    "eyewear": FaceClass.GLASSES,
}
KEPT_CLEAR = 0.004  # metres of a garment's distance from the skin that no fit takes away


@cache
def _anchors(kind: AssetKind) -> tuple[Any, Any]:
    """The skin that a kind of garment follows."""
    face = template()
    outer = (face.eye_ring > 5) & (face.mouth_ring > 6) & (face.ear < 0.1)
    # A collar stays with the neck when the chin above it turns.
    ids = np.flatnonzero(outer & (face.skin_weights[:, 1] < 0.9) if kind == "top" else outer)
    return ids, KDTree(face.vertices[ids])


def _stretched(points: Floats, body: Body, low: float, high: float) -> Floats:
    """Scaled along each axis and moved, as the head is between two heights. Straight lines stay straight."""
    face, (ids, _) = template(), _anchors("headwear")
    ids = ids[(face.vertices[ids, 1] > low) & (face.vertices[ids, 1] < high)]
    theirs, ours = face.vertices[ids], body.figure.vertices[ids]
    scale = np.ptp(ours, axis=0) / np.ptp(theirs, axis=0)
    if high < 0.1:  # Glasses keep their proportions, and hang level with the eyes.
        scale[1] = scale[0]
        level: Floats = points * scale + (0, 0, ours[:, 2].max() - scale[2] * theirs[:, 2].max())
        return level
    moved: Floats = (points - theirs.max(axis=0)) * scale + ours.max(axis=0)
    return moved


def fit(points: Floats, kind: AssetKind, body: Body) -> Floats:
    """From (n, 3) points around the template to the same places around the posed body."""
    if kind == "eyewear":
        return body.with_head(_stretched(points, body, -0.012, 0.025))
    face, (ids, tree) = template(), _anchors(kind)
    distances, nearest = tree.query(points, k=16)
    weights = 1 / (distances + 0.003) ** 2 - 0.99 / (distances[:, -1:] + 0.003) ** 2
    weights /= weights.sum(axis=1, keepdims=True)

    def around(by_vertex: Floats) -> Floats:
        values: Floats = np.einsum("nk,nkj->nj", weights, by_vertex[ids[nearest]])
        return values

    skin = body.expressed if kind == "facewear" else body.figure.vertices
    fitted: Floats = points + around(skin - face.vertices)
    skinning = around(face.skin_weights)
    if kind != "top":
        # Far from the head, as on a brim, the nearest skin changes too abruptly to follow.
        far = (ramp(distances[:, 0], 0.012, 0.04) * ramp(points[:, 1], -0.12, -0.06))[:, None]
        fitted = mix(fitted, _stretched(points, body, -0.03, 1), far)
        skinning = mix(skinning, np.array([0.0, 1.0]), ramp(points[:, 1:2], -0.13, -0.08))
    posed = body.pose(fitted, skinning)

    # Where this body bulges more than the template, the cloth is lifted off it.
    under = ids[nearest[:, :3]]
    normals = vertex_normals(body.vertices, face.triangles)[under]
    before = np.einsum("nkj,nkj->nk", points[:, None] - face.vertices[under], face.normals[under]).mean(
        axis=1
    )
    after = np.einsum("nkj,nkj->nk", posed[:, None] - body.vertices[under], normals).mean(axis=1)
    lift = (np.minimum(before, KEPT_CLEAR) - after).clip(0) * ramp(distances[:, 0], 0.03, 0.015)
    lifted: Floats = posed + normals.mean(axis=1) * lift[:, None]
    return lifted


def _meshes(garment: Arrays, kind: AssetKind, body: Body) -> Iterator[Mesh]:
    numbers = list(takewhile(lambda number: f"{number}.vertices" in garment, count()))
    pieces = [garment[f"{number}.vertices"] for number in numbers]
    fitted = np.split(fit(np.concatenate(pieces), kind, body), np.cumsum([len(piece) for piece in pieces]))
    for number in numbers:
        part = {name.partition(".")[2]: garment[name] for name in garment if name.startswith(f"{number}.")}
        roughness, metallic = map(float, part["finish"])
        texture = to_linear(part["texture"].astype(np.float32) / 255) if "texture" in part else None
        material = Material(colour=part["colour"], colour_map=texture, roughness=roughness, metallic=metallic)
        if part["clear"]:
            material = Material("clear", part["colour"], roughness=min(roughness, 0.1))
        yield Mesh(
            f"{kind} asset {number}",
            fitted[number],
            part["triangles"],
            material,
            CLASSES[kind],
            part.get("uv"),
            part.get("colours"),
        )


def wear(outfit: Outfit, body: Body, garments: Mapping[AssetKind, Arrays]) -> Outfit:
    """The outfit, which has none of these kinds yet, with the garments on and hair told of them."""
    for kind, garment in garments.items():
        clearance = garment["clearance"]
        covered = np.isfinite(clearance)
        outfit = replace(
            outfit,
            meshes=(*outfit.meshes, *_meshes(garment, kind, body)),
            attributes={**outfit.attributes, kind: "asset"},
        )
        if kind == "top":
            on_torso = covered & (template().skin_weights[:, 1] < 0.9)
            outfit = replace(outfit, has_top=True, thickness=np.where(on_torso, clearance, 0))
        elif kind != "eyewear":
            room = np.maximum(0.7 * clearance - 0.001, 0.0005) if kind == "headwear" else 0
            outfit = replace(outfit, hair_room=np.minimum(outfit.hair_room, np.where(covered, room, np.inf)))
    return outfit
