"""Scores a model on labelled photographs. Each crop comes from the box of the true labels."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import batched
from typing import NamedTuple

import numpy as np
import torch
from PIL import Image
from pydantic import BaseModel
from torch import Tensor

from farm.datasets.prefetch import Progress, map_ahead
from farm.datasets.preview import Tile, contact_sheet
from farm.errors import Invalid
from farm.geometry.arrays import Bytes, Floats
from farm.learn import metrics
from farm.learn.crops import crop_around, cut_image, move_points, paste_classes
from farm.learn.model import Model, as_array
from farm.learn.networks import as_input
from farm.learn.photos import POLYGONS, Photo, read_image, read_pts
from farm.learn.recipes import Recipe, Task
from farm.learn.targets import IBUG_POINTS, PhotoClass

_WORST_CASES, _TILE = 18, 224
_BATCH = 8


class LandmarkScore(BaseModel):
    photos: int
    nme: float
    failure_rate: float
    nme_by_region: dict[str, float]
    adapted: bool
    nme_before_adaptation: float


class ParsingScore(BaseModel):
    photos: int
    proxy: bool
    """Whether the truth is polygons drawn from landmarks, and not masks."""
    f1: dict[str, float | None]
    mean_f1: float
    merged_f1: dict[str, float | None]
    overall: float | None
    """Helen's score, over the merged brows, eyes, nose and mouth. The proxy has none."""
    adapted: bool


class Parsed(NamedTuple):
    chances: Tensor  # (11, S, S), before adaptation
    truth: Bytes  # at the photo's own size
    matrix: Floats


@dataclass(frozen=True)
class PointPairs:
    """(B, N, 2) predictions before adaptation, and (B, 68, 2) truth, each in its crop's pixels."""

    predicted: Tensor
    truth: Tensor

    def __getitem__(self, chosen: Tensor | slice) -> "PointPairs":
        return PointPairs(self.predicted[chosen], self.truth[chosen])


def require_task(model: Model, task: Task) -> None:
    if model.recipe.task != task:
        raise Invalid(f"This model was trained for {model.recipe.task}, not for {task}")


@torch.no_grad()
def look_at(model: Model, *crops: Bytes) -> Tensor:
    """The crops' labels before adaptation."""
    images = torch.stack([as_input(crop) for crop in crops])
    return model.unadapted(images.to(model.device, memory_format=torch.channels_last))


def crop_photos(
    recipe: Recipe, photos: Sequence[Photo], progress: Progress
) -> Iterator[tuple[Bytes, Floats]]:
    """Each face's crop, and its true points there."""

    def cut(photo: Photo) -> tuple[Bytes, Floats]:
        truth = read_pts(photo.label)
        matrix = crop_around(truth, recipe.size, recipe.margin)
        return cut_image(read_image(photo.image), matrix, recipe.size), move_points(truth, matrix)

    for done, crop in enumerate(map_ahead(cut, photos, torch.get_num_threads()), 1):
        yield crop
        progress(done, len(photos))


def point_pairs(model: Model, crops: Iterable[tuple[Bytes, Floats]]) -> PointPairs:
    require_task(model, "landmarks")
    predicted: list[Tensor] = []
    truths: list[Floats] = []
    for batch in batched(crops, _BATCH, strict=False):
        predicted.append(look_at(model, *(crop for crop, _ in batch)))
        truths.extend(truth for _, truth in batch)
    return PointPairs(torch.cat(predicted), predicted[0].new_tensor(np.array(truths)))


@torch.no_grad()
def adapted(model: Model, labels: Tensor) -> Tensor:
    return labels if model.adapter is None else model.adapter(labels)


def score_points(model: Model, pairs: PointPairs) -> LandmarkScore:
    truth = as_array(pairs.truth)
    errors = metrics.point_errors(as_array(adapted(model, pairs.predicted)), truth)
    return LandmarkScore(
        photos=len(truth),
        nme=float(errors.mean()),
        failure_rate=metrics.failure_rate(errors),
        nme_by_region={name: float(errors[:, part].mean()) for name, part in metrics.REGIONS.items()},
        adapted=model.adapter is not None,
        nme_before_adaptation=float(metrics.point_errors(as_array(pairs.predicted), truth).mean()),
    )


def worst_cases(model: Model, photos: Sequence[Photo], pairs: PointPairs) -> Image.Image:
    """The faces with the largest errors: each with the prediction, then with the truth."""
    predicted = as_array(adapted(model, pairs.predicted))[:, :IBUG_POINTS]
    errors = metrics.point_errors(predicted, as_array(pairs.truth)).mean(axis=1)
    recipe, tiles = model.recipe, []
    for number in np.argsort(-errors)[:_WORST_CASES]:
        photo = photos[number]
        truth = read_pts(photo.label)
        matrix = crop_around(truth, _TILE, recipe.margin)
        crop = cut_image(read_image(photo.image), matrix, _TILE)
        points = (predicted[number] + 0.5) * _TILE / recipe.size - 0.5
        tiles.append(Tile(crop, landmarks=points, caption=f"NME {errors[number]:.1f}"))
        tiles.append(Tile(crop, landmarks=move_points(truth, matrix), caption=f"truth: {photo.image.name}"))
    return contact_sheet(tiles, columns=6, tile=_TILE, overlay="over")


def parse_photos(model: Model, photos: Sequence[Photo], progress: Progress) -> Iterator[Parsed]:
    require_task(model, "parsing")
    recipe = model.recipe

    def cut(photo: Photo) -> tuple[Bytes, Bytes, Floats]:
        image = read_image(photo.image)
        truth, face = photo.mask_and_face(image.shape)
        matrix = crop_around(face, recipe.size, recipe.margin)
        return cut_image(image, matrix, recipe.size), truth, matrix

    for done, (crop, truth, matrix) in enumerate(map_ahead(cut, photos, torch.get_num_threads()), 1):
        yield Parsed(model.for_photos(look_at(model, crop))[0], truth, matrix)
        progress(done, len(photos))


def labelled_classes(photos: Sequence[Photo]) -> list[PhotoClass]:
    return sorted(POLYGONS) if photos[0].layout == "pts" else list(PhotoClass)[1:]


def score_masks(model: Model, photos: Sequence[Photo], progress: Progress) -> ParsingScore:
    """Pixels are counted over all photos together, each at its own size."""
    counts = np.zeros((len(PhotoClass), len(PhotoClass)), np.int64)
    for chances, truth, matrix in parse_photos(model, photos, progress):
        mask = paste_classes(as_array(adapted(model, chances[None])[0]), matrix, truth.shape)
        counts += metrics.confusion(mask, truth, len(PhotoClass))
    classes, proxy = labelled_classes(photos), photos[0].layout == "pts"
    return ParsingScore(
        photos=len(photos),
        proxy=proxy,
        f1={part.name.lower(): metrics.f1(counts, [part]) for part in classes},
        mean_f1=metrics.mean_f1(counts, classes),
        merged_f1={
            name: metrics.f1(counts, ids) for name, ids in metrics.MERGED.items() if ids[0] in classes
        },
        overall=None if proxy else metrics.f1(counts, *metrics.MERGED.values()),
        adapted=model.adapter is not None,
    )
