"""The baked face model: one mesh of head and shoulders, with its shape bases, regions and landmarks."""

from functools import cache
from typing import NamedTuple

import numpy as np

from farm.faces.version import DATA_FOLDER
from farm.geometry.arrays import Floats, Ints
from farm.geometry.meshes import triangulate, vertex_normals
from farm.geometry.subdivision import catmull_clark
from farm.spec.expression import EXPRESSION_NAMES as EXPRESSION_NAMES

MODEL_FILE = DATA_FOLDER / "face_model.npz"
SHAPE_STEP = 2e-5  # metres; shapes are stored as 16-bit multiples of this

ANCESTRIES = ("african", "asian", "european")
SEXES = ("female", "male")
AGE_STAGES = {"baby": 1, "child": 10, "young": 25, "old": 85}
BUILDS = (
    "averagemuscle-minweight",
    "averagemuscle-maxweight",
    "minmuscle-averageweight",
    "maxmuscle-averageweight",
)


class Controls(NamedTuple):
    """The points that a shape moves, each (n, 3)."""

    skin: Floats
    tongue: Floats
    upper_teeth: Floats
    lower_teeth: Floats
    joints: Floats  # neck, head, right eye, left eye


class Template:
    """Arrays with N rows are over the fine mesh, which every identity shares vertex for vertex."""

    def __init__(self) -> None:
        with np.load(MODEL_FILE) as file:
            data = dict(file)
        self._ends = np.cumsum(data["sizes"])[:-1]
        self.rest: Floats = data["rest"]
        self.identity_basis: Floats = np.concatenate(
            [data["broad_shapes"], data["detail_shapes"]]
        ) * np.float32(SHAPE_STEP)
        self.detail_count = len(data["detail_shapes"])
        self.expression_basis: Floats = data["expression_shapes"] * np.float32(SHAPE_STEP)
        self.tongue_quads: Ints = data["tongue_quads"]

        self.refine, quads = catmull_clark(data["quads"], data["sizes"][0])
        self.quads: Ints = quads
        self.triangles: Ints = triangulate(quads)
        self.vertices: Floats = self.refine @ self.split(self.rest).skin  # (N, 3)
        self.normals = vertex_normals(self.vertices, self.triangles)
        self.uv: Floats = data["uv"]  # (T, 3, 2)
        self.skin_weights: Floats = data[
            "skin_weights"
        ]  # (N, 2): the neck's and the head's; the torso has the rest

        # Edge loops counted out from the eye sockets and from the mouth's cavity, negative inside them.
        self.eye_ring: Floats = data["eye_ring"]  # the lids touch the eye at 1, and lashes grow at 3.5
        self.mouth_ring: Floats = data["mouth_ring"]  # the lips meet at 2 and end near 6.7
        self.ear: Floats = data["ear"]  # 1 on the ears
        self.jaw: Floats = data["jaw"]  # how far each vertex follows the jaw

        # (2, n) loops, the right eye's first. Each starts at its least x, and runs over the top lid first.
        self.wet_lines: Ints = data["wet_lines"]
        self.lash_lines: Ints = data["lash_lines"]
        self.lip_line: Ints = data["lip_line"]  # one such loop, where the lips meet
        self.landmarks: Ints = data["landmarks"]  # the dense landmarks' vertices; the first 68 are iBUG's

    def split(self, points: Floats) -> Controls:
        return Controls(*np.split(points, self._ends))


@cache
def template() -> Template:
    return Template()
