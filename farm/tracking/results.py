"""What `farm track` writes: a table of weights and pose, and the mesh drawn over the frames."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from farm.geometry.arrays import Bytes, Floats
from farm.geometry.lens import Lens
from farm.spreadsheets import inert
from farm.tracking.face import POSE, Face
from farm.tracking.tracker import Estimate

COLUMNS = ["frame", "time", "status", "likeness", "rx", "ry", "rz", "tx", "ty", "tz"]
DOT_SPACING = 0.008  # metres
GREEN, RED = (60, 255, 90), (255, 60, 60)


def offsets(face: Face, states: Floats) -> Floats:
    """(N, 6): the rotation vector and translation from the rest pose, as `camera.offset` in a sample's JSON."""
    cameras, (turn, shift) = face.cameras(states), np.hsplit(face.rest, [3])
    turns, shifts = turn.T @ cameras[..., :3], (cameras[..., 3] - shift.T) @ turn
    return np.hstack([Rotation.from_matrix(turns).as_rotvec(), shifts])


def table(face: Face, estimates: Sequence[Estimate], fps: float) -> str:
    states = np.array([estimate.state for estimate in estimates])
    numbers = np.c_[offsets(face, states), states[:, :-POSE]]
    text = io.StringIO()
    rows = csv.writer(text)
    rows.writerow([*COLUMNS, *map(inert, face.names)])
    for frame, (estimate, row) in enumerate(zip(estimates, numbers, strict=True)):
        start = [frame, f"{frame / fps:.6f}", estimate.status, f"{estimate.likeness:z.3f}"]
        rows.writerow([*start, *(f"{number:z.6f}" for number in row)])
    return text.getvalue()


def lost_spans(estimates: Sequence[Estimate]) -> list[tuple[int, int]]:
    """The first and last frame of each."""
    edges = np.flatnonzero(np.diff([0, *(estimate.status == "lost" for estimate in estimates), 0]))
    return [(int(first), int(after) - 1) for first, after in edges.reshape(-1, 2)]


def overlaid(
    face: Face, lens: Lens, frames: Iterable[Bytes], estimates: Sequence[Estimate]
) -> Iterator[Bytes]:
    """Dots on the tracked mesh, which are red while the track is lost."""
    _, dots = np.unique(face.vertices // DOT_SPACING, axis=0, return_index=True)
    radius = max(round(16 * 0.0005 * lens.focal[0] / face.centre[2]), 10)
    for frame, estimate in zip(frames, estimates, strict=False):
        points, drawn = face.posed(estimate.state[None])[0, dots], frame.copy()
        colour = RED if estimate.status == "lost" else GREEN
        for x, y in (16 * lens.pixels(points[:, :2] / points[:, 2:])).round().clip(-(2**24), 2**24):
            cv2.circle(drawn, (int(x), int(y)), radius, colour, cv2.FILLED, cv2.LINE_AA, shift=4)
        yield drawn
