"""The networks and their losses. Images are (B, 3, S, S) RGB from 0 to 1, and points are in their pixels."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import timm
import torch
from timm.data.constants import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD
from torch import Tensor, nn
from torch.nn import functional

from farm.errors import Invalid, Unavailable
from farm.geometry.arrays import Bytes
from farm.learn.recipes import Recipe
from farm.learn.targets import IGNORE

_DECODER_WIDTHS = (32, 64, 96, 128, 256)  # at strides 2, 4, 8, 16 and 32


def as_input(image: Bytes) -> Tensor:
    return torch.from_numpy(image).permute(2, 0, 1).contiguous() / 255


def resnet(name: str, stages: Sequence[int], *, pretrained: bool, channels: int = 3) -> Any:
    """Gives the features of these stages. Stage 0 is the stem, and each halves the resolution."""
    if name.partition(".")[0] not in timm.list_models(module="resnet"):
        raise Invalid(f"{name!r} is not one of timm's ResNets, such as resnet18.tv_in1k or resnet50.a1_in1k")
    try:
        return timm.create_model(name, pretrained, features_only=True, out_indices=stages, in_chans=channels)
    except RuntimeError as error:
        raise Invalid(f"{name}: {error}") from None
    except OSError as error:
        raise Unavailable(
            f"The ImageNet weights of {name} could not be fetched; --no-pretrained does without them. {error}"
        ) from None


def _convolution(inputs: int, outputs: int, kernel: int) -> nn.Module:
    layer = nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2, bias=False)
    return nn.Sequential(layer, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


def _enlarge(features: Tensor, size: Sequence[int]) -> Tensor:
    enlarged: Tensor = functional.interpolate(features, tuple(size), mode="bilinear")
    return enlarged


class UNet(nn.Module):
    """Maps at the resolution of the encoder's first features. Skip connections are added, to stay light."""

    def __init__(self, encoder: Any, outputs: int) -> None:
        super().__init__()
        self.encoder = encoder
        widths = [_DECODER_WIDTHS[stage] for stage in encoder.feature_info.out_indices]
        skipped = zip(encoder.feature_info.channels(), widths, strict=True)
        self.skips = nn.ModuleList(_convolution(channels, width, 1) for channels, width in skipped)
        self.ups = nn.ModuleList(nn.Conv2d(b, a, 1) for a, b in pairwise(widths))
        self.mixes = nn.ModuleList(_convolution(width, width, 3) for width in widths[:-1])
        self.head = nn.Conv2d(widths[0], outputs, 1)

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """The maps, and the encoder's deepest features."""
        skips = [skip(features) for skip, features in zip(self.skips, self.encoder(images), strict=True)]
        maps = skips[-1]
        for level in reversed(range(len(self.mixes))):
            finer = functional.interpolate(self.ups[level](maps), scale_factor=2)
            maps = self.mixes[level](skips[level] + finer)
        return self.head(maps).float(), skips[-1]


class Network(nn.Module):
    def loss(self, images: Tensor, targets: Tensor) -> Tensor:
        raise NotImplementedError

    @staticmethod
    def normalised(images: Tensor) -> Tensor:
        mean, deviation = (
            images.new_tensor(values)[:, None, None]
            for values in (IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD)
        )
        return (images - mean) / deviation


class DirectPoints(Network):
    """The paper's: coordinates straight from a ResNet's pooled features."""

    def __init__(self, recipe: Recipe, count: int, pretrained: bool) -> None:
        super().__init__()
        self.encoder = resnet(recipe.encoder, [recipe.stages], pretrained=pretrained)
        self.head = nn.Linear(self.encoder.feature_info.channels()[0], 2 * count)
        self._size = recipe.size

    def forward(self, images: Tensor) -> Tensor:
        pooled = self.encoder(self.normalised(images))[0].float().mean((2, 3))
        with torch.autocast(images.device.type, enabled=False):  # 16 bits would round to half a pixel
            points: Tensor = self.head(pooled).unflatten(1, (-1, 2))
        return (points + 1) * self._size / 2 - 0.5

    def loss(self, images: Tensor, targets: Tensor) -> Tensor:
        return functional.mse_loss(self(images) / self._size, targets / self._size)


