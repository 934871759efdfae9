"""A scene as plain arrays: all that the renderer and the labeller are told.

World space is in metres and fixed to the subject's torso: x to the subject's left, y up, z forward. Its origin
lies between the eyes when the head is straight. Colours are linear RGB. Row 0 of a map is its top, where v is 1.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from farm.classes import FaceClass
from farm.geometry.arrays import Bytes, Floats, Ints


@dataclass(frozen=True, eq=False)
class Material:
    """The albedo is `colour`, times `colour_map`, times the mesh's vertex colours.

    `skin` scatters light under its surface. `eye` has a smooth wet coat over its relief. `clear` lets light through
    unbent, tinted by `colour`, and labels look through it.
    """

    kind: Literal["solid", "skin", "eye", "clear"] = "solid"
    colour: Floats = field(default_factory=lambda: np.ones(3))
    colour_map: Floats | None = None  # (H, W, 3); maps repeat outside 0..1
    height_map: Floats | None = None  # (H, W), metres of relief that shades but doesn't move the surface
    roughness: float | Floats = 0.5  # or an (H, W) map
    specular: float = 0.5  # 0.5 reflects 4% head-on
    metallic: float = 0.0
    sheen: float = 0.0


@dataclass(frozen=True, eq=False)
class Mesh:
    """A smooth-shaded surface; a hard edge needs its vertices doubled."""

    name: str
    vertices: Floats  # (N, 3)
    triangles: Ints  # (T, 3)
    material: Material
    classes: FaceClass | Bytes  # or an (H, W) map
    uv: Floats | None = None  # (T, 3, 2), by corner
    colours: Floats | None = None  # (N, 3)
    eye_classes: Bytes | None = None  # an (H, W) map of EyeClass


@dataclass(frozen=True, eq=False)
class Strands:
    """Hairs: ribbons that face the viewer, along Catmull-Rom splines through the points."""

    name: str
    points: Floats  # (S, K, 3), root first
    radii: Floats  # (S, K)
    colours: Floats  # (S, K, 3), the colour that a mass of such hair shows
    face_class: FaceClass
    roughness: float = 0.35


@dataclass(frozen=True, eq=False)
class Camera:
    """A pinhole in OpenCV's conventions, and the lens that blurs the image but not the labels."""

    width: int
    height: int
    focal_px: float
    rotation: Floats  # (3, 3), world to camera
    position: Floats  # (3,), in the world
    focus_distance: float = 1.0
    aperture_radius: float = 0.0  # metres

    @property
    def intrinsics(self) -> Floats:
        return np.array(
            [[self.focal_px, 0, (self.width - 1) / 2], [0, self.focal_px, (self.height - 1) / 2], [0, 0, 1]]
        )

    def from_world(self, points: Floats) -> Floats:
        result: Floats = (points - self.position) @ self.rotation.T
        return result

    def project(self, points: Floats) -> Floats:
        """The pixels of (..., 3) points in camera space."""
        result: Floats = self.focal_px * points[..., :2] / points[..., 2:] + self.intrinsics[:2, 2]
        return result


@dataclass(frozen=True, eq=False)
class Lamp:
    """A glowing ball that the camera sees only in reflections."""

    position: Floats
    radius: float
    intensity: Floats  # (3,): a white matte card that faces it at 1 m has this radiance


@dataclass(frozen=True, eq=False)
class Lighting:
    # (H, 2H, 3) radiance. Row 0 is straight up, and direction (x, y, z) is at u = atan2(z, x) / 2π + 0.5.
    environment: Floats
    lamps: tuple[Lamp, ...] = ()


@dataclass(frozen=True, eq=False)
class Set:
    """What Cycles traces."""

    meshes: tuple[Mesh, ...]
    strands: tuple[Strands, ...]
    camera: Camera
    lighting: Lighting


type Attributes = Mapping[str, str | float | bool]
"""What was drawn for an aspect, as it is written to a sample's JSON."""
