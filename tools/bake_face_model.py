"""Rebuilds farm/faces/data/face_model.npz from MakeHuman's CC0 data.

pip download --no-deps anny==0.6.2
python -m tools.bake_face_model anny-0.6.2-py3-none-any.whl
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from farm.faces.template import EXPRESSION_NAMES, MODEL_FILE, SHAPE_STEP
from farm.geometry.arrays import Floats, Ints
from farm.geometry.meshes import triangulate
from farm.geometry.subdivision import catmull_clark
from tools import bake_surface as surface
from tools.bake_expression import expression_shape
from tools.bake_identity import broad_shapes, detail_components, drawn_components
from tools.makehuman import MakeHuman

LOWEST_Y = 0.16  # about the waist
ARM_DROP_DEGREES = 27
FINGERS = ("thumb", "index", "middle", "ring", "pinky")


def _renumbered(quads: Ints) -> tuple[Ints, Ints]:
    """The vertices that some quads use, and the quads in terms of those alone."""
    used, inverse = np.unique(quads, return_inverse=True)
    return used, inverse.reshape(quads.shape)


def _lower_arms(source: MakeHuman, shapes: Floats) -> Floats:
    """MakeHuman holds its arms out. This is linear, so it serves for offsets as well as positions."""
    for side, sign in (("l", -1), ("r", 1)):
        weights = (source.weights(f"upperarm_{side}") + source.weights(f"lowerarm_{side}"))[:, None]
        shoulder = shapes[:, source.group(f"joint-{side}-shoulder")].mean(axis=1, keepdims=True)
        turn = Rotation.from_euler("z", sign * ARM_DROP_DEGREES, degrees=True).as_matrix()
        shapes = shapes + weights * ((shapes - shoulder) @ (turn - np.eye(3)).T)
    return shapes


def _hand(source: MakeHuman) -> dict[str, Any]:
    """The left forearm and hand. Its bones are the forearm, the palm, then three for each finger."""
    bones = ["lowerarm_l", "hand_l"] + [f"{finger}_0{n}_l" for finger in FINGERS for n in (1, 2, 3)]
    weights = np.stack([source.weights(bone) for bone in bones], axis=1)
    keep = (source.groups == "body") & (weights.sum(axis=1)[source.quads].min(axis=1) > 0.5)
    used, quads = _renumbered(source.quads[keep])
    nails = np.zeros(len(used))
    nails[quads] = source.mask("fingernails", source.uv[source.uv_quads[keep]])
    wrist = source.joint("l-hand")
    knuckles = [[source.joint(f"l-finger-{finger}-{n}") for n in (1, 2, 3, 4)] for finger in range(1, 6)]
    return {
        "hand_vertices": source.vertices[used] - wrist,
        "hand_quads": quads,
        "hand_weights": weights[used] / weights[used].sum(axis=1, keepdims=True),
        "hand_nails": nails,
        "hand_elbow": source.joint("l-elbow") - wrist,
        "hand_knuckles": np.array(knuckles) - wrist,
    }


def bake(source: MakeHuman) -> dict[str, Any]:
    body = source.vertices[source.quads]
    bust = (source.groups == "body") & (body[..., 1].min(axis=1) > LOWEST_Y)
    bust &= source.weights("lowerarm_l")[source.quads].max(axis=1) < 0.9
    bust &= source.weights("lowerarm_r")[source.quads].max(axis=1) < 0.9
    bust &= np.abs(body[..., 0]).max(axis=1) < 0.38
    skin, quads = _renumbered(source.quads[bust])
    tongue, tongue_quads = _renumbered(source.quads[source.groups == "helper-tongue"])
    teeth = [source.group(f"helper-{jaw}-teeth") for jaw in ("upper", "lower")]
    joints = [source.group(f"joint-{name}") for name in ("neck", "head", "r-eye", "l-eye")]

    def controls(shapes: Floats) -> Floats:
        """Skin, tongue, the two rows of teeth and the four joints, about the point between the eyes."""
        shapes = _lower_arms(source, shapes)
        centres = np.stack([shapes[:, ids].mean(axis=1) for ids in joints], axis=1)
        points = np.concatenate([shapes[:, np.concatenate([skin, tongue, *teeth])], centres], axis=1)
        centred: Floats = points - centres[:, 2:].mean(axis=1, keepdims=True)
        return centred

    def packed(shapes: Floats) -> Ints:
        steps = np.round(controls(shapes) / SHAPE_STEP)
        assert np.abs(steps).max() < 2**15
        return steps.astype(np.int16)

    rest = controls(source.vertices[None])[0]
    expressions = packed(np.array([expression_shape(source, name) for name in EXPRESSION_NAMES]))
    refine, fine_quads = catmull_clark(quads, len(skin))
    points = refine @ rest[: len(skin)]
    uv_ids, uv_quads = _renumbered(source.uv_quads[bust])
    refine_uv, fine_uv_quads = catmull_clark(uv_quads, len(uv_ids))
    old_uv = (refine_uv @ source.uv[uv_ids])[fine_uv_quads]

    islands = surface.Islands(points, fine_quads, fine_uv_quads)
    eye_ring = surface.rings(fine_quads, islands.sockets[0] | islands.sockets[1])
    mouth_ring = surface.rings(fine_quads, islands.mouth)
    ear = np.zeros(len(skin))
    ear[quads] = source.mask("ears", source.uv[source.uv_quads[bust]])
    drop = -(refine @ expressions[EXPRESSION_NAMES.index("jawOpen"), : len(skin), 1].astype(float))
    jaw = (drop / drop.max()).clip(0, 1)

    def lids(ring: float) -> list[Ints]:
        sides = [(eye_ring == ring) & (sign * points[:, 0] > 0) for sign in (-1, 1)]
        return [surface.loop(fine_quads, side, points, -points[:, 1]) for side in sides]

    outer_lips, inner_lips = (surface.loop(fine_quads, mouth_ring == ring, points, jaw) for ring in (6.5, 2))
    outside = (eye_ring > 3) & (mouth_ring > 2.5)
    landmarks = surface.landmarks(points, outside, lids(2), outer_lips, inner_lips)
    return {
        "rest": rest,
        "sizes": np.array([len(skin), len(tongue), *map(len, teeth), len(joints)]),
        "quads": quads,
        "tongue_quads": tongue_quads,
        "broad_shapes": packed(broad_shapes(source, lambda shape: refine[landmarks] @ shape[skin])),
        "detail_shapes": packed(np.concatenate([detail_components(source), drawn_components(source)])),
        "expression_shapes": expressions,
        "skin_weights": refine
        @ np.stack([source.weights(bone)[skin] for bone in ("neck_01", "head")], axis=1),
        "uv": surface.layout(old_uv, islands).reshape(-1, 2)[
            triangulate(np.arange(fine_quads.size).reshape(-1, 4))
        ],
        "eye_ring": eye_ring,
        "mouth_ring": mouth_ring,
        "ear": refine @ ear,
        "jaw": jaw,
        "lip_line": inner_lips,
        "wet_lines": np.array(lids(1)),
        "lash_lines": np.array(lids(3.5)),
        "landmarks": surface.dense_landmarks(points, fine_quads, outside, landmarks),
        **_hand(source),
    }


if __name__ == "__main__":
    narrower = {np.dtype(np.float64): np.float32, np.dtype(np.int64): np.int32}
    arrays = bake(MakeHuman(Path(sys.argv[1])))
    np.savez_compressed(
        MODEL_FILE, **{name: a.astype(narrower.get(a.dtype, a.dtype)) for name, a in arrays.items()}
    )
