"""What the experiments need rendered: the three planes once, random cells, arbitrary light, and footage."""

import json
from pathlib import Path
from typing import Any

from benchmarks.real_photos import farm
from farm.datasets.manifest import MANIFEST
from farm.datasets.reader import Dataset

ACTOR = {"seed": 9, "identity": {"age": 38}}  # as in examples/helmet.yaml
POINTS = (25, 20, 20)  # The blinks are the 23rd and 24th shapes.
ALL_SHAPES = (73, 20, 20)
RANDOM_CELLS = 1000
MATCHED = {"hdri": ["interior"]}
# Other places than the set, and none of the helmet's lamps.
ARBITRARY = {"hdri": ["city", "courtyard", "forest", "night", "studio", "sunrise", "sunset"], "lamps": []}


def _spec(points: tuple[int, ...] = POINTS, light: dict[str, Any] = MATCHED, **fields: Any) -> dict[str, Any]:
    e, v, i = ({"count": count} for count in points)
    axes = {"expression": e, "viewpoint": v, "illumination": i | light}
    return ACTOR | {"size": 256, "quality": "draft", "axes": axes, **fields}


def _take(take: int, **changes: bool) -> dict[str, Any]:
    return {"fps": 30, "take": take, **changes}


SPECS = {
    "ExI": _spec(design="ExI"),
    "ExV": _spec(design="ExV"),
    "VxI": _spec(design="VxI"),
    "ExVxI": _spec(design="ExVxI", count=RANDOM_CELLS),
    "arbitrary": _spec(light=ARBITRARY, design="ExI"),
    "validation": _spec(count=200, sequence=_take(1)),
    "test": _spec(count=300, sequence=_take(0)),
    "test-slip": _spec(count=150, sequence=_take(0, light_change=False)),
    "test-light": _spec(count=150, sequence=_take(0, slip=False)),
    "all-shapes": _spec(ALL_SHAPES, design="E,V,I"),
    "720p": _spec(ALL_SHAPES, count=36, sequence=_take(0)) | {"size": [1280, 720]},
}


def rendered(folder: Path, name: str) -> Dataset:
    """One of SPECS, after rendering what it lacks."""
    file, out, text = folder / f"{name}.json", folder / name, json.dumps(SPECS[name], indent=2)
    if (out / MANIFEST).exists() and file.exists() and file.read_text() == text:
        dataset = Dataset(out)
        if len(dataset) == dataset.manifest.count:
            return dataset
    folder.mkdir(parents=True, exist_ok=True)
    (unchecked := file.with_suffix(".new.json")).write_text(text)
    farm("render", unchecked, "--out", out)
    unchecked.replace(file)
    return Dataset(out)