class HeatmapPoints(Network):
    """Each point is the centre of mass of a heatmap, plus a shift that lets it leave the crop."""

    STRIDE = 4
    SHARPNESS = 3  # A narrow peak takes large logits, which Adam would be slow to reach.

    def __init__(self, recipe: Recipe, count: int, pretrained: bool) -> None:
        super().__init__()
        self.maps = UNet(resnet(recipe.encoder, range(1, recipe.stages + 1), pretrained=pretrained), count)
        self.shift = nn.Linear(_DECODER_WIDTHS[recipe.stages], 2 * count)
        nn.init.zeros_(self.shift.weight)
        self._size = recipe.size

    def forward(self, images: Tensor) -> Tensor:
        return self._locate(images)[0]

    def loss(self, images: Tensor, targets: Tensor) -> Tensor:
        points, log_heat = self._locate(images)
        distance: Tensor = torch.linalg.vector_norm(points - targets, dim=-1).mean() * 32 / self._size
        # Distance alone says little about a heatmap, so each is also drawn towards a bell on its point.
        offsets = (targets[..., None] - self._cells(images)) / (0.8 * self.STRIDE)
        across, down = (-0.5 * offsets**2).softmax(-1).unbind(2)
        entropy: Tensor = -((log_heat * across[:, :, None]).sum(3) * down).sum(2).mean()
        return distance + 0.3 * entropy

    def _cells(self, like: Tensor) -> Tensor:
        return torch.arange(0, self._size, self.STRIDE, device=like.device) + (self.STRIDE - 1) / 2

    def _locate(self, images: Tensor) -> tuple[Tensor, Tensor]:
        maps, deepest = self.maps(self.normalised(images))
        log_heat = (self.SHARPNESS * maps).contiguous().flatten(2).log_softmax(-1).view(maps.shape)
        heat = log_heat.exp()
        centres = (torch.stack([heat.sum(2), heat.sum(3)], 2) * self._cells(images)).sum(-1)
        return centres + self.shift(deepest.mean((2, 3))).float().unflatten(1, (-1, 2)), log_heat


class Masks(Network):
    """(B, C, S, S) logits."""

    def __init__(self, recipe: Recipe, count: int, pretrained: bool) -> None:
        super().__init__()
        self.maps = UNet(resnet(recipe.encoder, range(recipe.stages + 1), pretrained=pretrained), count)
        self._as_paper = recipe.as_paper

    def forward(self, images: Tensor) -> Tensor:
        return _enlarge(self.maps(self.normalised(images))[0].contiguous(), images.shape[2:])

    def loss(self, images: Tensor, targets: Tensor) -> Tensor:
        logits = self(images)
        truth, known = one_hot(targets, logits.shape[1])
        if self._as_paper:
            return functional.binary_cross_entropy_with_logits(logits, truth, known)
        log_chances = logits.log_softmax(1)
        entropy: Tensor = -(log_chances * truth).sum() / known.sum().clamp(min=1)
        return entropy + dice_loss(log_chances.exp() * known, truth)


def one_hot(masks: Tensor, classes: int) -> tuple[Tensor, Tensor]:
    """(B, C, S, S) truth, and (B, 1, S, S) that is 0 on the pixels to ignore."""
    ids = torch.arange(classes, device=masks.device)[:, None, None]
    return (masks[:, None] == ids).float(), (masks[:, None] != IGNORE).float()


def dice_loss(chances: Tensor, truth: Tensor) -> Tensor:
    """One less a smooth F1, in which an eye weighs as much as the background."""
    shared, total = (chances * truth).sum((0, 2, 3)), (chances + truth).sum((0, 2, 3))
    return 1 - ((2 * shared + 1) / (total + 1)).mean()


def build_network(recipe: Recipe, outputs: int, *, pretrained: bool) -> Network:
    if recipe.task != "landmarks":
        return Masks(recipe, outputs, pretrained)
    return (DirectPoints if recipe.as_paper else HeatmapPoints)(recipe, outputs, pretrained)
