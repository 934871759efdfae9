"""The part of a rig that is tracked, and what a state does to it.

A state is one row: a weight for each blendshape, then the head's rotation vector about the face's centre and its
translation, both in the rest camera's axes. So zero is the neutral face at rest, and turning moves the face least.
"""

from dataclasses import dataclass
from functools import cached_property

import numba
import numpy as np
from scipy.spatial.transform import Rotation

from farm.geometry.arrays import Floats, Ints, packed
from farm.geometry.meshes import area_vectors

POSE = 6  # the last columns of a state
MOVING_BIAS = 1.5  # points placed by how far the skin moves, for each that is placed by area alone


@numba.njit(cache=True)
def _motions(states: Floats, centre: Floats) -> Floats:
    """Rodrigues' formula. A frame needs it at every stage, where SciPy's overhead would be a tenth of the time."""
    motions = np.empty((len(states), 3, 4))
    for row in range(len(states)):
        x, y, z = states[row, -POSE], states[row, 1 - POSE], states[row, 2 - POSE]
        angle = np.sqrt(np.float64(x) ** 2 + y * y + z * z) + 1e-12
        axis, cosine, sine = (x / angle, y / angle, z / angle), np.cos(angle), np.sin(angle)
        for i in range(3):
            motion, j, k = motions[row, i], (i + 1) % 3, (i + 2) % 3
            motion[i] = (1 - cosine) * axis[i] * axis[i] + cosine
            motion[j] = (1 - cosine) * axis[i] * axis[j] - sine * axis[k]
            motion[k] = (1 - cosine) * axis[i] * axis[k] + sine * axis[j]
            turned = motion[0] * centre[0] + motion[1] * centre[1] + motion[2] * centre[2]
            motion[3] = centre[i] - turned + states[row, i - 3]
    return motions


@dataclass(frozen=True, eq=False)
class Face:
    """Lengths are in metres, and positions in the rest camera's space."""

    names: list[str]
    vertices: Floats  # (V, 3)
    triangles: Ints  # (T, 3)
    shapes: Floats  # (J, V, 3): each blendshape's offsets
    rest: Floats  # (3, 4): from the rig's space to the rest camera's

    @cached_property
    def centre(self) -> Floats:
        centre: Floats = self.vertices.mean(axis=0, dtype=np.float64)
        return centre

    def _unit_moves(self) -> Floats:
        """(state, V, 3): what one unit of each column of a state does to the vertices, to first order."""
        axes = np.eye(3)[:, None].repeat(len(self.vertices), axis=1)
        return np.concatenate([self.shapes, np.cross(axes, self.vertices - self.centre), axes])

    @cached_property
    def reach(self) -> Floats:
        """How far one unit of each column of a state moves a vertex, on average."""
        reach: Floats = np.linalg.norm(self._unit_moves(), axis=2).mean(axis=1)
        return reach

    @cached_property
    def _metric(self) -> Floats:
        moves = self._unit_moves().reshape(len(self.reach), -1)
        return moves @ moves.T / len(self.vertices)

    def distances(self, changes: Floats) -> Floats:
        """The root mean square of how far each of some (..., state) changes moves the vertices."""
        distances: Floats = np.sqrt(np.abs((changes @ self._metric * changes).sum(axis=-1)))
        return distances

    def motions(self, states: Floats) -> Floats:
        """(N, 3, 4): from the rest camera's space to that of each state's camera."""
        return _motions(packed(states), self.centre)

    def states(self, weights: Floats, cameras: Floats) -> Floats:
        """From (N, J) weights and (N, 3, 4) transforms from the rig's space to the camera's."""
        turns = cameras[..., :3] @ self.rest[:, :3].T
        shifts = turns @ (self.centre - self.rest[:, 3]) + cameras[..., 3] - self.centre
        return packed(np.c_[weights, Rotation.from_matrix(turns).as_rotvec(), shifts])

    def cameras(self, states: Floats) -> Floats:
        """(N, 3, 4): from the rig's space to each state's camera."""
        cameras: Floats = self.motions(states) @ np.r_[self.rest, [[0, 0, 0, 1]]]
        return cameras

    def expressed(self, weights: Floats) -> Floats:
        """(N, V, 3): the mesh for each row of weights, at rest."""
        meshes: Floats = self.vertices + np.tensordot(weights, self.shapes, 1)
        return meshes

    def posed(self, states: Floats) -> Floats:
        """(N, V, 3): the mesh as each state's camera sees it."""
        motions = self.motions(states)
        meshes: Floats = self.expressed(states[:, :-POSE]) @ motions[..., :3].mT + motions[:, None, :, 3]
        return meshes

    def scatter(self, count: int, rng: np.random.Generator) -> Floats:
        """Random points on the mesh as (1 + J, 3, count): where they rest, then their offsets in each shape."""
        areas = np.linalg.norm(area_vectors(self.vertices, self.triangles), axis=1).astype(np.float64)
        moves = np.linalg.norm(self.shapes, axis=2).sum(axis=0)[self.triangles].mean(axis=1)
        areas *= 1 + MOVING_BIAS * moves / np.average(moves, weights=areas)
        corners = self.triangles[rng.choice(len(areas), count, p=areas / areas.sum())]
        blend = rng.dirichlet(np.ones(3), count)
        return packed(np.einsum("jpca,pc->jap", np.r_[self.vertices[None], self.shapes][:, corners], blend))
