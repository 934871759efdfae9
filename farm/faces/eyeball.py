"""The shape of an eye: a ball with a bulging cornea, against which the lids are seated."""

from dataclasses import dataclass

import numpy as np

from farm.faces.template import template
from farm.geometry.arrays import Floats, ramp, unit

CORNEA_HEIGHT = 0.0009
LID_THICKNESS = 0.0012


@dataclass(frozen=True, eq=False)
class Eyeball:
    centre: Floats
    radius: float
    iris_radius: float

    def reach(self, angle: Floats) -> Floats:
        """The distance from the centre to the surface, at some angles from the line of sight."""
        limbus = np.arcsin(self.iris_radius / self.radius)
        dome = 1 - (angle / (1.12 * limbus)) ** 2
        softened = (dome + np.hypot(dome, 0.15)) / 2
        result: Floats = self.radius + CORNEA_HEIGHT * softened
        return result

    def seat_lids(self, vertices: Floats, sight: Floats) -> Floats:
        """Lays the lids' edges on the eye, and lifts out whatever a blend of shapes has sunk into it."""
        face = template()
        ids = np.flatnonzero((face.eye_ring < 11) & (face.vertices[:, 0] * self.centre[0] > 0))
        ring, offsets = face.eye_ring[ids], vertices[ids] - self.centre
        directions, distances = unit(offsets), np.linalg.norm(offsets, axis=1)
        surface = self.reach(np.arccos((directions @ sight).clip(-1, 1)))
        outer = np.maximum(distances, surface + 1e-4 + LID_THICKNESS * ramp(ring, 1, 3.5))
        inner = np.minimum(distances, surface) * (ring < 0) + (surface + 1e-4 - 0.0015 * (1 - ring)) * (
            ring >= 0
        )
        seated = vertices.copy()
        seated[ids] = self.centre + directions * np.where(ring > 1, outer, inner)[:, None]
        return seated
