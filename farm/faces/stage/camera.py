"""Places the camera so that it sees the head at the angles asked for."""

import numpy as np
from scipy.spatial.transform import Rotation

from farm.faces.rig import Body
from farm.faces.scene import Attributes, Camera
from farm.faces.streams import Stream
from farm.faces.template import template
from farm.geometry.arrays import Floats, mix
from farm.spec.dataset import DatasetSpec

# What the frame's shorter side spans at zoom 1, in metres, for a head of the template's size.
PORTRAIT_FIELD = 0.335
EYE_FIELD = 0.035
PORTRAIT_AIM = np.array([0, -0.016, -0.035])
FACE_AIM = np.array([0, -0.036, -0.005])
SENSOR_SIDE = 0.024  # the shorter side of a full-frame sensor


def head_scale(body: Body) -> float:
    """The size of this head over the template's, whatever its expression."""
    face = template()
    head = face.skin_weights[:, 1] > 0.95
    return float(
        (np.ptp(body.figure.vertices[head], axis=0) / np.ptp(face.vertices[head], axis=0))[1:].mean()
    )


def _about(axes: str, degrees: float | list[float]) -> Floats:
    matrix: Floats = Rotation.from_euler(axes, degrees, degrees=True).as_matrix()
    return matrix


def _orient(body: Body, yaw: float, pitch: float, roll: float, up: Floats) -> Floats:
    """World to camera. This inverts the head pose of the labels, in which roll is the outermost turn."""
    rotation = _about("XY", [-pitch, -yaw]) @ np.diag([1.0, -1.0, -1.0]) @ body.head_rotation.T
    right, down, _ = rotation @ up
    return _about("Z", roll - np.degrees(np.arctan2(right, -down))) @ rotation


def place_camera(spec: DatasetSpec, body: Body, stream: Stream) -> tuple[Camera, Attributes]:
    lens = spec.camera
    yaw, pitch, roll, zoom, distance, f_number = (
        stream.number(name, getattr(lens, name))
        for name in ("yaw", "pitch", "roll", "zoom", "distance", "f_number")
    )
    eye = stream.choice("eye", lens.eye) if lens.kind == "eye" else "none"
    if lens.kind == "eye":
        ball = body.figure.eyes[eye == "left"]
        aim = body.with_head(ball.centre + np.array([0, 0, 0.85 * ball.radius]))
        field, depth, sharp = EYE_FIELD * ball.radius / 0.015, distance, aim[None]
        up = body.head_rotation[:, 1]  # it is worn on the head
    else:
        scale = head_scale(body)
        # As zoom crops the head, the aim moves to the face, so the crown leaves the frame before the chin.
        aim = body.with_head(scale * mix(PORTRAIT_AIM, FACE_AIM, np.clip((zoom - 1.15) / 0.45, 0, 1)))
        field, depth, sharp = PORTRAIT_FIELD * scale, distance + 0.035, body.pupils
        up = np.array([0.0, 1.0, 0.0])
    rotation, field = _orient(body, yaw, pitch, roll, up), field / zoom
    right, down = (field * stream.number(f"shift {way}", lens.shift) for way in ("right", "down"))
    # The camera slides off centre and does not turn, which would change the angles.
    position = aim - np.array([right, down, depth]) @ rotation
    focal_length = SENSOR_SIDE * depth / field
    camera = Camera(
        spec.width,
        spec.height,
        min(spec.width, spec.height) * depth / field,
        rotation,
        position,
        focus_distance=float(((sharp - position) @ rotation[2]).min()),
        aperture_radius=focal_length / f_number / 2 * stream.chance("blur", lens.depth_of_field),
    )
    return camera, {"camera": lens.kind, "camera_eye": eye, "focal_length": focal_length * 1000}
