"""Trains a tracker on some of the renders, and scores it on the sequences."""

import json
import sys
import time
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from benchmarks.designs.renders import POINTS, rendered
from farm.datasets.reader import Dataset
from farm.designs.grid import Cell, Grid, parse_design
from farm.geometry.arrays import Floats
from farm.store import FolderStore
from farm.tracking.examples import Examples, load_examples, true_states
from farm.tracking.face import POSE
from farm.tracking.footage import open_footage
from farm.tracking.model import Model
from farm.tracking.recipe import Recipe
from farm.tracking.tracker import Tracker
from farm.tracking.training import train

PLANES = ("ExI", "ExV", "VxI")


class TrainingSet(NamedTuple):
    design: str
    images: int | None = None  # if it is downsampled
    arbitrary_light: bool = False

    @property
    def name(self) -> str:
        return (
            self.design + " arbitrary" * self.arbitrary_light + (f" at {self.images}" if self.images else "")
        )


def _notes(dataset: Dataset) -> list[dict[str, Any]]:
    return [dataset.metadata(position) for position in range(len(dataset))]


@cache
def _pool(folder: Path, names: tuple[str, ...]) -> tuple[Examples, dict[Cell, int]]:
    datasets = [rendered(folder, name) for name in names]
    cells = [tuple(note["cell"]) for dataset in datasets for note in _notes(dataset)]
    return load_examples(datasets), {cell: row for row, cell in enumerate(cells)}


def _examples(folder: Path, wanted: TrainingSet, seed: int) -> Examples:
    if wanted.design == "ExVxI":
        pool, rows = _pool(folder, ("ExVxI",))
        return pool.only(sorted(np.random.default_rng(seed).permutation(len(rows))[: wanted.images]))
    pool, rows = _pool(folder, ("arbitrary",) if wanted.arbitrary_light else PLANES)
    grid = Grid(parse_design(wanted.design), POINTS)
    return pool.only([rows[cell] for cell in grid.cells(wanted.images or grid.size, seed)])


def _millimetres(one: Floats, other: Floats) -> Floats:
    """For each frame, the mean distance between the vertices of two meshes."""
    errors: Floats = 1000 * np.linalg.norm(one - other, axis=-1).mean(axis=-1)
    return errors


def score(model: Model, sequence: Dataset) -> dict[str, float]:
    """With no temporal filter. A lost frame counts, with the state that was held."""
    face, footage = model.face, open_footage(Path(sequence.store.url))
    tracker = Tracker(model, model.lens_for(*footage.size, footage.lens))
    estimates = [tracker(frame) for frame in footage.frames()]
    states, truth = np.array([e.state for e in estimates]), true_states(face, _notes(sequence))
    errors, expressions = (
        _millimetres(face.posed(states), face.posed(truth)),
        face.expressed(truth[:, :-POSE]),
    )
    return {
        "error": float(errors.mean()),
        "std": float(errors.std()),
        "without_pose": float(_millimetres(face.expressed(states[:, :-POSE]), expressions).mean()),
        "neutral": float(_millimetres(face.vertices, expressions).mean()),
        "lost": float(np.mean([estimate.status == "lost" for estimate in estimates])),
    }


def run_trial(folder: Path, wanted: TrainingSet, seed: int, sequences: list[str]) -> dict[str, Any]:
    """The seed decides the downsampling and the training."""
    examples = _examples(folder, wanted, seed)
    print(f"Training on {wanted.name}, seed {seed}", file=sys.stderr)
    started = time.process_time()
    model = train(examples, Recipe(seed=seed))
    result: dict[str, Any] = {"cpu_seconds": time.process_time() - started}
    result |= {"images": model.card.images, "samples": model.card.samples}
    return result | {name: score(model, rendered(folder, name)) for name in sequences}


def kept_trial(folder: Path, wanted: TrainingSet, seed: int, sequences: list[str]) -> dict[str, Any]:
    file = folder.absolute() / "trials" / f"{wanted.name} {seed}.json"
    if not file.exists():
        FolderStore(file.parent).replace(
            file.name, json.dumps(run_trial(folder, wanted, seed, sequences)).encode()
        )
    return dict(json.loads(file.read_text()))
