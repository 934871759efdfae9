"""The paper's M(identity, expression, pose): two linear bases, then blend skinning over neck, head and eyes."""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from farm.faces.expression import Expression
from farm.faces.eyeball import Eyeball
from farm.faces.identity import Identity
from farm.faces.streams import Stream
from farm.faces.template import EXPRESSION_NAMES, Controls, template
from farm.geometry.arrays import Floats, ramp
from farm.geometry.meshes import vertex_normals
from farm.geometry.noise import noise
from farm.spec.expression import PoseSpec

NECK_SHARE = 0.4  # of the head's whole turn
FORWARD = np.array([0.0, 0.0, 1.0])


def turn(yaw: float, pitch: float, roll: float = 0.0) -> Floats:
    """The rotation by degrees to the subject's left, up, and towards the left shoulder."""
    matrix: Floats = Rotation.from_euler("YXZ", [yaw, -pitch, -roll], degrees=True).as_matrix()
    return matrix


def _blend(weights: Floats, basis: Floats) -> Floats:
    # Not BLAS, whose rounding depends on the processor and the thread count.
    offsets: Floats = np.einsum("i,ijk->jk", weights, basis, dtype=np.float64)
    return offsets


@cache
def _outer_skin() -> tuple[Any, Any]:
    face = template()
    ids = np.flatnonzero((face.eye_ring > 3) & (face.mouth_ring > 3) & (face.ear < 0.3))
    return ids, KDTree(face.vertices[ids])


@dataclass(frozen=True, eq=False)
class Figure:
    """One person with a straight head and no expression: what hair and clothes are made to fit."""

    identity: Identity
    controls: Floats
    relief: Floats  # (N, 3): coarse displacement, finer than the identity basis
    vertices: Floats  # (N, 3)
    eyes: tuple[Eyeball, Eyeball]  # right, left

    @cached_property
    def normals(self) -> Floats:
        return vertex_normals(self.vertices, template().triangles)

    def fit(self, points: Floats) -> Floats:
        """Carries (..., 3) points from around the template to the same place around this figure."""
        ids, tree = _outer_skin()
        distances, nearest = tree.query(points, k=12)
        weights = 1 / (distances + 0.003) ** 2 - 0.99 / (distances[..., -1:] + 0.003) ** 2
        moves = (self.vertices - template().vertices)[ids[nearest]]
        fitted: Floats = points + np.einsum(
            "...k,...kj->...j", weights / weights.sum(axis=-1, keepdims=True), moves
        )
        return fitted


def _lip_seal(vertices: Floats) -> Floats:
    """The offsets that make the lips meet at rest, whatever the identity."""
    face = template()
    x = face.vertices[:, 0]
    corner = int(x[face.lip_line].argmax())
    lips = face.lip_line[: corner + 1], np.roll(face.lip_line, -1)[: corner - 2 : -1]
    upper, lower = (np.interp(x, x[lip], vertices[lip, 1]) for lip in lips)
    below = np.sign(face.jaw - face.jaw[face.lip_line[0]])
    lift = below * 0.5 * (upper - lower) * ramp(face.mouth_ring, 9, 2.5) * ramp(face.mouth_ring, -3, 0)
    return np.outer(lift, (0, 1, 0))


def shape_figure(identity: Identity, stream: Stream) -> Figure:
    face = template()
    basis = identity.learnt or {"mean": face.rest, "shapes": face.identity_basis}
    controls = basis["mean"] + _blend(identity.coefficients, basis["shapes"])
    parts = face.split(controls)
    depth = np.interp(identity.age, [10, 30, 85], [0.08e-3, 0.15e-3, 0.4e-3])
    loose = ramp(face.eye_ring, 4, 10) * ramp(face.mouth_ring, 5, 10) * ramp(face.vertices[:, 1], 0.07, 0.02)
    relief = (
        face.normals * (depth * loose * noise(face.vertices, 0.016, stream.rng("relief"), octaves=2))[:, None]
    )
    vertices = face.refine @ parts.skin
    relief += _lip_seal(vertices)
    vertices += relief

    def eyeball(side: int) -> Eyeball:
        centre = parts.joints[2 + side]
        radius = float(np.median(np.linalg.norm(vertices[face.wet_lines[side]] - centre, axis=1)))
        # An iris is nearly full-sized at birth.
        return Eyeball(centre, radius, stream.rng("iris").uniform(0.0056, 0.0061) * (radius / 0.015) ** 0.5)

    return Figure(identity, controls, relief, vertices, (eyeball(0), eyeball(1)))


