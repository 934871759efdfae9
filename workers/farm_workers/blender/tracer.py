"""Runs Cycles on a set."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

import bpy
import numpy as np
import OpenEXR

from farm.faces.scene import Set
from farm.geometry.arrays import Floats
from farm.sample import DeviceUnavailable
from farm.spec.dataset import Quality
from farm_workers.blender import objects

GPU_BACKENDS = ("OPTIX", "CUDA")


@dataclass(frozen=True)
class Effort:
    samples: int
    bounces: int
    denoiser: str


EFFORTS: dict[Quality, Effort] = {
    "draft": Effort(samples=4, bounces=4, denoiser="FAST"),
    "standard": Effort(samples=10, bounces=6, denoiser="BALANCED"),
    "high": Effort(samples=64, bounces=12, denoiser="HIGH"),
}


def _use_gpu() -> str:
    """Cycles would fall back to the CPU without a word, so the device is checked here."""
    preferences = bpy.context.preferences.addons["cycles"].preferences
    for backend in GPU_BACKENDS:
        preferences.compute_device_type = backend
        boards = [device for device in preferences.get_devices_for_type(backend) if device.type == backend]
        for device in preferences.devices:
            device.use = bool(boards) and device.id == boards[0].id
        if boards and preferences.has_active_device():
            bpy.context.scene.cycles.device = "GPU"
            return f"{backend} {boards[0].name}"
    raise DeviceUnavailable(
        "a GPU was asked for, but Cycles finds none that works through OptiX or CUDA; check `nvidia-smi`, "
        "and in a container NVIDIA_DRIVER_CAPABILITIES=compute,utility,graphics"
    )


class Tracer:
    """Owns this process's Blender, so there is one at a time, on the main thread."""

    def __init__(self, *, gpu: bool, threads: int) -> None:
        bpy.ops.wm.read_factory_settings(use_empty=True)
        scene = bpy.context.scene
        render, cycles = scene.render, scene.cycles
        render.engine = "CYCLES"
        self.device = _use_gpu() if gpu else "CPU"
        render.threads_mode, render.threads = "FIXED", threads
        render.film_transparent = True  # the backdrop is put in afterwards, at no cost in rays
        render.use_compositing = render.use_sequencer = False
        render.image_settings.file_format, render.image_settings.color_mode = "OPEN_EXR", "RGBA"
        render.image_settings.color_depth, render.image_settings.exr_codec = "32", "NONE"
        cycles.use_adaptive_sampling = cycles.use_light_tree = False
        cycles.caustics_reflective = cycles.caustics_refractive = False
        cycles.denoising_prefilter, cycles.denoising_use_gpu = "FAST", gpu
        cycles.diffuse_bounces = 2
        scene.cycles_curves.shape, scene.cycles_curves.subdivisions = "RIBBONS", 1

    def trace(self, film_set: Set, quality: Quality, seed: int) -> Floats:
        """(H, W, 4) linear light, premultiplied by its coverage."""
        scene, effort = bpy.context.scene, EFFORTS[quality]
        cycles = scene.cycles
        cycles.samples, cycles.denoising_quality, cycles.seed = effort.samples, effort.denoiser, seed % 2**31
        cycles.max_bounces = cycles.glossy_bounces = cycles.transmission_bounces = effort.bounces
        try:
            objects.build(film_set)
            bpy.ops.render.render()
            # Blender lets Python at a finished render only through a file.
            with tempfile.TemporaryDirectory(prefix="facefarm-") as folder:
                path = str(Path(folder) / "trace.exr")
                bpy.data.images["Render Result"].save_render(path)
                with OpenEXR.File(path) as file:
                    return np.array(file.channels()["RGBA"].pixels, np.float32)
        finally:
            objects.clear()
