"""The part of a spec that decides what a dataset's files hold."""

from typing import Annotated, Literal

from pydantic import Field

from farm.spec.base import SpecModel

MAX_SEED = 2**53 - 1  # JavaScript, and so many JSON readers, lose larger integers.

Quality = Literal["draft", "standard", "high"]
Label = Literal[
    "depth", "normals", "albedo", "uv", "alpha", "dense_landmarks", "mesh", "face_parts", "eye_parts"
]
Pixels = Annotated[int, Field(ge=16, le=4096)]


class DatasetSpec(SpecModel):
    seed: Annotated[int, Field(ge=0, le=MAX_SEED)] | None = None
    """Decides every face. If left out, one is drawn and recorded."""
    size: Pixels | Annotated[list[Pixels], Field(min_length=2, max_length=2)] = 512
    """The side of a square image, or `[width, height]`, in pixels."""
    quality: Quality = "standard"
    """How much light is traced. It changes no geometry and no label."""
    labels: Annotated[list[Label], Field(max_length=16)] = []
    """Labels to write besides the mask, the 70 landmarks and the JSON."""

    @property
    def width(self) -> int:
        return self.size if isinstance(self.size, int) else self.size[0]

    @property
    def height(self) -> int:
        return self.size if isinstance(self.size, int) else self.size[1]
