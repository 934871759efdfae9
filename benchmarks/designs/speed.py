"""Times training at the paper's size, on repeated images, and tracking at 720p with all the rig's shapes."""

import time
from pathlib import Path

import numpy as np

from benchmarks.designs.renders import rendered
from benchmarks.designs.trials import score
from farm.tracking.examples import load_examples
from farm.tracking.footage import open_footage
from farm.tracking.recipe import Recipe
from farm.tracking.tracker import Tracker
from farm.tracking.training import train

IMAGES = 5547
LAPS = 10


def _clocks() -> np.ndarray:
    return np.array([time.process_time(), time.perf_counter()])


def measure(folder: Path) -> dict[str, float]:
    design, sequence = rendered(folder, "all-shapes"), rendered(folder, "720p")
    started = _clocks()
    examples = load_examples([design] * (IMAGES // len(design) + 1))
    model = train(examples.only(range(IMAGES)), Recipe())
    training = _clocks() - started

    footage = open_footage(folder / "720p")
    frames = list(footage.frames())
    tracker, laps = Tracker(model, model.lens_for(*footage.size, footage.lens)), []
    for frame in (frames + frames[::-1]) * LAPS:  # there and back, so that there is no cut
        started = _clocks()
        tracker(frame)
        laps.append(1000 * (_clocks() - started))
    cpu, wall = np.array(laps[1:]).T  # The first frame is a search.
    return {
        "shapes": len(model.face.names),
        "samples": model.card.samples,
        "training, CPU s": training[0],
        "training, wall s": training[1],
        "frame, mean CPU ms": cpu.mean(),
        "frame, 99th percentile CPU ms": np.percentile(cpu, 99),
        "frame, median wall ms": np.median(wall),
        **{f"720p {name}": value for name, value in score(model, sequence).items()},
    }
