"""A job: a dataset's spec, how many images of it, and how the farm should treat the work."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from farm.spec.assets import uses
from farm.spec.base import SpecModel
from farm.spec.dataset import DatasetSpec, grid_of
from farm.spec.design import MOST_DRAWN, DownsampleSpec, Limit

MAX_COUNT = 1_000_000_000
NOT_FOR_ACTORS = ("variations", "expression", "gaze", "pose", "wardrobe", "camera", "light", "occluder")
NOT_FOR_RIGS = ("identity", "skin", "eyes", "makeup", "hair", "beard", "brows", "lashes")

Device = Literal["auto", "cpu", "gpu"]
Count = Annotated[int, Field(ge=1, le=MAX_COUNT)]
Name = Annotated[str, Field(max_length=200, pattern=r"^[^\x00-\x1f\x7f]*$")]
Priority = Annotated[int, Field(ge=-100, le=100)]
WorkerCap = Annotated[int, Field(ge=1, le=100_000)]


class Budget(SpecModel):
    """Work stops at the first of these limits that it reaches."""

    cost: Limit | None = None
    """Money, in the rate card's currency."""
    kwh: Limit | None = None
    """Energy, in kilowatt-hours."""
    co2_kg: Limit | None = None
    """Emissions, in kilograms of CO2."""


class JobSpec(DatasetSpec):
    count: Count
    """How many images to render. A design needs none, and is downsampled to one that is below its size."""
    name: Name = ""
    """A label for people. It changes no file."""
    priority: Priority = 0
    """Higher goes first. Jobs of one priority share the workers evenly."""
    device: Device = "auto"
    """`cpu` or `gpu` to require that kind of worker; `auto` takes either."""
    max_workers: WorkerCap | None = None
    """The most workers that the job may hold at once."""
    budget: Budget = Budget()
    """The job pauses at its budget, and goes on when that is raised."""

    @model_validator(mode="before")
    @classmethod
    def _whole_design(cls, given: Any) -> Any:
        return {"count": MAX_COUNT} | given if isinstance(given, dict) and given.get("design") else given

    @field_validator("count")
    @classmethod
    def _within_design(cls, count: int, info: ValidationInfo) -> int:
        """MAX_COUNT stands for all of a design, until its size is known."""
        design, downsample = info.data.get("design"), info.data.get("downsample")
        if not (grid := grid_of(design, info.data.get("axes"), info.data.get("assets"))):
            return count
        if grid.size < count < MAX_COUNT:
            raise ValueError(
                f"{design} has {grid.size:,} images. Leave `count` out, or give its axes more points"
            )
        count = min(count, grid.size, (downsample and downsample.count) or count)
        if MOST_DRAWN < count < grid.size:
            raise ValueError(f"a design can be downsampled to {MOST_DRAWN:,} images at most")
        return count

    @model_validator(mode="after")
    def _nothing_is_ignored(self) -> Self:
        def assets(*kinds: str) -> list[str]:
            return [f"assets.{kind}" for kind in kinds if uses(self.assets, kind)]

        if not self.axes:
            if stray := assets("rig", "camera"):
                raise ValueError(f"`{stray[0]}` needs a `design` or a `sequence`")
            return self
        if unused := self._given(*NOT_FOR_ACTORS) + assets("top", "headwear", "facewear", "eyewear"):
            raise ValueError(
                f"`{unused[0]}` does not go with a design or a sequence, whose actor is a bare head, and whose "
                "expressions, camera and light are under `axes`"
            )
        if assets("rig") and (unused := self._given(*NOT_FOR_RIGS) + assets(*NOT_FOR_RIGS)):
            raise ValueError(f"`{unused[0]}` is for a generated actor, and `assets.rig` replaces that")
        return self

    def _given(self, *names: str) -> list[str]:
        return [name for name in names if getattr(self, name) != DatasetSpec.model_fields[name].default]

    @property
    def awaits_count(self) -> bool:
        """Whether it is a design whose count the farm is to fit to a budget."""
        return bool(self.downsample and self.downsample.has_budget)

    def dataset(self) -> DatasetSpec:
        """Just the part that decides what the files hold, which a downsampled design's count does."""
        fields = {field: getattr(self, field) for field in DatasetSpec.model_fields}
        if grid := self.grid:
            fields["downsample"] = DownsampleSpec(count=self.count) if self.count < grid.size else None
        return DatasetSpec(**fields)


class JobChanges(SpecModel):
    """What can change after submission. A field that is left out keeps its value."""

    name: Name = ""
    """The new name."""
    priority: Priority = 0
    """The new priority."""
    max_workers: WorkerCap | None = None
    """The new cap on workers; `null` lifts it."""
    budget: Budget = Budget()
    """The whole new budget; `{}` lifts it."""
