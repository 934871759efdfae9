"""A painted dome with three blendshapes, drawn through OpenCV's own lens model in about a millisecond."""

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from farm.datasets.manifest import write_manifest
from farm.datasets.writing import store_sample
from farm.designs.rig import Rig
from farm.faces.scene import Camera
from farm.geometry.lens import Lens
from farm.geometry.meshes import grid_triangles
from farm.geometry.raster import barycentric, draw_triangles
from farm.sample import Labels, Sample
from farm.store import open_store
from tests.datasets.samples import make_spec

NAMES = ("jaw", "=smile", "brow", "unused")
CALIBRATION = Lens(320, 180, (270.0, 270.0), (163.0, 88.0), (-0.5, 0.2, 0.0, 0.0, 0.0))
LENS = CALIBRATION.resized(112, 112)
REST, SHIFT = np.diag([1.0, -1, -1]), np.array([0, 0, 0.26])
RANGES = np.array([0.08, 0.08, 0.05, 0.008, 0.008, 0.005])

_V, _U = np.mgrid[-1:1:28j, -1:1:28j].reshape(2, -1)
NEUTRAL = np.c_[0.06 * _U, 0.07 * _V, -0.025 * (_U**2 + _V**2) + 0.025 * np.exp(-12 * (_U**2 + _V**2))]
TRIANGLES = grid_triangles(28, 28)
DELTAS = np.array(
    [
        np.outer(np.exp(-5 * ((_U - u) ** 2 + (_V - v) ** 2)), move)
        for u, v, move in [
            (0, -0.7, (0, -0.012, 0)),
            (0.6, -0.1, (0.008, 0.005, 0)),
            (-0.3, 0.6, (0, 0.009, 0)),
            (0, 0, (0, 0, 0.01)),
        ]
    ]
)
_PAINT = cv2.resize(
    np.random.default_rng(0).uniform(40, 200, (14, 14)), (256, 256), None, 0, 0, cv2.INTER_CUBIC
)


def camera(offset):
    return REST @ Rotation.from_rotvec(offset[:3]).as_matrix(), REST @ offset[3:] + SHIFT


def draw(weights, offset, light=1.0, lens=LENS):
    turn, shift = camera(offset)
    seen = (NEUTRAL + np.tensordot(weights, DELTAS, 1)) @ turn.T + shift
    pixels = cv2.projectPoints(seen, np.zeros(3), np.zeros(3), lens.matrix, np.array(lens.distortion))[0]
    vertices, shape = np.c_[pixels[:, 0], 1 / seen[:, 2]], (lens.height, lens.width)
    ids = np.full(shape, -1, np.int32)
    draw_triangles(vertices, TRIANGLES.astype(np.int32), 0, np.zeros(shape, np.float32), ids)
    corners = TRIANGLES[ids[ids >= 0]]
    blend = barycentric(vertices[corners], np.argwhere(ids >= 0)[:, ::-1])
    u, v = ((127 * ((axis[corners] * blend).sum(axis=1) + 1)).round().astype(int) for axis in (_U, _V))
    image = np.random.default_rng(ids.sum() % 999).integers(256, size=shape, dtype=np.uint8)
    image[ids >= 0] = (light * _PAINT[v, u]).clip(0, 255)
    return np.dstack([image] * 3)


def design():
    """ExI,V, as weights, offsets and lights."""
    expressions, rng = np.eye(4, k=-1), np.random.default_rng(1)
    plane = [(weights, np.zeros(6), light) for weights in expressions for light in np.linspace(0.7, 1.2, 8)]
    return plane + [(np.zeros(4), RANGES * rng.uniform(-1, 1, 6), 1.0) for _ in range(16)]


def performance(frames=24):
    """From rest, through mixtures, poses and lights that the design lacks."""
    waves = np.sin(np.outer(np.arange(frames), [0.13, 0.2, 0.17, 0, 0.1, -0.12, 0.08, 0.11, 0.09, -0.07]))
    return [(0.7 * wave[:4] ** 2, RANGES * wave[4:], 1 + 0.2 * wave[5]) for wave in waves]


def write_dataset(location, shots, shift=0.0, **fields):
    fields = {"size": 112} | (fields or {"design": "ExI,V"})
    spec, store, records = make_spec(**fields), open_store(location), []
    rest = Camera.through(LENS, REST, -SHIFT @ REST)
    skin, landmarks = np.ones(len(NEUTRAL), bool), np.arange(70) * 11
    rig = Rig(NAMES, NEUTRAL + shift, DELTAS, TRIANGLES, skin, landmarks, rest, CALIBRATION)
    for index, (weights, offset, light) in enumerate(shots):
        turn, move = camera(offset)
        metadata = {
            "expression": dict(zip(NAMES, weights.tolist(), strict=True)),
            "camera": {"rotation": turn.tolist(), "translation": move.tolist()},
        }
        mask, points = np.zeros((112, 112), np.uint8), np.zeros((70, 2))
        labels = Labels(mask, points, metadata, rig=None if index else rig.arrays())
        records.append(store_sample(store, spec, index, Sample(draw(weights, offset, light), labels), "CPU"))
    write_manifest(store, spec, len(records), records)
    return location
