"""A design dataset as the tracker learns from it: the face, and each image's window with its true state."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from farm.datasets.prefetch import Progress, map_ahead
from farm.datasets.reader import Dataset
from farm.designs.rig import Rig, read_rig
from farm.errors import Invalid
from farm.geometry.arrays import Bools, Bytes, Floats, Ints, packed, unit
from farm.geometry.lens import Lens
from farm.geometry.meshes import vertex_normals
from farm.geometry.raster import probe_triangles
from farm.tracking.face import POSE, Face
from farm.tracking.threads import one_thread
from farm.tracking.window import Rectifier, Window

FACE_REACH = 0.035  # metres from the nearest landmark
LEAST_FACING = 0.25  # the cosine between the normal and the line of sight
HIDDEN_DEPTH = 0.002
LEAST_MOVE = 0.0005  # A shape that moves no vertex of the face by this much, as the tongue's, can't be seen.
MOST_PIXELS = 6 * 10**9  # of windows, which are held in memory


@dataclass(frozen=True, eq=False)
class Examples:
    face: Face
    lens: Lens
    calibration: Lens  # as it was given, before it was scaled and cut to the renders' size
    window: Window
    images: Bytes  # (N, H, W)
    states: Floats  # (N, state)

    def only(self, rows: Sequence[int]) -> Self:
        return replace(self, images=self.images[rows], states=self.states[rows])


@one_thread()
def load_examples(datasets: Sequence[Dataset], progress: Progress = lambda done, total: None) -> Examples:
    """All the samples, in order, of some datasets of one actor and one rest camera."""
    rig = read_rig(datasets[0])
    for dataset in datasets[1:]:
        if not _same(rig, read_rig(dataset)):
            raise Invalid(f"{dataset.store.url} has another actor or camera than {datasets[0].store.url}")
    samples = [(dataset, dataset.index_at(n)) for dataset in datasets for n in range(len(dataset))]

    def read(kind: str) -> Iterator[Any]:
        return map_ahead(lambda sample: sample[0].read(sample[1], kind), samples)

    notes = [{key: note[key] for key in ("expression", "camera")} for note in read("metadata")]
    # A shape that is never seen can't be learnt.
    names = [name for name in rig.names if any(note["expression"][name] for note in notes)]
    face, lens = face_of(rig, names), rig.camera.optics
    states = true_states(face, notes)
    window = Window.around(face, np.unique(states[:, -POSE:], axis=0), lens)
    if len(samples) > (most := MOST_PIXELS // (window.width * window.height)):
        raise Invalid(
            f"With this range of viewpoints, {most:,} images fit in memory at most. Downsample the design"
        )
    rectify = Rectifier.between(lens, window)
    images = np.empty((len(samples), window.height, window.width), np.uint8)
    for number, frame in enumerate(read("image")):
        images[number] = rectify(frame)
        progress(number + 1, len(images))
    return Examples(face, lens, rig.calibration or lens, window, images, states)


def _same(one: Rig, other: Rig) -> bool:
    ours, theirs = one.arrays(), other.arrays()
    return ours.keys() == theirs.keys() and all(np.array_equal(ours[key], theirs[key]) for key in ours)


def true_states(face: Face, notes: list[dict[str, Any]]) -> Floats:
    """From the JSON of some samples."""
    weights = [[note["expression"][name] for name in face.names] for note in notes]
    cameras = [np.c_[note["camera"]["rotation"], note["camera"]["translation"]] for note in notes]
    return face.states(np.array(weights), np.array(cameras))


def face_of(rig: Rig, names: list[str]) -> Face:
    """The skin about the landmarks that the rest camera sees, with those of these shapes that move it."""
    vertices = rig.camera.from_world(rig.neutral)
    near = KDTree(rig.neutral[rig.landmarks]).query(rig.neutral)[0] < FACE_REACH
    triangles = rig.triangles[(rig.skin & near & _in_sight(rig, vertices))[rig.triangles].all(axis=1)]
    if not len(triangles):
        raise Invalid("The rest camera sees none of the face. Check `axes.viewpoint` in the dataset's spec")
    kept, corners = np.unique(_without_islands(triangles), return_inverse=True)
    deltas = dict(zip(rig.names, rig.deltas[:, kept], strict=True))
    names = [name for name in names if np.linalg.norm(deltas[name], axis=1).max() > LEAST_MOVE]
    if not names:
        raise Invalid("No image moves the face. A tracker needs a design with E in it, such as ExI,V")
    shapes = np.array([deltas[name] for name in names]) @ rig.camera.rotation.T
    rest = np.c_[rig.camera.rotation, rig.camera.from_world(np.zeros(3))]
    return Face(names, packed(vertices[kept]), corners.reshape(-1, 3).astype(np.int32), packed(shapes), rest)


def _without_islands(triangles: Ints) -> Ints:
    """Bits of neck and ear show past the face's outline, and a real actor's don't move with it."""
    links = (triangles.ravel(), np.roll(triangles, 1, axis=1).ravel())
    _, piece_of = connected_components(coo_array((np.ones(triangles.size), links)), directed=False)
    pieces = piece_of[triangles[:, 0]]
    sizes = np.bincount(pieces)
    return triangles.compress(sizes[pieces] > sizes.max() / 10, axis=0)


def _in_sight(rig: Rig, vertices: Floats) -> Bools:
    depths = np.maximum(vertices[:, 2], 1e-6)
    pixels = rig.camera.project(np.c_[vertices[:, :2], depths])
    inside = ((pixels >= 0) & (pixels <= [rig.camera.width - 1, rig.camera.height - 1])).all(axis=1)
    facing = np.einsum("ij,ij->i", vertex_normals(vertices, rig.triangles), -unit(vertices)) > LEAST_FACING
    drawn = np.c_[vertices[:, :2] / depths[:, None], (vertices[:, 2] > 1e-6) / depths]
    order, nearness = np.argsort(drawn[:, 0]), np.empty(len(drawn))
    nearness[order] = probe_triangles(drawn, rig.triangles.astype(np.int32), drawn[order, :2])
    seen: Bools = inside & facing & (nearness * (depths - HIDDEN_DEPTH) < 1) & (drawn[:, 2] > 0)
    return seen
