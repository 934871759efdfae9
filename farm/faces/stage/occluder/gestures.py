"""Poses a hand and brings it up to the face until it touches."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage
from scipy.spatial.transform import Rotation

from farm.classes import FaceClass
from farm.faces.rig import Body
from farm.faces.scene import Material, Mesh
from farm.faces.stage.occluder import props
from farm.faces.stage.occluder.hand import Hand, frame, left_hand
from farm.faces.streams import Stream
from farm.faces.template import template
from farm.geometry.arrays import Floats, Ints, mix, ramp, unit
from farm.geometry.meshes import vertex_normals
from farm.geometry.raster import draw_triangles
from farm.spec.stage import OccluderKind, OccluderSpec

type Vector = tuple[float, float, float]

# Degrees at a finger's three joints.
STRAIGHT, RELAXED, LOOSE_FIST, FIST = (2, 5, 4), (12, 16, 10), (52, 85, 45), (72, 95, 50)
# The directions of the thumb's three bones, in hand space.
THUMB_OUT = ((-0.75, 0.6, 0.3), (-0.65, 0.75, 0.2), (-0.75, 0.65, 0.05))
THUMB_BESIDE = ((-0.6, 0.75, 0.3), (-0.25, 0.95, 0.15), (-0.2, 1, 0.05))
THUMB_CLOSED = ((-0.5, 0.65, 0.55), (-0.05, 0.85, 0.55), (0.5, 0.75, 0.4))
THUMB_ROUND = ((-0.45, 0.35, 0.85), (-0.15, 0.3, 0.95), (0, 0.7, 0.7))
GRIP_AXIS = unit(np.array([-1, 0.28, 0]))  # a handle lies aslant across the palm

SKIN = Material("skin", roughness=0.5, specular=0.35)
LEANS = (0, 0.3, 0.6, 0.9)
CLOTHES = 0.022  # metres that are kept clear round the torso
CELL = 0.003
CHIN, LOWER_LIP, LEFT_JAW, RIGHT_JAW = 8, 57, 12, 4


@dataclass(frozen=True)
class Gesture:
    """What a left hand does. Directions are in the head's space."""

    fingers: tuple[Vector, ...]
    thumb: tuple[Vector, ...]
    pointing: Vector  # from the wrist to the knuckles
    palm: Vector
    landmark: int  # where the middle knuckle, or the top of what is held, is brought to
    offset: Vector  # metres from that landmark
    approach: Vector = (0, 0, 1)  # the side from which it comes
    gap: tuple[float, float] = (0.001, 0.003)  # metres at which it stops
    fan: float = -1.5  # degrees between fingers
    prop: Callable[[np.random.Generator], props.Prop] | None = None


