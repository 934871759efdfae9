"""A scene as plain arrays: all that the renderer and the labeller are told.

World space is in metres and fixed to the subject's torso: x to the subject's left, y up, z forward. Its origin
lies between the eyes when the head is straight. Colours are linear RGB. Row 0 of a map is its top, where v is 1.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Protocol, Self

import cv2
import numpy as np

from farm.classes import FaceClass
from farm.geometry.arrays import Bytes, Floats, Ints, packed
from farm.geometry.lens import Lens
from farm.sample import Arrays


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
    lens: Lens | None = None  # a calibration, which Cycles can't follow: it traces `pinhole`

    @classmethod
    def through(cls, lens: Lens, rotation: Floats, position: Floats) -> Self:
        is_plain = lens == Lens.plain(lens.width, lens.height, lens.focal[0])
        return cls(
            lens.width, lens.height, max(lens.focal), rotation, position, lens=None if is_plain else lens
        )

    @property
    def optics(self) -> Lens:
        """Its calibration, or else the lens of a plain pinhole."""
        return self.lens or Lens.plain(self.width, self.height, self.focal_px)

    @property
    def intrinsics(self) -> Floats:
        return self.optics.matrix

    @property
    def distortion(self) -> tuple[float, ...]:
        return self.lens.distortion if self.lens else ()

    @property
    def pinhole(self) -> Self:
        """The camera with no calibration that sees all that this one does."""
        if not self.lens:
            return self
        width, height = (2 * int(reach * self.focal_px) + 7 for reach in self.lens.extent)
        return replace(self, width=width, height=height, lens=None)

    def expose(self, image: Floats) -> Floats:
        """This camera's picture, from that of its `pinhole`."""
        if not self.lens:
            return image
        places = packed(
            np.nan_to_num(self.lens.pixel_rays * self.focal_px + self.pinhole.intrinsics[:2, 2], nan=-9)
        )
        seen = cv2.remap(packed(image), places[..., 0], places[..., 1], cv2.INTER_CUBIC)
        return packed(seen.clip(0, image.max(axis=(0, 1))))

    def from_world(self, points: Floats) -> Floats:
        result: Floats = (points - self.position) @ self.rotation.T
        return result

    def project(self, points: Floats) -> Floats:
        """The pixels of (..., 3) points in camera space."""
        if self.lens:
            return self.lens.pixels(points[..., :2] / points[..., 2:])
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


@dataclass(frozen=True, eq=False)
class Head:
    """What the labels tell of a head. Pairs are the right eye, then the left."""

    rotation: Floats  # (3, 3), head to world
    origin: Floats  # (3,)
    vertices: Floats  # (N, 3)
    triangles: Ints
    landmarks: Floats  # (n, 3): the 68 iBUG points, the pupils, then the other dense landmarks
    normals: Floats  # (n, 3), at those; zero at the pupils
    eye_centres: Floats  # (2, 3)
    sight: Floats  # (2, 3), directions
    gaze: Floats  # (2, 2): yaw and pitch in the head, in degrees
    expression: Mapping[str, float]


class Darkroom(Protocol):
    def develop(self, traced: Floats, segmentation: Bytes) -> Bytes:
        """The finished image, from (H, W, 4) denoised, premultiplied light."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Scene:
    index: int
    subject: int
    set: Set
    camera: Camera  # of the image and its labels; the set's is its pinhole
    head: Head
    anatomy: tuple[Mesh, ...]  # those of the set's meshes that are the person, the skin first
    staging: Darkroom
    attributes: Attributes
    # For a design or a sequence:
    notes: Mapping[str, Any] = field(default_factory=dict)  # further keys of the JSON
    offset: tuple[Floats, Floats] | None = None  # the rotation vector and the translation from the rest pose
    rig: Arrays | None = None
