"""The viewpoint axis: a rest camera, and small rigid moves of the head before it."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.transform import Rotation

from farm.faces.scene import Camera
from farm.faces.streams import Stream
from farm.geometry.arrays import Floats, unit
from farm.geometry.lens import Lens
from farm.spec.design import ViewpointAxis

PIVOTS = {"head": [0.0, 0.0, -0.07], "static": [0.0, -0.08, -0.08]}  # the skull's centre, and the neck's top
FIELD = 0.21  # metres that the shorter side spans at the aim, if no lens is given


@dataclass(frozen=True, eq=False)
class Offset:
    """The camera sees a point x of the head where, at rest, it would see `rotation @ x + translation`."""

    rotation: Floats
    translation: Floats

    def carry(self, points: Floats) -> Floats:
        """Where points that are fixed to the camera then lie in head space."""
        moved: Floats = (points - self.translation) @ self.rotation
        return moved

    def camera(self, rest: Camera) -> Camera:
        return replace(rest, rotation=rest.rotation @ self.rotation, position=self.carry(rest.position))


def _rest_pose(axis: ViewpointAxis) -> tuple[Floats, Floats]:
    if axis.rvec and axis.tvec:
        rotation = Rotation.from_rotvec(axis.rvec).as_matrix()
        return rotation, -np.array(axis.tvec) @ rotation
    position = np.array(axis.place)
    ahead = unit(axis.aim - position)
    right = unit(np.cross(ahead, [0, 1, 0]))
    roll = Rotation.from_euler("z", axis.roll, degrees=True).as_matrix()
    return roll @ np.array([right, np.cross(ahead, right), ahead]), position


def rest_camera(axis: ViewpointAxis, width: int, height: int, lens: Lens | None) -> Camera:
    rotation, position = _rest_pose(axis)
    distance = float(np.linalg.norm(axis.aim - position))
    span = 2 * np.tan(np.radians(axis.field_of_view) / 2) if axis.field_of_view else FIELD / distance
    lens = (
        lens.resized(width, height) if lens else Lens.plain(width, height, float(min(width, height) / span))
    )
    camera = Camera.through(lens, rotation, position)
    return replace(camera, focus_distance=distance)


def draw_shares(stream: Stream) -> Floats:
    """From -1 to 1 of each range: three of rotation, three of translation."""
    return stream.rng("pose").uniform(-1, 1, 6)


def offset_at(axis: ViewpointAxis, shares: Floats) -> Offset:
    rotation = Rotation.from_rotvec(shares[:3] * axis.rotation, degrees=True).as_matrix()
    pivot = np.array(PIVOTS[axis.mount])
    return Offset(rotation, pivot - rotation @ pivot + shares[3:] * axis.translation)
