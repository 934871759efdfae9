"""A job: a dataset's spec, how many images of it, and how the farm should treat the work."""

from typing import Annotated, Literal

from pydantic import Field

from farm.spec.base import SpecModel
from farm.spec.dataset import DatasetSpec

MAX_COUNT = 1_000_000_000

Device = Literal["auto", "cpu", "gpu"]
Count = Annotated[int, Field(ge=1, le=MAX_COUNT)]
Name = Annotated[str, Field(max_length=200, pattern=r"^[^\x00-\x1f\x7f]*$")]
Priority = Annotated[int, Field(ge=-100, le=100)]
WorkerCap = Annotated[int, Field(ge=1, le=100_000)]
Limit = Annotated[float, Field(gt=0, le=1e12)]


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
    """How many images to render."""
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

    def dataset(self) -> DatasetSpec:
        """Just the part that decides what the files hold."""
        return DatasetSpec(**{field: getattr(self, field) for field in DatasetSpec.model_fields})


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