_WAVE = Gesture(
    (STRAIGHT,) * 4,
    THUMB_OUT,
    (0.05, 1, 0.15),
    (-0.2, 0, 1),
    LOWER_LIP,
    (0.105, 0, 0),
    gap=(0.05, 0.08),
    fan=9,
)
_HOLD = Gesture(
    (), THUMB_ROUND, (-0.85, 0.4, 0.3), (-0.4, -0.2, -1), LOWER_LIP, (0.012, -0.004, 0), gap=(0.025, 0.05)
)
GESTURES: dict[OccluderKind, tuple[Gesture, ...]] = {
    "chin_rest": (
        Gesture(
            (LOOSE_FIST,) * 4,
            THUMB_BESIDE,
            (-0.25, 1, -0.1),
            (-0.6, 0, -0.8),
            CHIN,
            (0.012, -0.012, 0.012),
            (0, -0.45, 0.9),
        ),
        Gesture(
            ((25, 45, 25), LOOSE_FIST, FIST, FIST),
            THUMB_BESIDE,
            (-0.4, 1, 0),
            (-0.7, -0.2, -0.7),
            CHIN,
            (0.012, -0.012, 0.02),
            (0, -0.3, 1),
        ),
    ),
    "cover_mouth": (
        Gesture(
            (RELAXED,) * 4,
            THUMB_BESIDE,
            (-0.85, 0.5, 0.3),
            (-0.3, 0.1, -1),
            LOWER_LIP,
            (0.03, -0.014, 0),
            gap=(0.002, 0.015),
        ),
        Gesture(
            (FIST,) * 4,
            THUMB_CLOSED,
            (-0.3, 1, 0.2),
            (-1, -0.2, -0.4),
            LOWER_LIP,
            (0.025, 0.008, 0),
            gap=(0.004, 0.02),
        ),
        Gesture(
            (STRAIGHT, FIST, FIST, FIST),
            THUMB_CLOSED,
            (-0.1, 1, 0),
            (-1, 0, -0.3),
            LOWER_LIP,
            (0.012, -0.045, 0),
        ),
    ),
    "cheek": (
        Gesture(
            (RELAXED,) * 4,
            THUMB_BESIDE,
            (0.42, 1, -0.12),
            (-0.8, 0.3, -0.55),
            LEFT_JAW,
            (0, -0.012, 0.03),
            (0.75, -0.2, 0.65),
            fan=1,
        ),
        Gesture(
            (LOOSE_FIST,) * 4,
            THUMB_BESIDE,
            (0, 1, -0.25),
            (-0.7, 0, -0.7),
            LEFT_JAW,
            (0.01, -0.005, 0.03),
            (0.7, -0.3, 0.65),
        ),
    ),
    "wave": (_WAVE, replace(_WAVE, fingers=(STRAIGHT, STRAIGHT, FIST, FIST), thumb=THUMB_CLOSED, fan=16)),
    "phone": (
        Gesture(
            ((4, 8, 6),) * 4,
            THUMB_BESIDE,
            (-0.75, 0.65, 0),
            (-0.15, 0.1, -1),
            LOWER_LIP,
            (0.04, 0.025, 0),
            gap=(0.06, 0.1),
            fan=1,
            prop=props.phone,
        ),
    ),
    "cup": (replace(_HOLD, prop=props.cup),),
    "microphone": (replace(_HOLD, prop=props.microphone),),
}


def _overlap(points: Floats, vertices: Floats, triangles: Ints, way: Floats) -> Floats:
    """How far each point must move some way to be in front of all of a mesh; -inf if it passes beside it."""
    axes = frame(np.cross(way, (1, 0.01, 0)), way)
    points, vertices = (np.einsum("ni,ij->nj", at, axes) for at in (points, vertices))
    corner = points[:, :2].min(axis=0) - 2 * CELL
    cells = np.round((points[:, :2] - corner) / CELL).astype(int)
    heights = np.zeros(cells.max(axis=0)[::-1] + 3, np.float32)
    # The z-buffer takes 0 for empty, so heights are stored 2 m up.
    raised = np.c_[(vertices[:, :2] - corner) / CELL, vertices[:, 2] + 2]
    draw_triangles(raised, triangles.astype(np.int32), 0, heights, np.zeros(heights.shape, np.int32))
    under = ndimage.maximum_filter(heights, size=3)[cells[:, 1], cells[:, 0]]
    return np.where(under > 0, under - 2 - points[:, 2], -np.inf)


def _fill_hand(
    hand: Hand, gesture: Gesture, forearm: Floats, rng: np.random.Generator
) -> tuple[Floats, list[Mesh], Floats]:
    """In hand space: the posed vertices, what they hold, and the point that is brought to the face."""
    prop, knuckle = gesture.prop(rng) if gesture.prop else None, hand.joints[2, 0]
    axis, centre = GRIP_AXIS, knuckle
    if prop and not gesture.fingers:
        centre = knuckle + np.array([0.004, -0.006, 0.017 + prop.radius])
        fingers = hand.wrapped(centre, axis, prop.radius)
    else:
        bends = np.array(gesture.fingers) + rng.normal(0, 3, (4, 1)) + rng.normal(0, 2.5)
        fingers = hand.curled(bends, gesture.fan * rng.uniform(0.7, 1.2))
    vertices = hand.pose(np.concatenate([np.array([gesture.thumb]), fingers]), forearm)
    if prop is None:
        return vertices, [], knuckle
    if gesture.fingers:
        axis = unit(np.array([-0.75, 0.65, 0.1]))
        centre = knuckle + np.array([0, 0.035, 0])
    axes, forward = frame(axis, np.array([0.0, 0, 1])), np.array([0.0, 0, 1])
    if gesture.fingers:  # it lies on the open fingers
        case = prop.parts[0].vertices @ axes.T + centre
        centre = centre + forward * (_overlap(case, vertices, hand.triangles, forward).max() + 0.001)
    parts = [replace(part, vertices=part.vertices @ axes.T + centre) for part in prop.parts]
    return vertices, parts, centre + axis * prop.top


