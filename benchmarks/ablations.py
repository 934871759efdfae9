"""What each part of the data and of the training is worth, on validation photos. Run it again to resume.

python -m benchmarks.ablations 300W [--count 64] [--steps 250] [--out runs/real-photos]

300W is a folder with `train` in it, which holds photos and their .pts files. No test photo is read.
"""

import argparse
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from benchmarks.real_photos import OUT, SPEC, farm, photos_in
from farm.datasets.manifest import MANIFEST
from farm.datasets.reader import Dataset
from farm.geometry.arrays import Bytes, Floats
from farm.learn.adaptation import validate_points
from farm.learn.evaluation import LandmarkScore, crop_photos, point_pairs
from farm.learn.model import load_model, write_whole
from farm.learn.recipes import recipe_for
from farm.learn.training import half_precision

BARE = [f"wardrobe.{part}=none" for part in ("top", "headwear", "facewear", "eyewear")]
# Each shows the same people, poses and light, and changes these fields of the spec.
DATASETS = {
    "faces": [],
    "faces-no-clothing": BARE,
    "faces-no-hair-or-clothing": [*BARE, "hair.style=none", "beard.style=none"],
    "faces-standard": ["quality=standard"],
}


@dataclass(frozen=True)
class Case:
    dataset: str = "faces"
    share: float = 1  # of --count
    augment: str = "full"
    points: str = "outline"
    seed: int = 0


CASES = {
    "base": Case(),
    "second-seed": Case(seed=1),
    "standard": Case("faces-standard"),
    "no-augmentation": Case(augment="none"),
    "appearance-augmentation": Case(augment="appearance"),
    "no-hair-or-clothing": Case("faces-no-hair-or-clothing"),
    "no-clothing": Case("faces-no-clothing"),
    "quarter-the-renders": Case(share=0.25),
    "four-times-the-renders": Case(share=4),
    "jaw-in-3d": Case(points="68"),
}


def train(case: Case, count: int, steps: int, faces: Path, model: Path) -> None:
    count = round(case.share * count)
    changes = [f"--set={change}" for change in DATASETS[case.dataset]]
    if not (faces / MANIFEST).exists() or len(Dataset(faces)) < count:
        farm("render", SPEC, *changes, "--count", count, "--out", faces)
    recipe = {"preset": "quick", "steps": steps, "limit": count, "out": model}
    recipe |= {"augment": case.augment, "points": case.points, "seed": case.seed}
    farm("train", "landmarks", faces, *(f"--{name}={value}" for name, value in recipe.items()))


@cache
def crops_of(folder: Path) -> list[tuple[Bytes, Floats]]:
    return list(crop_photos(recipe_for("landmarks", "quick"), photos_in(folder), lambda done, total: None))


def validate(path: Path, photos: Path) -> LandmarkScore:
    """As `farm train adapt` scores it, but the photos are read only once."""
    model = load_model(path, "auto")
    with half_precision(model.device):
        pairs = point_pairs(model, crops_of(photos))
    return validate_points(model, pairs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("photos", type=Path, metavar="300W")
    parser.add_argument("--count", type=int, default=64, help="how many renders the base case has")
    parser.add_argument("--steps", type=int, default=250, help="how many training steps each case has")
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES), metavar="CASE")
    parser.add_argument("--out", type=Path, default=OUT)
    options = parser.parse_args()
    photos_in(options.photos / "train")  # Now, rather than after the training.

    print("| Case | NME | Without adaptation | CPU seconds a render |\n|---|---|---|---|")
    for name in options.cases:
        faces = options.out / CASES[name].dataset
        model = options.out / f"ablations-{options.count}-{options.steps}" / name
        if not (file := model / "validation.json").exists():
            train(CASES[name], options.count, options.steps, faces, model)
            write_whole(file, validate(model, options.photos / "train").model_dump_json().encode())
        score, manifest = LandmarkScore.model_validate_json(file.read_text()), Dataset(faces).manifest
        figures = score.nme, score.nme_before_adaptation, manifest.usage["cpu_seconds"] / manifest.samples
        print(f"| {name} |", *(f"{figure:.2f} |" for figure in figures), flush=True)


if __name__ == "__main__":
    main()
