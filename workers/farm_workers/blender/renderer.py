"""The farm's renderer: generate, rasterise, trace, denoise, develop."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import cv2
import numpy as np

from farm.faces.generator import generate, holds_subject
from farm.imaging.guides import GuidePainter
from farm.imaging.projection import Projection
from farm.labels.checks import check_trace
from farm.labels.labeller import label_scene
from farm.labels.view import View
from farm.sample import Labels, Sample
from farm.spec.dataset import DatasetSpec, Quality
from farm_workers.blender.oidn import Denoiser, Network
from farm_workers.blender.tracer import Tracer


class Effort(NamedTuple):
    samples: int
    network: Network | None  # none leaves it to Cycles, whose guides are the cleaner after many samples
    lean_skin: bool = True


EFFORTS: dict[Quality, Effort] = {
    "draft": Effort(3, Network.BALANCED),
    "standard": Effort(8, Network.HIGH),
    "high": Effort(72, None, lean_skin=False),
}
ACTOR_DRAFT = Effort(2, Network.FAST)  # enough for a bare head whose skin scatters no light


@contextmanager
def _timed(seconds: dict[str, float], stage: str) -> Iterator[None]:
    start = time.perf_counter()
    yield
    seconds[stage] = time.perf_counter() - start


class CyclesRenderer:
    def __init__(self, gpu: bool, threads: int) -> None:
        cv2.setNumThreads(threads)
        self.tracer = Tracer(gpu=gpu, threads=threads)
        self.tracer.economise()
        self._denoiser = Denoiser(gpu=gpu, threads=threads)

    @property
    def device(self) -> str:
        return self.tracer.device

    def label(self, spec: DatasetSpec, index: int) -> Labels:
        return label_scene(spec, generate(spec, index))

    def render(self, spec: DatasetSpec, index: int) -> Sample:
        seconds: dict[str, float] = {}
        effort = ACTOR_DRAFT if spec.axes and spec.quality == "draft" else EFFORTS[spec.quality]
        with _timed(seconds, "generate"):
            scene = generate(spec, index)
            camera = scene.set.camera
        with _timed(seconds, "label"):
            projection = Projection(camera, scene.set.meshes, scene.set.strands)
            painter = GuidePainter(projection)
            labels = label_scene(spec, scene, View(projection, painter.watch(projection.bands())))
            guides = painter.finish()
        with _timed(seconds, "trace"):
            lean_skin = effort.lean_skin and spec.camera.kind != "eye"  # a close-up shows how light spreads
            self.tracer.use_own_denoiser(effort.network is None)
            traced = self.tracer.trace(
                scene.set, effort.samples, index, keep=holds_subject(spec), lean_skin=lean_skin
            )
            blur_px = camera.focal_px * camera.aperture_radius / camera.focus_distance
            check_trace(scene.camera.expose(traced), labels.segmentation, blur_px)
        with _timed(seconds, "develop"):
            if effort.network is not None:
                light = self._denoiser.denoise(traced[..., :3], guides.albedo, guides.normal, effort.network)
                traced = np.dstack([light, guides.coverage])
            image = scene.staging.develop(scene.camera.expose(traced), labels.segmentation)
        return Sample(image, labels, seconds)