def _clothed(body: Body) -> Floats:
    face = template()
    thickness = CLOTHES * ramp(face.vertices[:, 1], -0.13, -0.19)
    return body.vertices + vertex_normals(body.vertices, face.triangles) * thickness[:, None]


def _place(body: Body, gesture: Gesture, side: int, lean: float, rng: np.random.Generator) -> list[Mesh]:
    """The hand, then what it holds, at the gesture's landmark. `lean` swings the arm forward, in radians."""
    hand, identity, mirror = left_hand(), body.figure.identity, np.array([side, 1, 1])
    size = np.interp(identity.age, [4, 10, 18], [0.6, 0.78, 1]) * (0.99 if identity.sex == "male" else 0.91)
    tilt = Rotation.from_rotvec(rng.normal(0, 0.07, 3) - (0.6 * lean, 0, 0)).as_matrix()
    to_world = body.head_rotation * mirror @ tilt @ frame(np.array(gesture.pointing), np.array(gesture.palm))
    # The wrist bends part of the way towards an elbow that is low, forward and out to the side.
    elbow = unit(np.array([0.25 * side, -np.cos(0.4 + lean), np.sin(0.4 + lean)]))
    forearm = unit(mix(-to_world[:, 1], elbow, 0.6))
    vertices, held, anchor = _fill_hand(hand, gesture, forearm @ to_world, rng)
    # The model ends at the elbow. It is drawn out to where the torso ends, so that it leaves the frame.
    along = np.einsum("ni,i->n", hand.vertices, hand.elbow) / (hand.elbow @ hand.elbow)
    vertices += (along - 0.55).clip(0, 0.42)[:, None] ** 2 * (0.8 * forearm - (0, 1.3, 0)) @ to_world

    landmark = RIGHT_JAW if gesture.landmark == LEFT_JAW and side < 0 else gesture.landmark
    offset = (gesture.offset + rng.normal(0, 0.005, 3)) * mirror * size
    target = body.vertices[template().landmarks[landmark]] + body.head_rotation @ offset
    return [
        replace(
            mesh,
            vertices=np.einsum("nj,ij->ni", mesh.vertices - anchor, to_world * size) + target,
            triangles=mesh.triangles[:, ::side],
        )
        for mesh in (Mesh("hand", vertices, hand.triangles, SKIN, FaceClass.IGNORE), *held)
    ]


def _reach(body: Body, gesture: Gesture, side: int, stream: Stream) -> list[Mesh]:
    """Slides the hand clear of the body. The arm leans out if the chest would keep the hand from the face."""
    way, clothed = body.head_rotation @ unit(np.array(gesture.approach) * (side, 1.0, 1.0)), _clothed(body)
    tries = []
    for lean in LEANS:
        meshes = _place(body, gesture, side, lean, stream.rng("pose"))
        points = np.concatenate([mesh.vertices for mesh in meshes])
        slide = max(float(_overlap(points, clothed, template().triangles, way).max()), -0.03)
        tries.append((slide + 0.02 * lean, slide, meshes))
    _, slide, meshes = min(tries, key=lambda tried: tried[0])
    shift = way * (slide + stream.number("gap", list(gesture.gap)))
    return [replace(mesh, vertices=mesh.vertices + shift) for mesh in meshes]


def draw_occluder(
    spec: OccluderSpec, body: Body, skin_colour: Floats, stream: Stream
) -> tuple[OccluderKind, tuple[Mesh, ...]]:
    kind: OccluderKind = stream.choice("kind", spec.kind)
    if kind == "none":
        return kind, ()
    gesture = GESTURES[kind][stream.rng("gesture").integers(len(GESTURES[kind]))]
    side = 1 if stream.choice("hand", spec.hand) == "left" else -1
    hand, *held = _reach(body, gesture, side, stream)
    return kind, (replace(hand, colours=left_hand().colours(skin_colour, stream.rng("skin"))), *held)
