"""The tracker's parameters. The defaults are the paper's."""

from pydantic import BaseModel, ConfigDict, Field


class Recipe(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)

    stages: int = Field(7, ge=1, le=50)
    """The paper's T."""
    ferns: int = Field(200, ge=1, le=2000)
    """F, in each stage."""
    points: int = Field(800, ge=16, le=4000)
    """U: where each stage reads the image."""
    depth: int = Field(5, ge=1, le=8)
    """D: the differences of pixels that a fern tests."""
    locality_mm: float = Field(10, gt=0, le=50)
    """How far apart the two points of a difference may be."""
    expression_starts: int = Field(20, ge=1, le=200)
    """mE: how many of the nearest expressions each image is learnt from."""
    pose_starts: int = Field(26, ge=0, le=200)
    """mT: how many offsets of its pose each image is learnt from."""
    seed: int = Field(0, ge=0)

    @property
    def starts(self) -> int:
        return self.expression_starts + self.pose_starts
