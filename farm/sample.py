"""One rendered sample in memory, and the protocol of whatever renders it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from farm.spec.dataset import DatasetSpec, Label

type Arrays = Mapping[str, NDArray[Any]]


class PosedMesh(NamedTuple):
    vertices: NDArray[np.float32]  # (N, 3), camera space, metres
    triangles: NDArray[np.int32]  # (T, 3)


@dataclass(frozen=True)
class Labels:
    """Everything known about a sample without tracing any light.

    `extras` holds what the spec's `labels` ask for:
    depth (H, W) float32, 0 where there is no subject; normals (H, W, 3) float32; albedo (H, W, 3) float32,
    linear; uv (H, W, 2) float32; alpha (H, W) uint8; face_parts and eye_parts (H, W) uint8; mesh, a PosedMesh;
    dense_landmarks (N, 6) float64, as pixel x, y, camera-space x, y, z, and 1 if visible.
    """

    segmentation: NDArray[np.uint8]  # (H, W)
    landmarks: NDArray[np.float64]  # (70, 2)
    metadata: Mapping[str, Any]  # plain JSON values; the writer adds the device and the fingerprint
    extras: Mapping[Label, NDArray[Any] | PosedMesh] = field(default_factory=dict)
    rig: Arrays | None = None  # the actor of a design or a sequence, which its first sample carries


@dataclass(frozen=True)
class Sample:
    image: NDArray[np.uint8]  # (H, W, 3), sRGB
    labels: Labels
    stage_seconds: Mapping[str, float] = field(default_factory=dict)


class BadSample(Exception):
    """A sample failed its checks, and must not be stored."""


class DeviceUnavailable(Exception):
    """The renderer was asked for a device that does not work here."""


class Renderer(Protocol):
    """Built once a worker. The spec that it is given has its seed set."""

    @property
    def device(self) -> str:
        """What really renders: `CPU`, or the backend and the board, as in `OPTIX NVIDIA L4`."""

    def render(self, spec: DatasetSpec, index: int) -> Sample: ...

    def label(self, spec: DatasetSpec, index: int) -> Labels:
        """The labels that `render` gives, without the cost of the image."""
