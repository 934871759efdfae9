"""A trained network with its label adaptation, kept as one safetensors file."""

import json
import logging
import warnings
from pathlib import Path
from typing import Any, Literal

import numpy as np
import safetensors.torch
import torch
from pydantic import BaseModel, ConfigDict
from torch import Tensor, nn

from farm.errors import Invalid, NotFound, Unavailable
from farm.geometry.arrays import Floats
from farm.learn.adapters import MaskAdapter, PointAdapter
from farm.learn.networks import build_network
from farm.learn.recipes import Recipe
from farm.learn.targets import PhotoClass, photo_classes, twins_of
from farm.store import FolderStore
from farm.views import Spend

MODEL_FILE = "model.safetensors"
FORMAT_VERSION = 1
_CARD_KEY = "facefarm"

Device = Literal["auto", "cpu", "gpu"]


class Source(BaseModel):
    location: str
    fingerprint: str
    samples: int
    usage: dict[str, Any]


class Card(BaseModel):
    """What a model is, and what it took."""

    model_config = ConfigDict(extra="allow")

    format_version: int = FORMAT_VERSION
    recipe: Recipe
    twins: list[int]
    """For each output, the one that it becomes in a mirror."""
    sources: list[Source] = []
    images: int = 0
    usage: Spend = Spend()
    held_out: dict[str, float] = {}
    adapted_on: int = 0
    """How many real labels the adaptation was fitted to; 0 if there is none."""


class Model(nn.Module):
    """Crops in; points in the crop's pixels, or probabilities of classes, out."""

    def __init__(self, card: Card, *, pretrained: bool = False) -> None:
        super().__init__()
        self.card, self.recipe = card, card.recipe
        self.network = build_network(card.recipe, len(card.twins), pretrained=pretrained)
        self.adapter = self.new_adapter() if card.adapted_on else None

    @classmethod
    def untrained(cls, recipe: Recipe) -> "Model":
        torch.manual_seed(recipe.seed)
        return cls(Card(recipe=recipe, twins=twins_of(recipe).tolist()), pretrained=recipe.pretrained)

    def new_adapter(self) -> nn.Module:
        return PointAdapter(len(self.card.twins)) if self.recipe.task == "landmarks" else MaskAdapter()

    def forward(self, images: Tensor) -> Tensor:
        labels = self.unadapted(images)
        return labels if self.adapter is None else self.adapter(self.for_photos(labels))

    def unadapted(self, images: Tensor) -> Tensor:
        """The mean of what the network makes of the crop and of its mirror image."""
        labels = self._labels(images)
        if (
            self.recipe.as_paper or self.recipe.augment != "full"
        ):  # Only `full` has learnt from mirror images.
            return labels
        return (labels + self.mirror(self._labels(images.flip(3)))) / 2

    def mirror(self, labels: Tensor) -> Tensor:
        labels = labels[:, self.card.twins[: labels.shape[1]]]
        if self.recipe.task != "landmarks":
            return labels.flip(3)
        return torch.stack([self.recipe.size - 1 - labels[..., 0], labels[..., 1]], 2)

    def for_photos(self, labels: Tensor) -> Tensor:
        """Unadapted labels as real datasets have them: face classes are merged into PhotoClass."""
        if self.recipe.task != "parsing":
            return labels
        merge = labels.new_tensor(np.eye(len(PhotoClass))[photo_classes()])
        return torch.einsum("bchw,cd->bdhw", labels, merge)

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def _labels(self, images: Tensor) -> Tensor:
        output: Tensor = self.network(images)
        return output if self.recipe.task == "landmarks" else output.softmax(1)


def as_array(tensor: Tensor) -> Floats:
    return np.ascontiguousarray(tensor.cpu().numpy())


def choose_device(wanted: Device) -> torch.device:
    if wanted == "gpu" and not torch.cuda.is_available():
        raise Unavailable("A GPU was asked for, but PyTorch finds none; check `nvidia-smi`")
    return torch.device("cuda" if wanted != "cpu" and torch.cuda.is_available() else "cpu")


def model_file(path: Path) -> Path:
    return path / MODEL_FILE if path.is_dir() else path


def write_whole(path: Path, data: bytes) -> None:
    """The file is either as it was or complete, whenever the program is stopped."""
    FolderStore(path.absolute().parent).replace(path.name, data)


def save_model(model: Model, path: Path) -> None:
    tensors = {name: value.cpu().contiguous() for name, value in model.state_dict().items()}
    write_whole(model_file(path), safetensors.torch.save(tensors, {_CARD_KEY: model.card.model_dump_json()}))


def load_model(path: Path, device: Device = "cpu") -> Model:
    """From the file, or from the folder that holds it."""
    file = model_file(path)
    if not file.is_file():
        raise NotFound(f"There is no model at {file}. `farm train` makes one")
    try:
        with safetensors.safe_open(file, "pt") as stored:
            card = json.loads((stored.metadata() or {})[_CARD_KEY])
        if card["format_version"] > FORMAT_VERSION:
            raise Invalid(f"{file} is from a later release of facefarm; upgrade to use it")
        model = Model(Card.model_validate(card))
        model.load_state_dict(safetensors.torch.load_file(file))
    except (safetensors.SafetensorError, KeyError, ValueError, RuntimeError):
        raise Invalid(f"{file} is damaged, or is not a model from `farm train`") from None
    return model.to(choose_device(device)).to(memory_format=torch.channels_last).eval()


def export_onnx(model: Model, path: Path) -> None:
    """One file, adaptation included, for any batch size."""
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    size, name = model.recipe.size, "points" if model.recipe.task == "landmarks" else "probabilities"
    with warnings.catch_warnings(action="ignore", category=FutureWarning):  # PyTorch's own, about itself
        program = torch.onnx.export(
            model.cpu().eval(),
            (torch.zeros(2, 3, size, size),),
            input_names=["images"],
            output_names=[name],
            dynamic_shapes=({0: "batch"},),
            verbose=False,
        )
    assert program is not None
    program.model.metadata_props[_CARD_KEY] = model.card.model_dump_json()
    write_whole(path, program.model_proto.SerializeToString())
