"""What to train, and how."""

from typing import Annotated, Any, Literal

from pydantic import Field

from farm.spec.base import SpecModel
from farm.spec.loading import validate

Task = Literal["landmarks", "parsing", "eyes"]
Preset = Literal["quick", "default", "paper"]
Points = Literal["68", "outline", "70", "dense"]
Augment = Literal["none", "appearance", "full"]


class Recipe(SpecModel):
    task: Task
    points: Points = "68"
    """Which landmarks, if the task is `landmarks`."""
    encoder: str = "resnet18.tv_in1k"
    """A ResNet, by its name in timm."""
    pretrained: bool = True
    stages: Annotated[int, Field(ge=3, le=4)] = 3
    """How many of the ResNet's four stages are kept."""
    hold_early_layers: bool = False
    """Keep the pretrained stem and first stage as they are, which makes a step cheaper."""
    size: Annotated[int, Field(ge=32, le=1024, multiple_of=32)] = 128
    """The side of the network's input, in pixels."""
    margin: Annotated[float, Field(ge=1, le=3)] = 1.25
    """The crop's side over the longer side of the face's box."""
    as_paper: bool = False
    """Direct regression and squared error for landmarks, binary cross-entropy for masks, and no mirror."""
    augment: Augment = "full"
    steps: Annotated[int, Field(ge=1, le=100_000_000)] = 12_000
    batch: Annotated[int, Field(ge=2, le=4096)] = 16
    learning_rate: Annotated[float, Field(gt=0, le=1)] = 2e-3
    seed: Annotated[int, Field(ge=0, lt=2**63)] = 0


_PAPER = {"as_paper": True, "stages": 4, "steps": 150_000, "batch": 64, "learning_rate": 1e-3}
_QUICK = {"hold_early_layers": True}
_PRESETS: dict[Task, dict[Preset, dict[str, Any]]] = {
    "landmarks": {
        "quick": _QUICK | {"steps": 3000},
        "default": {},
        "paper": _PAPER | {"encoder": "resnet34.tv_in1k", "size": 256},
    },
    "parsing": {
        "quick": _QUICK | {"steps": 1500},
        "default": {"size": 256, "margin": 1.6, "stages": 4},
        "paper": _PAPER | {"size": 512, "margin": 1.6, "batch": 16},
    },
    "eyes": {
        "quick": _QUICK | {"steps": 1000},
        "default": {"size": 192, "steps": 6000},
        "paper": _PAPER | {"size": 256},
    },
}


def recipe_for(task: Task, preset: Preset = "default", **changes: Any) -> Recipe:
    return validate(Recipe, {"task": task} | _PRESETS[task][preset] | changes)
