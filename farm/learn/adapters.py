"""Networks that turn predicted labels into a real dataset's way of labelling. No image reaches them."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from farm.learn.networks import UNet, resnet
from farm.learn.targets import IBUG_POINTS, PhotoClass


class PointAdapter(nn.Module):
    """A two-layer perceptron beside a linear map, from (B, N, 2) points to iBUG's 68.

    It works in the prediction's own frame, so it can't learn where the crop, which comes from the truth, was.
    """

    mean: Tensor

    def __init__(self, points: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(points, 2))
        self.linear = nn.Linear(2 * points, 2 * IBUG_POINTS)
        last = nn.Linear(256, 2 * IBUG_POINTS)
        self.perceptron = nn.Sequential(nn.Linear(2 * points, 256), nn.GELU(), nn.Dropout(0.1), last)
        for parameter in (*self.linear.parameters(), *last.parameters()):
            nn.init.zeros_(parameter)

    def forward(self, points: Tensor) -> Tensor:
        return self.moved(points, *self.describe(points))

    def describe(self, points: Tensor) -> tuple[Tensor, Tensor]:
        """The (B, 2N) shapes that the layers read, and the axes of their frames."""
        upright, axes = self.upright(points)
        return 10 * (upright - self.mean).flatten(1), axes

    def moved(self, points: Tensor, shapes: Tensor, axes: Tensor) -> Tensor:
        shift: Tensor = (self.linear(shapes) + self.perceptron(shapes)).unflatten(1, (-1, 2)) / 10
        return points[:, :IBUG_POINTS] + shift @ axes

    @torch.no_grad()
    def absorb(self, mixing: Tensor) -> None:
        """Layers that were fitted to `shapes @ mixing` now do the same with `shapes`."""
        for name in ("linear.weight", "perceptron.0.weight"):
            weight = self.get_parameter(name)
            weight.copy_(weight @ mixing.T)

    @staticmethod
    def upright(points: Tensor) -> tuple[Tensor, Tensor]:
        """The points centred, level and of unit size, and the (B, 2, 2) axes that lead back."""
        centred = points - points[:, :IBUG_POINTS].mean(1, keepdim=True)
        scale = centred[:, :IBUG_POINTS].square().sum(2).mean(1).sqrt().clamp(min=1e-3)[:, None, None]
        across = functional.normalize((points[:, 42:48] - points[:, 36:42]).mean(1))
        turn = torch.stack([across, across.flip(1) * across.new_tensor([-1, 1])], 1)
        return centred @ turn.transpose(1, 2) / scale, turn * scale


class MaskAdapter(nn.Module):
    """A UNet that corrects (B, 11, S, S) probabilities of PhotoClass. It starts as the identity."""

    def __init__(self) -> None:
        super().__init__()
        encoder = resnet("resnet18", range(3), pretrained=False, channels=len(PhotoClass))
        self.maps = UNet(encoder, len(PhotoClass))
        for parameter in self.maps.head.parameters():
            nn.init.zeros_(parameter)

    def forward(self, chances: Tensor) -> Tensor:
        change: Tensor = functional.interpolate(self.maps(chances)[0], chances.shape[2:], mode="bilinear")
        return ((chances + 1e-3).log() + change).softmax(1)
