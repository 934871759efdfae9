"""Runs Cycles on a set."""

import tempfile
from pathlib import Path

import bpy
import numpy as np
import OpenEXR

from farm.faces.scene import Set
from farm.geometry.arrays import Floats
from farm.sample import DeviceUnavailable
from farm_workers.blender.objects import Objects

GPU_BACKENDS = ("OPTIX", "CUDA")


def use_gpu() -> str:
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
    """Owns this process's Blender, so there is one at a time, on the main thread. It starts from Blender's defaults."""

    def __init__(self, *, gpu: bool, threads: int) -> None:
        bpy.ops.wm.read_factory_settings(use_empty=True)
        render = bpy.context.scene.render
        render.engine = "CYCLES"
        self.device = use_gpu() if gpu else "CPU"
        render.threads_mode, render.threads = "FIXED", threads
        render.film_transparent = True  # the backdrop is put in afterwards, at no cost in rays
        render.image_settings.file_format, render.image_settings.color_mode = "OPEN_EXR", "RGBA"
        render.image_settings.color_depth, render.image_settings.exr_codec = "32", "NONE"
        self.objects = Objects()

    def economise(self) -> None:
        """Switches off what a few samples gain nothing from, and the denoiser, which is run apart."""
        scene = bpy.context.scene
        cycles = scene.cycles
        cycles.use_denoising = cycles.use_adaptive_sampling = False
        scene.cycles_curves.subdivisions = 0  # two pieces a span, which is how the labels cut strands

    def use_own_denoiser(self, used: bool) -> None:
        bpy.context.scene.cycles.use_denoising = used

    def trace(
        self, film_set: Set, samples: int, seed: int, *, keep: bool = False, lean_skin: bool = False
    ) -> Floats:
        """(H, W, 4) linear light, premultiplied by its coverage."""
        self.objects.show(film_set, keep=keep, lean_skin=lean_skin)
        # Kept lights end up in an order that depends on the sets before. A tree picks among them alike in any order.
        bpy.context.scene.cycles.use_light_tree = keep and bool(film_set.lighting.lamps)
        return self.trace_shown(samples, seed)

    def trace_shown(self, samples: int, seed: int) -> Floats:
        cycles = bpy.context.scene.cycles
        cycles.samples, cycles.seed = samples, seed % 2**31
        bpy.ops.render.render()
        # Blender lets Python at a finished render only through a file.
        with tempfile.TemporaryDirectory(prefix="facefarm-") as folder:
            path = str(Path(folder) / "trace.exr")
            bpy.data.images["Render Result"].save_render(path)
            with OpenEXR.File(path) as file:
                return np.array(file.channels()["RGBA"].pixels, np.float32)
