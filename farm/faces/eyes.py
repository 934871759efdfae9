"""Eyes: an iris pattern under a wet cornea, a veined sclera, and the line of tears along the lids."""

from dataclasses import dataclass

import cv2
import numpy as np

from farm.classes import EyeClass, FaceClass
from farm.faces.identity import Identity
from farm.faces.rig import Body
from farm.faces.scene import Attributes, Material, Mesh
from farm.faces.streams import Stream
from farm.faces.template import template
from farm.geometry.arrays import Bytes, mix, ramp, unit
from farm.geometry.colour import hex_colour
from farm.geometry.meshes import grid_triangles
from farm.geometry.noise import noise
from farm.spec.person import EyeColour, EyesSpec

# The colours of an iris's outer zone and of the collar around its pupil.
IRIS_COLOURS: dict[EyeColour, tuple[str, str]] = {
    "dark_brown": ("#3f2815", "#351e0f"), "brown": ("#5e3b1d", "#4f2b13"), "amber": ("#6b4a24", "#5e3717"),
    "hazel": ("#615a33", "#6b451e"), "green": ("#5a6a4a", "#73622f"), "grey": ("#6c777b", "#7b7665"),
    "blue": ("#566f87", "#748088"),
}  # fmt: skip
LIGHT_EYES: dict[EyeColour, float] = {
    "brown": 25,
    "amber": 4,
    "hazel": 14,
    "green": 12,
    "grey": 12,
    "blue": 28,
    "dark_brown": 5,
}
DARK_EYES: dict[EyeColour, float] = {"dark_brown": 68, "brown": 29, "amber": 2, "hazel": 1}
INFRARED_IRIS = ("#767676", "#686868")  # melanin lets near infrared through, so every iris looks light

MAP_ANGLE = 1.4  # radians from the line of sight to the edge of the maps
AROUND = 48


@dataclass(frozen=True, eq=False)
class Eyes:
    meshes: tuple[Mesh, ...]
    attributes: Attributes


def _paint(
    body: Body, colours: tuple[str, str], pupil: float, size: int, rng: np.random.Generator
) -> tuple[Material, Bytes]:
    eye = body.figure.eyes[0]
    axis = ((np.arange(size, dtype=np.float32) + 0.5) / size * 2 - 1) * MAP_ANGLE
    x, y = np.meshgrid(axis, -axis)
    angle = np.hypot(x, y)
    out = angle / np.float32(np.arcsin(eye.iris_radius / eye.radius))  # 1 at the edge of the iris
    pupil_edge = min(pupil / 2 / eye.iris_radius, 0.8)
    across = (out - pupil_edge) / (1 - pupil_edge)  # the pattern stretches with the pupil
    polar = np.stack([x / angle, y / angle, across], axis=-1)
    flat = np.stack([x, y, np.zeros_like(x)], axis=-1)

    fibres = noise(polar, (0.09, 0.09, 0.9), rng, octaves=2)
    crypts = noise(polar, (0.2, 0.2, 0.3), rng)
    outer, collar = (
        hex_colour(code) * np.exp(rng.normal(0, 0.05, 3) + rng.normal(0, 0.15)) for code in colours
    )
    iris = mix(collar, outer, ramp(across + 0.06 * crypts, 0.25, 0.5)[..., None])
    shading = np.exp(0.25 * fibres - 0.7 * ramp(crypts, 0.9, 1.8)) * (
        1 - rng.uniform(0.4, 0.75) * ramp(out, 0.78, 0.98)
    )
    iris = mix(
        np.array(0.004, np.float32),
        iris * shading[..., None],
        ramp(out, pupil_edge - 0.02, pupil_edge + 0.02)[..., None],
    )

    age = body.figure.identity.age
    white = mix(
        np.array([0.54, 0.5, 0.47]), np.array([0.5, 0.42, 0.33]), min(age / 90 * rng.uniform(0.4, 1.3), 1)
    )
    white = white * (1 - body.figure.identity.ancestry_shares[0] * np.array([0.3, 0.34, 0.4]))  # melanin
    white = white * rng.uniform(0.75, 1)
    veins = ramp(np.abs(noise(flat, (0.4, 0.22, 1), rng, octaves=3)), 0.12, 0) * ramp(
        noise(flat, 0.3, rng), -0.6, 1
    )
    blood = rng.uniform(0.5, 1.1) * ramp(angle, 0.38, 0.95) * (0.55 + 1.1 * veins)
    sclera = white * np.exp(-blood[..., None] * np.array([0.15, 0.85, 0.85]))
    albedo = mix(iris, sclera, ramp(out, 0.94, 1.08)[..., None])

    # The cornea bends light onto the far side of the iris; shading it as a dish has the same look.
    dish = cv2.GaussianBlur(0.0022 * (np.minimum(out, 1) ** 2 - 1), (0, 0), size / 200)
    classes = np.select([out < pupil_edge, out < 1], [EyeClass.PUPIL, EyeClass.IRIS], EyeClass.SCLERA)
    return Material("eye", colour_map=albedo, height_map=dish), classes.astype(np.uint8)


