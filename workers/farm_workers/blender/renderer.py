"""The farm's renderer: generate, label, trace, check, develop."""

import time

import cv2

from farm.faces.generator import generate
from farm.labels.checks import check_trace
from farm.labels.labeller import label_scene
from farm.sample import Labels, Sample
from farm.spec.dataset import DatasetSpec
from farm_workers.blender.tracer import Tracer


class CyclesRenderer:
    def __init__(self, gpu: bool, threads: int) -> None:
        cv2.setNumThreads(threads)
        self._tracer = Tracer(gpu=gpu, threads=threads)

    @property
    def device(self) -> str:
        return self._tracer.device

    def label(self, spec: DatasetSpec, index: int) -> Labels:
        return label_scene(spec, generate(spec, index))

    def render(self, spec: DatasetSpec, index: int) -> Sample:
        times = [time.perf_counter()]
        scene = generate(spec, index)
        times.append(time.perf_counter())
        labels = label_scene(spec, scene)
        times.append(time.perf_counter())
        traced = self._tracer.trace(scene.set, spec.quality, index)
        times.append(time.perf_counter())
        camera = scene.set.camera
        check_trace(
            traced, labels.segmentation, camera.focal_px * camera.aperture_radius / camera.focus_distance
        )
        image = scene.staging.develop(traced, labels.segmentation)
        times.append(time.perf_counter())
        stages = zip(("generate", "label", "trace", "develop"), times, times[1:], strict=False)
        return Sample(image, labels, {name: end - start for name, start, end in stages})
