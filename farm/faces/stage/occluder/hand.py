"""A left hand and forearm that can be posed.

Hand space has its origin at the wrist, y towards the knuckles, z out of the palm, and the thumb at -x.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.spatial.transform import Rotation

from farm.faces.template import MODEL_FILE
from farm.geometry.arrays import Floats, Ints, mix, ramp, unit
from farm.geometry.meshes import triangulate, vertex_normals
from farm.geometry.noise import noise
from farm.geometry.subdivision import catmull_clark

FINGER_RADIUS = 0.009
PALM = np.array([0.58, 0.36, 0.28])
NAIL = np.array([0.6, 0.38, 0.34])
FLUSH = np.array([0.45, 0.9, 0.9])  # how much of each channel the skin over a joint absorbs


def frame(y: Floats, z: Floats) -> Floats:
    """The rotation whose columns are x, y and z, with z made square to y."""
    x = unit(np.cross(y, z))
    return np.stack([x, unit(y), np.cross(x, unit(y))], axis=1)


def _swing(start: Floats, end: Floats) -> Floats:
    """The least rotation from one direction to another."""
    start, end = unit(start), unit(end)
    matrix: Floats = Rotation.from_quat([*np.cross(start, end), 1 + start @ end]).as_matrix()
    return matrix


def _bones(spread: float, bends: Floats) -> Floats:
    """The directions of a finger's bones, by degrees away from the thumb and from the plane of the palm."""
    side, down = np.radians(spread), np.radians(bends)
    return np.stack([np.sin(side) * np.cos(down), np.cos(side) * np.cos(down), np.sin(down)], axis=-1)


@dataclass(frozen=True, eq=False)
class Hand:
    vertices: Floats  # (N, 3)
    triangles: Ints
    weights: Floats  # (N, 17): the forearm, the palm, then three bones for each digit from the thumb on
    nails: Floats  # (N,)
    elbow: Floats
    joints: Floats  # (5, 4, 3): three joints and the tip of each digit

    @staticmethod
    def curled(bends: Floats, fan: float) -> Floats:
        """(4, 3, 3) bone directions from (4, 3) degrees at each joint, and degrees between fingers."""
        return np.array([_bones(fan * (n - 1), np.cumsum(row)) for n, row in enumerate(bends)])

    def wrapped(self, centre: Floats, axis: Floats, radius: float) -> Floats:
        """(4, 3, 3) bone directions of fingers that close on a cylinder."""
        fingers = np.zeros((4, 3, 3))
        for finger, joints in enumerate(self.joints[1:]):
            at, bend = joints[0], 0.0
            for bone, length in enumerate(np.linalg.norm(np.diff(joints, axis=0), axis=1)):
                bends = bend + np.arange(0, 90, 2.0)
                directions = _bones(-1.0 * finger, bends)
                gaps = np.linalg.norm(np.cross(at + 0.7 * length * directions - centre, axis), axis=1)
                best = np.argmax(gaps <= max(radius + FINGER_RADIUS, gaps.min()))
                fingers[finger, bone], bend = directions[best], bends[best]
                at = at + length * directions[best]
        return fingers

    def pose(self, digits: Floats, forearm: Floats) -> Floats:
        """The vertices, given (5, 3, 3) bone directions and the direction to the elbow."""
        moves = [(_swing(self.elbow, forearm), np.zeros(3)), (np.eye(3), np.zeros(3))]
        joints = self.joints.copy()
        for rest, posed, directions in zip(self.joints, joints, digits, strict=True):
            rotation: Floats = np.eye(3)
            for n, direction in enumerate(directions):
                bone = rest[n + 1] - rest[n]
                rotation = _swing(rotation @ bone, direction) @ rotation
                posed[n + 1] = posed[n] + rotation @ bone
                moves.append((rotation, posed[n] - rotation @ rest[n]))
        blended = np.einsum("nb,bij->nij", self.weights, np.array([np.column_stack(move) for move in moves]))
        vertices: Floats = np.einsum("nij,nj->ni", blended[..., :3], self.vertices) + blended[..., 3]
        return vertices

    def colours(self, skin: Floats, rng: np.random.Generator) -> Floats:
        """Darker over the joints, with a palm and nails that are pale on any skin."""
        facing = vertex_normals(self.vertices, self.triangles)[:, 2]
        palm = ramp(facing, 0, 0.6) * (1 - self.weights[:, 0])
        gaps = np.linalg.norm(self.vertices[:, None] - self.joints[:, :3].reshape(-1, 3), axis=2).min(axis=1)
        folds = 1 + 0.6 * noise(self.vertices, (0.02, 0.003, 0.02), rng)
        flush = 0.24 * ramp(gaps, 0.016, 0.007) * folds + 0.045 * noise(self.vertices, 0.014, rng, octaves=3)
        colours = mix(0.9 * skin, np.sqrt(skin * PALM), palm[:, None]) * np.exp(-flush[:, None] * FLUSH)
        return mix(colours, skin**0.3 * NAIL**0.7, ramp(self.nails, 0.3, 0.7)[:, None])


@cache
def left_hand() -> Hand:
    with np.load(MODEL_FILE) as file:
        vertices, quads, weights, nails, elbow, joints = (
            file[f"hand_{name}"] for name in ("vertices", "quads", "weights", "nails", "elbow", "knuckles")
        )
    refine, fine = catmull_clark(quads, len(vertices))
    knuckles = joints[1:, 0].astype(float)
    axes = frame(knuckles[1], np.cross(knuckles[3] - knuckles[0], knuckles[1]))
    return Hand(
        np.einsum("ni,ij->nj", refine @ vertices, axes),
        triangulate(fine),
        refine @ weights,
        refine @ nails,
        elbow @ axes,
        joints @ axes,
    )
