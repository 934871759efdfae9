"""Turns datasets of renders into crops and targets."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import torch
from torch import Tensor

from farm.datasets.reader import Dataset
from farm.errors import Invalid
from farm.learn.augment import Bend, random_look, random_warp
from farm.learn.crops import crop_around, cut_image, cut_mask, move_points, whole_crop
from farm.learn.networks import as_input
from farm.learn.outline import with_jaw_on_outline
from farm.learn.recipes import Recipe
from farm.learn.targets import IBUG_POINTS, label_kind, mirrored_points, twins_of

_CACHE_BYTES = 2 << 30
_HELD_OUT_SHARE, _MOST_HELD_OUT = 0.02, 200

type Example = tuple[Tensor, Tensor]  # (3, S, S), and (N, 2) pixels or (S, S) class ids


class Renders:
    """The samples of some datasets, end to end. The first few are held out to draw the curves."""

    def __init__(self, locations: Sequence[str], recipe: Recipe, limit: int | None = None) -> None:
        self._recipe, self._kind, self._twins = recipe, label_kind(recipe), twins_of(recipe)
        self.datasets = [Dataset(place, {"image", "landmarks", self._kind}) for place in locations]
        self._starts = np.cumsum([0, *map(len, self.datasets)])
        self.count = int(min(self._starts[-1], limit or self._starts[-1]))
        # Whole subjects, so that no person is on both sides.
        views = self.datasets[0].manifest.spec.get("variations", {}).get("count", 1)
        wanted = min(_HELD_OUT_SHARE * self.count, _MOST_HELD_OUT)
        self.held_out = int(np.ceil(wanted / views) * views)
        if self.count <= self.held_out:
            raise Invalid(f"Training takes images of two people at the least, and {self.count} are too few")
        pixels = max(dataset.manifest.width * dataset.manifest.height for dataset in self.datasets)
        self._read = lru_cache(_CACHE_BYTES // (4 * pixels))(self._read_from_store)
        self._order = lru_cache(2)(self._shuffled)

    def training_batch(self, step: int) -> Example:
        """A pure function of the step, so a resumed run sees what an unbroken one would."""
        examples = []
        for number in range(step * self._recipe.batch, (step + 1) * self._recipe.batch):
            epoch, place = divmod(number, self.count - self.held_out)
            rng = np.random.default_rng([self._recipe.seed, epoch, place, 1])
            examples.append(self.example(self._order(epoch)[place], rng))
        return _stack(examples)

    def held_out_batches(self) -> list[Example]:
        examples = [self.example(position) for position in range(min(self.held_out, _MOST_HELD_OUT))]
        batch = self._recipe.batch
        return [_stack(examples[start : start + batch]) for start in range(0, len(examples), batch)]

    def example(self, position: int, rng: np.random.Generator | None = None) -> Example:
        """Augmented if there is an `rng`."""
        recipe, sample = self._recipe, self._read(position)
        if recipe.task == "eyes":
            matrix = whole_crop(sample["image"], recipe.size)
        else:
            matrix = crop_around(sample["landmarks"][:IBUG_POINTS], recipe.size, recipe.margin)
        mirrored, bend = False, None
        if rng and recipe.augment == "full":
            warp, mirrored = random_warp(rng, recipe.size)
            matrix, bend = warp @ matrix, None if recipe.as_paper else Bend(rng, recipe.size)
        crop = cut_image(sample["image"], matrix, recipe.size)
        image = as_input(bend.image(crop) if bend else crop)
        if rng and recipe.augment != "none":
            image = random_look(rng, image)
        order = self._twins if mirrored else np.arange(len(self._twins))
        if recipe.task == "landmarks":
            points = move_points(sample[self._kind][order, :2], matrix)
            return image, torch.from_numpy(bend.points(points) if bend else points).float()
        mask = cut_mask(sample[self._kind], matrix, recipe.size)
        classes = np.concatenate([order, np.arange(len(order), 256)])
        return image, torch.from_numpy(classes[bend.mask(mask) if bend else mask])

    def _shuffled(self, epoch: int) -> list[int]:
        rng = np.random.default_rng([self._recipe.seed, epoch])
        return list(rng.permutation(range(self.held_out, self.count)))

    def _read_from_store(self, position: int) -> dict[str, Any]:
        number = int(np.searchsorted(self._starts, position, "right")) - 1
        sample = self.datasets[number][position - self._starts[number]]
        if self._kind != "dense_landmarks":
            return sample
        if len(sample[self._kind]) != len(mirrored_points()):
            raise Invalid(
                f"--points {self._recipe.points} takes the generator's {len(mirrored_points())} dense landmarks, "
                f"and {self.datasets[number].store.url} has {len(sample[self._kind])}. Use --points 68 or 70"
            )
        if self._recipe.points == "outline":
            sample["landmarks"] = sample[self._kind] = with_jaw_on_outline(sample[self._kind][:, :2])
        return sample


def _stack(examples: Sequence[Example]) -> Example:
    images, targets = zip(*examples, strict=True)
    return torch.stack(images), torch.stack(targets)
