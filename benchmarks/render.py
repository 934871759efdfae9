"""CPU seconds an image against stock Cycles, at equal quality: `python -m benchmarks.render --help`."""

import hashlib
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import flip_evaluator
import numpy as np
import typer
from farm_workers.blender.renderer import CyclesRenderer
from skimage.metrics import structural_similarity

from benchmarks.stock import FULL_HEAD, CheapRenderer, StockRenderer, with_strands
from farm.classes import FaceClass
from farm.datasets.fingerprint import dataset_fingerprint
from farm.datasets.writing import store_sample
from farm.faces import generator
from farm.geometry.arrays import Bytes, Floats
from farm.sample import Sample
from farm.spec.dataset import DatasetSpec
from farm.spec.hair import HairSpec
from farm.store import open_store

CACHE = Path(".tools/references")
REFERENCE_SAMPLES, REFERENCE_SEED = 128, 977
METRICS = ("1-SSIM subject", "1-SSIM face", "FLIP subject", "FLIP face")

# Hair, beard, glasses and skin tone. The seed draws all the rest.
SCENES = (
    ("long", "none", "none", 0.1),
    ("curly", "none", "none", 0.5),
    ("none", "full", "none", 0.25),
    ("cropped", "stubble", "rectangular", 0.9),
    ("bob", "none", "round", 0.3),
    ("coily", "goatee", "none", 0.8),
    ("parted", "none", "none", 0.05),
    ("ponytail", "none", "none", 0.65),
)


def scene_specs(seed: int, size: int) -> list[DatasetSpec]:
    def fields(hair: str, beard: str, eyewear: str, tone: float) -> dict[str, Any]:
        return {
            "hair": {"style": hair},
            "beard": {"style": beard},
            "wardrobe": {"headwear": "none", "facewear": "none", "eyewear": eyewear, "lenses": "clear"},
            "skin": {"tone": tone},
            "film": {"noise": 0},  # the same grain in both images would flatter SSIM
        }

    return [DatasetSpec.model_validate({"seed": seed, "size": size} | fields(*scene)) for scene in SCENES]


@dataclass(frozen=True)
class Reference:
    image: Bytes
    segmentation: Bytes

    def errors(self, image: Bytes) -> list[float]:
        ours, theirs = (np.float32(1 / 255) * pixels for pixels in (image, self.image))
        _, alike = structural_similarity(
            theirs, ours, channel_axis=2, data_range=1, gaussian_weights=True, full=True
        )  # type: ignore[no-untyped-call, unused-ignore]
        flip = flip_evaluator.evaluate(theirs, ours, "LDR", applyMagma=False)[0]
        subject = self.segmentation != FaceClass.BACKGROUND
        face = subject & (self.segmentation < FaceClass.NECK)
        return [float(error[mask].mean()) for error in (1 - alike, flip) for mask in (subject, face)]


@dataclass(frozen=True)
class Result:
    seconds: float
    errors: Floats


def reference(stock: StockRenderer, spec: DatasetSpec, index: int) -> Reference:
    key = hashlib.sha256(f"{dataset_fingerprint(spec)} {index}".encode()).hexdigest()[:20]
    path = CACHE / f"{key}.npz"
    if not path.exists():
        sample = stock.render(spec, index, REFERENCE_SAMPLES, REFERENCE_SEED)
        CACHE.mkdir(parents=True, exist_ok=True)
        np.savez_compressed(path, image=sample.image, segmentation=sample.labels.segmentation)
    return Reference(**np.load(path))


def measure(
    render: Callable[[DatasetSpec, int], Sample], spec: DatasetSpec, index: int, truth: Reference
) -> Result:
    """Counts everything from the seed to the stored files."""
    generator._last_subject.clear()  # or the run before would have built the person for this one
    with tempfile.TemporaryDirectory() as folder:
        start = time.process_time()
        sample = render(spec, index)
        store_sample(open_store(folder), spec, index, sample, "CPU")
        seconds = time.process_time() - start
    return Result(seconds, np.array(truth.errors(sample.image)))


def measure_scene(spec: DatasetSpec, index: int, high: bool) -> Iterator[tuple[int | str, Result]]:
    """The baseline by its sample count, and the others by name. Each starts Blender anew, and is warmed."""
    tiny = spec.model_copy(update={"size": 32, "quality": "draft"})
    baseline = StockRenderer()
    truth = reference(baseline, spec, index)
    baseline.render(tiny.model_copy(update={"hair": HairSpec(style="none")}), index, 1, 0)
    for count in (1, 4, 8, 16, 64)[: 5 if high else 4]:
        yield count, measure(partial(baseline.render, samples=count, seed=0), spec, index, truth)
    yield "cheap settings, 8", measure(partial(CheapRenderer().render, samples=8, seed=0), spec, index, truth)
    ours = CyclesRenderer(gpu=False, threads=1)
    ours.render(tiny, index)
    for quality in ("draft", "standard", "high")[: 3 if high else 2]:
        yield quality, measure(ours.render, spec.model_copy(update={"quality": quality}), index, truth)
    if high:
        finest = with_strands(spec, FULL_HEAD).model_copy(update={"quality": "high"})
        yield "high, all strands", measure(ours.render, finest, index, truth)


def show(name: int | str, result: Result) -> None:
    label = f"baseline, {name}" if isinstance(name, int) else name
    print(
        f"{label:24}{result.seconds:8.2f}", *(f"{error:16.4f}" for error in result.errors), sep="", flush=True
    )


def matching_samples(result: Result, stock: dict[int, Result]) -> Floats:
    """By metric, the sample count at which the baseline is as good: 0 if it is better at every count."""
    counts = np.log(sorted(stock, reverse=True))
    curves = np.array([stock[count].errors for count in sorted(stock, reverse=True)]).T
    return np.exp(
        [
            np.interp(error, curve, counts, right=-np.inf)
            for error, curve in zip(result.errors, curves, strict=True)
        ]
    )


def report(name: str, result: Result, stock: dict[int, Result]) -> None:
    samples = matching_samples(result, stock)
    seconds = np.interp(samples.min(), list(stock), [run.seconds for run in stock.values()])
    verdict = f"{seconds / result.seconds:.2f}×" if samples.min() else "no match"
    print(f"{name:24}{verdict:>8}", *(f"{count:16.1f}" for count in samples), sep="")


def main(seed: int = 0, size: int = 256, high: bool = False) -> None:
    """Another `--seed` picks other scenes. `--high` adds that quality, and the baseline at 64 samples."""
    print(f"{'':24}{'CPU s':>8}", *(f"{metric:>16}" for metric in METRICS), sep="")
    runs = defaultdict(list)
    # Scene by scene, so that a change in the machine's load falls on all alike.
    for index, spec in enumerate(scene_specs(seed, size)):
        print("\nHair, beard, glasses and skin tone:", *SCENES[index])
        for name, result in measure_scene(spec, index, high):
            runs[name].append(result)
            show(name, result)

    print("\nMeans over the scenes:")
    means = {
        name: Result(
            float(np.mean([r.seconds for r in results])), np.mean([r.errors for r in results], axis=0)
        )
        for name, results in runs.items()
    }
    for name, result in means.items():
        show(name, result)
    print("\nThe ratio at the worst metric, and the baseline's sample count that matches each:")
    stock = {count: result for count, result in means.items() if isinstance(count, int)}
    for name, result in means.items():
        if isinstance(name, str):
            report(name, result, stock)


if __name__ == "__main__":
    typer.run(main)
