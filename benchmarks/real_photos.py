"""From nothing to a score on photographs: render, train, adapt, evaluate. Run it again to resume.

python -m benchmarks.real_photos 300W [--preset default] [--parsing] [--out runs/real-photos]

300W is a folder with `train` and `test` in it, each holding photos and their .pts files.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path
from typing import Any

from farm.datasets.reader import Dataset
from farm.errors import FarmError
from farm.learn.photos import Photo, find_photos

SPEC = Path(__file__).with_suffix(".yaml")
OUT = Path("runs/real-photos")
RENDERS = {"quick": 600, "default": 10_000, "paper": 100_000}


def farm(*arguments: object) -> Any:
    command = [*map(str, arguments)]
    print("farm", *command, file=sys.stderr)
    result = subprocess.run([sys.executable, "-m", "farm_api", *command, "--json"], stdout=subprocess.PIPE)
    if result.returncode:
        sys.exit(result.returncode)
    return json.loads(result.stdout)


def photos_in(folder: Path) -> list[Photo]:
    try:
        return find_photos(folder)
    except FarmError as error:
        sys.exit(str(error))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("photos", type=Path, metavar="300W")
    parser.add_argument("--preset", choices=RENDERS, default="quick")
    parser.add_argument("--count", type=int, help="how many renders, if not the preset's number")
    parser.add_argument("--steps", type=int, help="how many training steps, if not the preset's number")
    parser.add_argument("--parsing", action="store_true", help="also measure the parsing proxy")
    parser.add_argument("--out", type=Path, default=OUT)
    options = parser.parse_args()
    fit, test = options.photos / "train", options.photos / "test"
    for folder in (fit, test):  # Now, rather than after the training.
        photos_in(folder)

    faces = options.out / "faces"
    spec = "fake-it-till-you-make-it" if options.preset == "paper" else SPEC
    farm("render", spec, "--count", options.count or RENDERS[options.preset], "--out", faces)
    results = {"rendering": Dataset(faces).manifest.usage}
    for task in ("landmarks", "parsing") if options.parsing else ("landmarks",):
        model, recipe = options.out / task, ["--preset", options.preset]
        if options.steps:
            recipe += ["--steps", options.steps]
        if task == "landmarks" and options.preset != "paper":
            recipe += ["--points", "outline"]
        results[task] = {
            "training": farm("train", task, faces, *recipe, "--out", model),
            "validation": farm("train", "adapt", model, fit),
            "test": farm("evaluate", task, model, test),
        }
    text = json.dumps(results, indent=2)
    (options.out / "results.json").write_text(text)
    print(text)


if __name__ == "__main__":
    main()
