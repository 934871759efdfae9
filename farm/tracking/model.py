"""A trained tracker, kept as one .npz file of plain arrays."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from pydantic import BaseModel

from farm.datasets.codecs import UNREADABLE, decode_npz, encode_npz
from farm.errors import Invalid, NotFound
from farm.geometry.arrays import Floats, packed
from farm.geometry.lens import Lens
from farm.sample import Arrays
from farm.store import FolderStore
from farm.tracking.face import POSE, Face
from farm.tracking.ferns import Ferns
from farm.tracking.likeness import Look
from farm.tracking.recipe import Recipe
from farm.tracking.window import LONGEST_SIDE, Window
from farm.views import Spend

FORMAT_VERSION = 1


class Card(BaseModel):
    """What a tracker is, and what it took."""

    format: str = "facefarm tracker"
    format_version: int = FORMAT_VERSION
    recipe: Recipe
    shapes: list[str]
    images: int
    samples: int
    datasets: dict[str, str] = {}
    """The fingerprint of each, by its location."""
    usage: Spend = Spend()


class Stage(NamedTuple):
    points: Floats  # (1 + J, 3, U), as `Face.scatter` gives them
    ferns: Ferns


@dataclass(frozen=True, eq=False)
class Model:
    card: Card
    face: Face
    lenses: tuple[Lens, Lens]  # the renders', and the calibration that they were cut from
    window: Window
    stages: list[Stage]
    look: Look
    expressions: Floats  # the training set's, each as a state
    poses: Floats

    def lens_for(self, width: int, height: int, given: Lens | None = None) -> Lens:
        """A calibration at the size of some frames. One of another shape may be cut or stretched: it can't be told."""
        lenses = [given] if given else self.lenses
        for lens in lenses:
            if abs(width * lens.height / (height * lens.width) - 1) < 0.005:
                return lens.resized(width, height)
        raise Invalid(
            f"The frames are {width}×{height}, which is not the shape of the calibration's "
            f"{lenses[-1].width}×{lenses[-1].height}. Give one for these frames with --calibration"
        )


def save_model(model: Model, path: Path) -> None:
    parts: dict[str, Arrays] = {
        "face": {name: getattr(model.face, name) for name in ("vertices", "triangles", "shapes", "rest")},
        "lens": model.lenses[0].arrays(),
        "calibration": model.lenses[1].arrays(),
        "window": {"size": np.array(model.window[:2]), "K": model.window.intrinsics},
        "look": model.look._asdict(),
        "known": {"expressions": model.expressions, "poses": model.poses},
    }
    for number, stage in enumerate(model.stages):
        parts[f"stage{number}"] = {"points": stage.points, **stage.ferns._asdict()}
    arrays = {f"{part}.{name}": values for part, group in parts.items() for name, values in group.items()}
    data = encode_npz({"card": np.array(model.card.model_dump_json()), **arrays})
    FolderStore(path.absolute().parent).replace(path.name, data)


def load_model(path: Path) -> Model:
    if not path.is_file():
        raise NotFound(f"There is no tracker at {path}. `farm train tracker` makes one")
    data = path.read_bytes()
    try:
        arrays = decode_npz(data)
        card = json.loads(str(arrays["card"]))
        if card["format_version"] > FORMAT_VERSION:
            raise Invalid(f"{path} is from a later release of facefarm; upgrade to use it")
        model = _assemble(Card.model_validate(card), arrays)
        if _fits_together(model):
            return model
    except UNREADABLE:
        pass
    raise Invalid(f"{path} is damaged, or is not a tracker from `farm train tracker`")


def _assemble(card: Card, arrays: Arrays) -> Model:
    def part(name: str) -> dict[str, Any]:
        return {key.partition(".")[2]: arrays[key] for key in arrays if key.startswith(f"{name}.")}

    stages = [part(f"stage{number}") for number in range(card.recipe.stages)]
    width, height = arrays["window.size"].tolist()
    return Model(
        card,
        Face(card.shapes, **part("face")),
        (Lens.from_arrays(part("lens")), Lens.from_arrays(part("calibration"))),
        Window(width, height, arrays["window.K"]),
        [Stage(packed(stage.pop("points")), Ferns(**stage)) for stage in stages],
        Look(**part("look")),
        **part("known"),
    )


def _fits_together(model: Model) -> bool:
    """The compiled loops don't check their indices, so nothing may point outside its array."""
    recipe, face, look = model.card.recipe, model.face, model.look
    shapes, tests = len(face.names), (recipe.ferns, recipe.depth)
    sizes: list[tuple[object, object]] = [
        (face.shapes.shape, (shapes, len(face.vertices), 3)),
        (look.points.shape, (1 + shapes, 3, recipe.points)),
        (look.pairs.shape, (len(look.pattern), 2)),
        *((known.shape[1:], (shapes + POSE,)) for known in (model.expressions, model.poses)),
    ]
    for points, ferns in model.stages:
        wanted = [(*tests, 2), tests, (recipe.ferns, 2**recipe.depth, shapes + POSE), (shapes + POSE,)]
        sizes += [(points.shape, look.points.shape), ([array.shape for array in ferns], wanted)]
    pairs = np.concatenate([look.pairs, *(stage.ferns.pairs.reshape(-1, 2) for stage in model.stages)])
    return (
        all(found == expected for found, expected in sizes)
        and all(2 <= side <= LONGEST_SIDE + 1 for side in model.window[:2])
        and bool(0 <= pairs.min() <= pairs.max() < recipe.points)
    )
