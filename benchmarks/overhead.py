"""The CPU time that the farm adds to a bare render loop, over all its processes, with one worker.

python -m benchmarks.overhead [--images 100] [--image-seconds 11.7]   derived, in about three minutes
python -m benchmarks.overhead --size 512                              both loops in full, side by side
"""

import argparse
import json
import os
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.process_tree import ProcessTree, run, started
from farm.service import Farm
from farm.settings import Settings
from farm.spec.dataset import DatasetSpec
from tests.api.live_farm import FARM, fake_farm_environment
from tests.fake_renderer import Director
from tests.servers import wait_until

BARE_LOOP = """
import sys
from farm.datasets.writing import store_sample
from farm.spec.dataset import DatasetSpec
from farm.store import open_store
from farm_workers.blender.renderer import CyclesRenderer

spec, renderer = DatasetSpec.model_validate_json(sys.argv[1]), CyclesRenderer(gpu=False, threads=1)
for index in range(int(sys.argv[2])):
    store_sample(open_store("bare"), spec, index, renderer.render(spec, index), renderer.device)
"""
ONE_THREAD = {"FARM_WORKERS": "1", "OMP_NUM_THREADS": "1", "NUMBA_NUM_THREADS": "1"}
SMALL = DatasetSpec(seed=1, size=64, quality="draft")
WAITED_IMAGES = 7


def bare_loop(spec: DatasetSpec, images: int, folder: Path) -> ProcessTree:
    command = [sys.executable, "-c", BARE_LOOP, spec.model_dump_json(), str(images)]
    return run(command, os.environ | ONE_THREAD, folder)


def farm_render(spec: DatasetSpec, images: int, folder: Path) -> ProcessTree:
    options = f"render --count {images} --seed {spec.seed} --size {spec.size} --quality {spec.quality}"
    return run([*FARM, *options.split()], os.environ | ONE_THREAD | {"FARM_HOME": str(folder)}, folder)


def side_by_side(spec: DatasetSpec, images: int, folder: Path) -> dict[str, float]:
    bare, farm = (loop(spec, images, folder).cpu_seconds for loop in (bare_loop, farm_render))
    return {"bare loop, CPU s": bare, "farm, CPU s": farm, "overhead, %": 100 * (farm / bare - 1)}


def derived(images: int, image_seconds: float, folder: Path) -> dict[str, float]:
    """What the farm adds to small images, and its polling for as much longer as large ones take."""
    small = farm_render(SMALL, images, folder)
    with Farm(Settings(home=folder)) as farm:
        [job] = farm.jobs().items
        inside = sum(attempt.spend.cpu_seconds for attempt in farm.attempts(job.id, limit=images).items)
    start_up = bare_loop(SMALL, 0, folder).cpu_seconds
    added, rendering = small.cpu_seconds - inside - start_up, images * image_seconds
    polling = polling_share(image_seconds, folder / "waiting")

    def percent(further_seconds: float) -> float:
        return 100 * (added + polling * further_seconds) / (start_up + rendering)

    return {
        "small images: the farm's processes, CPU s": small.cpu_seconds,
        "of which inside render-and-store": inside,
        "a bare loop's start-up": start_up,
        "added by the farm": added,
        "in so many seconds": small.wall_seconds,
        "while a worker renders, CPU ms a second": 1000 * polling,
        f"derived overhead at {image_seconds:g} s an image, %": percent(rendering - small.wall_seconds),
        "at most, counting the first run's polling twice": percent(rendering),
    }


def polling_share(image_seconds: float, folder: Path) -> float:
    """The share of a core that the farm takes while its renderer sleeps for as long as an image lasts."""
    director = Director(folder / "director")
    director.plan(seconds=image_seconds)
    environment = os.environ | fake_farm_environment(folder) | ONE_THREAD
    command = [*FARM, "render", "--count", str(WAITED_IMAGES + 2), "--size", "16", "--seed", "1"]
    with started(command, environment, folder) as tree:
        wait_until(lambda: len(director.renders(1)) > 1, "the second image")
        cpu, wall = tree.sample().cpu_seconds, tree.wall_seconds
        time.sleep(WAITED_IMAGES * image_seconds)
        return (tree.sample().cpu_seconds - cpu) / (tree.wall_seconds - wall)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--images", type=int, default=100)
    parser.add_argument("--image-seconds", type=float, default=11.7, help="what a default image takes")
    parser.add_argument("--size", type=int)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if options.size:
            figures = side_by_side(DatasetSpec(seed=1, size=options.size), options.images, Path(folder))
        else:
            figures = derived(options.images, options.image_seconds, Path(folder))
    print(json.dumps({name: round(value, 2) for name, value in figures.items()}, indent=2))


if __name__ == "__main__":
    main()