@dataclass(frozen=True, eq=False)
class Body:
    """A figure with an expression and a pose."""

    figure: Figure
    expression: Expression
    controls: Controls  # with the expression, before the pose
    expressed: Floats  # (N, 3): the skin with the expression, before the pose
    neck_rotation: Floats  # each (3, 3), in the world
    head_rotation: Floats
    eye_rotations: Floats  # (2, 3, 3), in the head

    @cached_property
    def vertices(self) -> Floats:
        return self.pose(self.expressed, template().skin_weights)

    def pose(self, points: Floats, weights: Floats) -> Floats:
        """Skins (..., 3) points by their (..., 2) weights for the neck and the head."""
        neck = self.controls.joints[0]
        with_neck = (points - neck) @ self.neck_rotation.T + neck
        posed: Floats = (
            points
            + weights[..., :1] * (with_neck - points)
            + weights[..., 1:] * (self.with_head(points) - points)
        )
        return posed

    def with_head(self, points: Floats) -> Floats:
        """Moves (..., 3) points rigidly with the head."""
        neck, head = self.controls.joints[:2]
        moved: Floats = (points - head) @ self.head_rotation.T + self.neck_rotation @ (head - neck) + neck
        return moved

    def with_eye(self, side: int, offsets: Floats) -> Floats:
        """Places (..., 3) offsets from an eye's centre; side 0 is the right eye."""
        return self.with_head(offsets @ self.eye_rotations[side].T + self.figure.eyes[side].centre)

    @property
    def pupils(self) -> Floats:
        """(2, 3): where the pupils' centres appear, on the corneas."""
        return np.array(
            [
                self.with_eye(side, FORWARD * eye.reach(np.zeros(1)))
                for side, eye in enumerate(self.figure.eyes)
            ]
        )


def _shape_gains(figure: Figure) -> Floats:
    """The shapes were made for the template: a child's are smaller, and a blink has to close this eye's lids."""
    face = template()
    size = np.ptp(figure.vertices[face.landmarks[:68], 1]) / np.ptp(face.vertices[face.landmarks[:68], 1])
    gains = np.full(len(EXPRESSION_NAMES), size)
    for side, (top, bottom) in {"Right": ([37, 38], [41, 40]), "Left": ([43, 44], [47, 46])}.items():
        blink = EXPRESSION_NAMES.index(f"eyeBlink{side}")
        travel = face.refine @ face.split(face.expression_basis[blink]).skin[:, 1]
        gap, closing = (
            y[face.landmarks[top]] - y[face.landmarks[bottom]] for y in (figure.vertices[:, 1], -travel)
        )
        gains[blink] = 1.03 * (gap / closing).max()
    return gains


def pose_body(figure: Figure, expression: Expression, spec: PoseSpec, stream: Stream) -> Body:
    face = template()
    weights = expression.weights.copy()
    for side in ("Left", "Right"):
        # A lid that is shut can't also narrow, widen or follow the gaze.
        for shape in ("eyeSquint", "eyeWide", "eyeLookUp", "eyeLookDown"):
            weights[EXPRESSION_NAMES.index(shape + side)] *= 1 - expression[f"eyeBlink{side}"]
    controls = face.split(figure.controls + _blend(weights * _shape_gains(figure), face.expression_basis))
    expressed = face.refine @ controls.skin + figure.relief
    eye_rotations = np.array([turn(yaw, pitch) for yaw, pitch in expression.gaze])
    for eye, rotation in zip(figure.eyes, eye_rotations, strict=True):
        expressed = eye.seat_lids(expressed, rotation @ FORWARD)
    angles = np.array([stream.number(name, getattr(spec, name)) for name in ("yaw", "pitch", "roll")])
    return Body(
        figure, expression, controls, expressed, turn(*NECK_SHARE * angles), turn(*angles), eye_rotations
    )
