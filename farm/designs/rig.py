"""A linear blendshape rig, and the file in which a dataset carries it.

Head space is in metres, with x to the subject's left, y up and z forward, from between the eyes.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np

from farm.faces.scene import Camera
from farm.geometry.arrays import Bools, Floats, Ints
from farm.geometry.lens import Lens
from farm.geometry.meshes import area_vectors
from farm.sample import Arrays

if TYPE_CHECKING:
    from farm.datasets.reader import Dataset


@dataclass(frozen=True, eq=False)
class Blendshapes:
    names: tuple[str, ...]  # from the shape that moves the skin most
    neutral: Floats  # (N, 3)
    deltas: Floats  # (S, N, 3)
    triangles: Ints  # (T, 3)
    skin: Bools  # (N,): false on eyes, teeth and the like
    landmarks: Ints  # (70,): the vertices of the 68 iBUG points and the pupils

    def posed(self, weights: Floats | Sequence[float]) -> Floats:
        # Not BLAS, whose rounding depends on the processor and the thread count.
        vertices = self.neutral.astype(np.float64)
        for shape in np.flatnonzero(weights).tolist():
            vertices += np.float64(weights[shape]) * self.deltas[shape]
        return vertices

    def travel(self) -> Floats:
        """How far each shape moves the skin, on average over its area."""
        areas = np.linalg.norm(area_vectors(self.neutral, self.triangles), axis=1)
        shares = np.bincount(self.triangles.ravel(), areas.repeat(3), len(self.neutral)) * self.skin
        return np.array([np.average(np.linalg.norm(delta, axis=1), weights=shares) for delta in self.deltas])

    def ranked(self) -> Self:
        order = np.argsort(-self.travel().round(7), kind="stable")
        return replace(self, names=tuple(self.names[shape] for shape in order), deltas=self.deltas[order])


@dataclass(frozen=True, eq=False)
class Rig(Blendshapes):
    camera: Camera  # at rest
    calibration: Lens | None = None  # as it was given, before it was scaled and cut to the dataset's size

    def arrays(self) -> Arrays:
        camera, given = self.camera, self.calibration.arrays() if self.calibration else {}
        return {
            "names": np.array(self.names),
            "neutral": self.neutral.astype(np.float32, copy=False),
            "deltas": self.deltas.astype(np.float32, copy=False),
            "triangles": self.triangles.astype(np.int32, copy=False),
            "skin": self.skin,
            "landmarks": self.landmarks.astype(np.int32),
            **camera.optics.arrays(),
            "rotation": camera.rotation,
            "translation": camera.from_world(np.zeros(3)),
            **{f"calibration_{name}": values for name, values in given.items()},
        }

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        rotation = arrays["rotation"]
        given = {
            name.removeprefix("calibration_"): arrays[name]
            for name in arrays
            if name.startswith("calibration_")
        }
        return cls(
            tuple(arrays["names"].tolist()),
            **{name: arrays[name] for name in ("neutral", "deltas", "triangles", "skin", "landmarks")},
            camera=Camera.through(Lens.from_arrays(arrays), rotation, -arrays["translation"] @ rotation),
            calibration=Lens.from_arrays(given) if given else None,
        )


def read_rig(dataset: "Dataset") -> Rig:
    """The actor and the rest camera of a design or a sequence."""
    from farm.datasets.manifest import DatasetError

    if "axes" not in dataset.manifest.spec:
        raise DatasetError(
            f"{dataset.store.url} has no rig: its spec has neither a `design` nor a `sequence`"
        )
    if not len(dataset) or dataset.index_at(0):
        raise DatasetError(f"{dataset.store.url} lacks sample 0, which carries the rig. Render it to the end")
    return Rig.from_arrays(dataset.read(0, "rig"))
