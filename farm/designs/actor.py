"""An actor: a blendshape rig with its materials and hair, whether generated or brought."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, Self

import cv2
import numpy as np
from scipy.spatial import KDTree

from farm.classes import FaceClass
from farm.designs.rig import Blendshapes
from farm.faces.scene import Attributes, Head, Mesh, Strands
from farm.geometry.arrays import Floats, Ints, packed, unit
from farm.geometry.meshes import vertex_normals


@dataclass(frozen=True, eq=False)
class KeyMaps:
    """How one of a part's maps changes at some key shapes."""

    part: int
    slot: Literal["colour_map", "height_map"]
    changes: Mapping[str, Floats]  # by shape

    @cached_property
    def _claims(self) -> dict[str, Floats]:
        """How much each key has to say about each region, where the key that changes it most has 1."""

        def strength(change: Floats) -> Floats:
            size = np.abs(np.atleast_3d(change)).mean(axis=2, dtype=np.float32)
            return packed(
                cv2.GaussianBlur(cv2.resize(size, (128, 128), interpolation=cv2.INTER_AREA), (0, 0), 2)
            )

        strengths = {name: strength(change) for name, change in self.changes.items()}
        most = np.max(list(strengths.values()), axis=0) + 1e-12
        return {name: one / most for name, one in strengths.items()}

    def blend(self, base: Floats, weights: Mapping[str, float]) -> Floats:
        """Keys add up where they change different regions, and are averaged where they change the same."""
        active = [name for name in self.changes if weights[name]]
        if not active:
            return base
        total = sum(np.float32(weights[name]) * self.changes[name] for name in active)
        crowding = packed(np.maximum(sum(weights[name] * self._claims[name] for name in active), 1))
        crowding = packed(cv2.resize(crowding, base.shape[1::-1]))
        blended: Floats = base + total / (crowding[..., None] if base.ndim == 3 else crowding)
        return blended.clip(0, 1) if self.slot == "colour_map" else blended


@dataclass(frozen=True, eq=False)
class Pose:
    meshes: tuple[Mesh, ...]
    strands: tuple[Strands, ...]
    head: Head


@dataclass(frozen=True, eq=False)
class Actor:
    shapes: Blendshapes
    parts: tuple[Mesh, ...]  # at rest, the skin first; their vertices, end to end, are the rig's
    dense_landmarks: Ints  # vertices, beginning with the 70 landmarks
    eye_centres: Floats  # (2, 3): right, left
    skin_colour: Floats
    attributes: Attributes
    key_maps: tuple[KeyMaps, ...] = ()
    strands: tuple[Strands, ...] = ()
    _last: dict[bytes, Pose] = field(default_factory=dict)

    def without_scattering(self) -> Self:
        """Light that spreads under the skin takes half of the time to trace."""
        parts = [
            replace(part, material=replace(part.material, kind="solid"))
            if part.material.kind == "skin"
            else part
            for part in self.parts
        ]
        return replace(self, parts=tuple(parts))

    def pose(self, weights: Floats) -> Pose:
        """The same weights twice in a row give the very same arrays, so that the renderer keeps its scene."""
        if weights.tobytes() not in self._last:
            self._last.clear()
            self._last[weights.tobytes()] = self._pose(weights)
        return self._last[weights.tobytes()]

    def _pose(self, weights: Floats) -> Pose:
        named = dict(zip(self.shapes.names, weights.tolist(), strict=True))
        vertices = self.shapes.posed(weights)
        normals = vertex_normals(vertices, self.shapes.triangles)
        pieces = np.split(vertices, np.cumsum([len(part.vertices) for part in self.parts]))
        meshes = [replace(part, vertices=piece) for part, piece in zip(self.parts, pieces, strict=False)]
        for keys in self.key_maps:
            mesh = meshes[keys.part]
            blended: dict[str, Any] = {keys.slot: keys.blend(getattr(mesh.material, keys.slot), named)}
            meshes[keys.part] = replace(mesh, material=replace(mesh.material, **blended))
        strands = [
            self._carry(group, roots, vertices)
            for group, roots in zip(self.strands, self._roots, strict=True)
        ]
        landmarks, lift = vertices[self.dense_landmarks], normals[self.dense_landmarks]
        lift[68:70] = 0
        sight = unit(landmarks[68:70] - self.eye_centres)
        gaze = np.degrees(np.c_[np.arctan2(sight[:, 0], sight[:, 2]), np.arcsin(sight[:, 1])])
        head = Head(
            np.eye(3), np.zeros(3), vertices, self.shapes.triangles, landmarks, lift, self.eye_centres, sight, gaze,
            named,
        )  # fmt: skip
        return Pose(tuple(meshes), tuple(strands), head)

    @cached_property
    def _roots(self) -> list[Ints]:
        skin = KDTree(self.parts[0].vertices)
        return [skin.query(group.points[:, 0])[1] for group in self.strands]

    def _carry(self, group: Strands, roots: Ints, vertices: Floats) -> Strands:
        """Hair rides on the vertex nearest to its root. Lashes also turn with their lid, round the eye."""
        before, after = self.shapes.neutral[roots], vertices[roots]
        offsets = group.points - before[:, None]
        if group.face_class == FaceClass.SKIN:
            centres = self.eye_centres[(before[:, 0] > 0).astype(int)]
            start, end = unit(before - centres)[:, None], unit(after - centres)[:, None]
            axis, cosine = np.cross(start, end), (start * end).sum(axis=-1, keepdims=True)
            swing = np.cross(axis, offsets)
            offsets = offsets + swing + np.cross(axis, swing) / (1 + cosine)
        return replace(group, points=packed(after[:, None] + offsets))