def _ball(body: Body, side: int, material: Material, classes: Bytes) -> Mesh:
    angles = np.concatenate([np.linspace(1e-4, 0.55, 20), np.linspace(0.62, np.pi, 16)])[:, None]
    around = np.linspace(0, -2 * np.pi, AROUND, endpoint=False)
    spokes = np.stack([np.cos(around), np.sin(around), np.zeros(AROUND)], axis=-1)
    directions = np.sin(angles)[..., None] * spokes + np.cos(angles)[..., None] * (0, 0, 1)
    offsets = directions * body.figure.eyes[side].reach(angles)[..., None]
    # The other eye takes the same maps upside down, so that the two don't look alike.
    uv = 0.5 + (0.5 - side) * (np.minimum(angles / MAP_ANGLE, 0.99)[..., None] * spokes[:, :2]).reshape(-1, 2)
    triangles = np.concatenate(
        [grid_triangles(len(angles), AROUND, closed=True), [[0, n + 1, n] for n in range(1, AROUND - 1)]]
    )
    face_class = (FaceClass.RIGHT_EYE, FaceClass.LEFT_EYE)[side]
    vertices = body.with_eye(side, offsets.reshape(-1, 3))
    return Mesh(
        face_class.name.lower(), vertices, triangles, material, face_class, uv[triangles], eye_classes=classes
    )


def _wet_line(body: Body, side: int) -> Mesh:
    """A fillet in the corner between the lid and the eye, which catches highlights."""
    line, centre = body.expressed[template().wet_lines[side]], body.figure.eyes[side].centre
    outward = unit(line - centre)
    inward = unit(np.cross(np.roll(line, -1, axis=0) - np.roll(line, 1, axis=0), outward))
    profile = [(-0.1e-3, 0.4e-3), (0.12e-3, 0.1e-3), (0.5e-3, -0.1e-3)]
    rows = np.concatenate([line + inward * along + outward * up for along, up in profile])
    triangles = grid_triangles(len(profile), len(line), closed=True)[:, ::-1]
    return Mesh(
        f"wet_line_{side}", body.with_head(rows), triangles, Material("clear", roughness=0.12), FaceClass.SKIN
    )


def _usual_colours(identity: Identity, stream: Stream) -> dict[EyeColour, float]:
    return LIGHT_EYES if stream.chance("light", float(identity.ancestry_shares[2]) ** 2.5) else DARK_EYES


def build_eyes(spec: EyesSpec, body: Body, stream: Stream, *, map_size: int, infrared: bool) -> Eyes:
    colour: EyeColour = stream.choice("colour", spec.colour or _usual_colours(body.figure.identity, stream))
    pupil = stream.number("pupil", spec.pupil_diameter)
    colours = INFRARED_IRIS if infrared else IRIS_COLOURS[colour]
    material, classes = _paint(body, colours, pupil / 1000, map_size, stream.rng("pattern"))
    meshes = [
        mesh for side in (0, 1) for mesh in (_ball(body, side, material, classes), _wet_line(body, side))
    ]
    return Eyes(tuple(meshes), {"eye_colour": colour, "pupil_diameter": pupil})
