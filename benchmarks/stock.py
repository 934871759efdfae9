"""The baseline: our scenes as a competent Blender user would script them, in a warm process."""

import bpy
from farm_workers.blender.tracer import Tracer
from farm_workers.blender.world import make_world

from farm.faces.generator import generate
from farm.labels.labeller import label_scene
from farm.sample import Sample
from farm.spec.dataset import DatasetSpec

FULL_HEAD = 100_000


def with_strands(spec: DatasetSpec, strands: int) -> DatasetSpec:
    return spec.model_copy(update={"hair": spec.hair.model_copy(update={"strands": strands})})


class StockRenderer:
    """Blender's default settings, Principled skin with random-walk scattering, and Principled hair.

    It gets our scene building and our labels, so only the rendering differs.
    """

    scalp_strands = FULL_HEAD

    def __init__(self) -> None:
        self._tracer = Tracer(gpu=False, threads=1)

    def _adjust(self) -> None:
        """Runs once the scene is in Blender."""

    def render(self, spec: DatasetSpec, index: int, samples: int, seed: int) -> Sample:
        scene = generate(with_strands(spec, self.scalp_strands), index)
        labels = label_scene(spec, scene)
        self._tracer.objects.show(scene.set, keep=False)
        bpy.context.scene.world = make_world(scene.set.lighting.environment)
        self._adjust()
        traced = self._tracer.trace_shown(samples, seed)
        return Sample(scene.staging.develop(traced, labels.segmentation), labels)


class CheapRenderer(StockRenderer):
    """The baseline with the well-known cheaper settings."""

    scalp_strands = 25_000

    def _adjust(self) -> None:
        scene = bpy.context.scene
        scene.cycles.denoising_prefilter, scene.cycles.denoising_quality = "FAST", "BALANCED"
        scene.world.cycles.sampling_method, scene.world.cycles.sample_map_resolution = "MANUAL", 256
        for material in bpy.data.materials:
            for node in material.node_tree.nodes:
                if node.type == "BSDF_PRINCIPLED":
                    node.subsurface_method = "BURLEY"
