"""Fits a model's label adaptation to pairs of predicted and real labels. The network is left as it is."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from farm.datasets.prefetch import Progress
from farm.errors import Invalid
from farm.learn.adapters import MaskAdapter, PointAdapter
from farm.learn.crops import cut_mask
from farm.learn.evaluation import (
    LandmarkScore,
    ParsingScore,
    PointPairs,
    crop_photos,
    labelled_classes,
    parse_photos,
    point_pairs,
    score_masks,
    score_points,
)
from farm.learn.model import Model
from farm.learn.networks import dice_loss, one_hot
from farm.learn.photos import Photo
from farm.learn.targets import LEFT_EYE_CORNER, RIGHT_EYE_CORNER, PhotoClass
from farm.learn.training import descend, half_precision, scheduled_rate

VALIDATION_EVERY = 5
POINT_STEPS, MASK_STEPS = 1500, 600
_SHAPE_SPREAD, _SHAPE_NOISE = 0.35, 0.1
_MASK_BYTES = 4 << 30


def adapt(
    model: Model, photos: Sequence[Photo], progress: Progress, steps: int | None = None
) -> LandmarkScore | ParsingScore:
    """Give the model a new adaptation. The score is of every fifth photo, by one fitted to the others."""
    if model.recipe.task == "eyes":
        raise Invalid("Label adaptation is for landmarks and for parsing, and this model is for eyes")
    if len(photos) < VALIDATION_EVERY:
        raise Invalid(f"Label adaptation takes {VALIDATION_EVERY} photos at the least, not {len(photos)}")
    if model.recipe.task == "landmarks":
        pairs = point_pairs(model, crop_photos(model.recipe, photos, progress))
        score = validate_points(model, pairs, steps or POINT_STEPS)
        model.adapter, model.card.adapted_on = fit_points(model, pairs, steps or POINT_STEPS), len(photos)
        return score
    fitted = [photo for number, photo in enumerate(photos) if number % VALIDATION_EVERY]
    # They are held in memory, so a large set is thinned evenly.
    fitted = fitted[:: 1 + len(fitted) * (len(PhotoClass) + 1) * model.recipe.size**2 // _MASK_BYTES]
    model.adapter, model.card.adapted_on = (
        _fit_masks(model, fitted, steps or MASK_STEPS, progress),
        len(fitted),
    )
    return score_masks(model, photos[::VALIDATION_EVERY], progress)


def validate_points(model: Model, pairs: PointPairs, steps: int = POINT_STEPS) -> LandmarkScore:
    """The score of every fifth pair. The model is left with an adapter fitted to the others."""
    held_out = torch.arange(len(pairs.truth)) % VALIDATION_EVERY == 0
    model.adapter = fit_points(model, pairs[~held_out], steps)
    return score_points(model, pairs[held_out])


def fit_points(model: Model, pairs: PointPairs, steps: int) -> nn.Module:
    torch.manual_seed(model.recipe.seed)
    predicted, truth = (
        torch.cat([points, model.mirror(points)]) for points in (pairs.predicted, pairs.truth)
    )
    between_eyes = torch.linalg.vector_norm(truth[:, RIGHT_EYE_CORNER] - truth[:, LEFT_EYE_CORNER], dim=1)
    adapter = PointAdapter(predicted.shape[1]).to(model.device)
    adapter.mean.copy_(adapter.upright(predicted)[0].mean(0))
    shapes, axes = adapter.describe(predicted)
    mixing = _evening_out(shapes)
    shapes = shapes @ mixing
    optimiser = torch.optim.AdamW(adapter.parameters(), weight_decay=1, fused=True)
    for step in range(steps):
        chosen = torch.randint(len(truth), (128,))
        noisy = shapes[chosen] + _SHAPE_NOISE * torch.randn_like(shapes[chosen])
        moved = adapter.moved(predicted[chosen], noisy, axes[chosen])
        distances = torch.linalg.vector_norm(moved - truth[chosen], dim=2)
        descend(optimiser, (distances / between_eyes[chosen, None]).mean(), scheduled_rate(6e-3, step, steps))
    adapter.absorb(mixing)
    return adapter.eval()


def _evening_out(shapes: Tensor) -> Tensor:
    """A matrix that partly whitens the shapes. The head's turn would otherwise drown all finer differences."""
    variances, directions = torch.linalg.eigh(shapes.T @ shapes / len(shapes))
    mixing: Tensor = directions * (variances + 0.01) ** -0.35
    return mixing * _SHAPE_SPREAD / (shapes @ mixing).std().clamp(min=0.01)


def _fit_masks(model: Model, photos: Sequence[Photo], steps: int, progress: Progress) -> nn.Module:
    chances: list[Tensor] = []
    truths: list[Tensor] = []
    for parsed in parse_photos(model, photos, progress):
        chances.append((255 * parsed.chances).round().byte().cpu())
        truths.append(torch.from_numpy(cut_mask(parsed.truth, parsed.matrix, model.recipe.size)))
    # Polygons label only some classes, so only those are judged.
    classes = [int(part) for part in labelled_classes(photos)]
    torch.manual_seed(model.recipe.seed)
    adapter = MaskAdapter().to(model.device)
    optimiser = torch.optim.AdamW(adapter.parameters(), fused=True)
    for step in range(steps):
        chosen = np.random.default_rng([model.recipe.seed, step]).integers(len(photos), size=8)
        given, masks = (torch.stack([rows[n] for n in chosen]).to(model.device) for rows in (chances, truths))
        with half_precision(model.device):
            output = adapter(given.contiguous(memory_format=torch.channels_last) / 255)
        truth, known = one_hot(masks, len(PhotoClass))
        output, truth = output[:, classes] * known, truth[:, classes]
        loss = len(classes) * functional.binary_cross_entropy(output, truth) + dice_loss(output, truth)
        descend(optimiser, loss, scheduled_rate(2e-3, step, steps))
        progress(step + 1, steps)
    return adapter.eval()
