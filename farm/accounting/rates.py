"""The rate card, and the model that stands in where energy cannot be measured."""

from dataclasses import dataclass
from typing import Annotated, Literal, NamedTuple

from pydantic import BaseModel, ConfigDict, Field

JOULES_PER_KWH = 3.6e6
Rate = Annotated[float, Field(ge=0)]


@dataclass(frozen=True)
class Hardware:
    """What one worker holds."""

    kind: Literal["cpu", "gpu"]
    name: str
    cores: int
    gpus: float = 0.0


class Measure(NamedTuple):
    """What a stretch of one worker's time used. Joules are None where no counter can be read."""

    wall_seconds: float
    cpu_seconds: float = 0.0
    gpu_seconds: float = 0.0
    bytes: int = 0
    cpu_joules: float | None = None
    gpu_joules: float | None = None


class Charge(NamedTuple):
    """A measure with its price. Charges add up field by field."""

    wall_seconds: float
    cpu_seconds: float
    gpu_seconds: float
    bytes: int
    measured_joules: float
    estimated_joules: float
    kwh: float
    co2_kg: float
    cost: float


class RateCard(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)

    currency: str = "USD"
    """What the prices are in."""
    cpu_core_hour: Rate = 0.04
    """The price of one core of a CPU worker for an hour."""
    gpu_hour: Rate = 1.0
    """The price of one GPU for an hour, with the cores that feed it."""
    gpu_hour_by_model: dict[str, Rate] = {}
    """Prices for particular boards, by a word of their name, as in `{"L4": 0.7, "H100": 3}`."""
    storage_gb_month: Rate = 0.023
    """The price of keeping 10^9 bytes for a month."""
    storage_months: Rate = 1.0
    """How many months of storage a file is charged when it is written."""
    pue: Annotated[float, Field(ge=1)] = 1.0
    """Power usage effectiveness: the building's energy over the computers'."""
    grid_g_per_kwh: Rate = 457.0
    """Grams of CO2 for each kWh from the grid."""
    core_watts: Rate = 7.0
    """For estimates: what a busy core draws, with its share of memory."""
    core_idle_watts: Rate = 1.5
    """For estimates: what a core draws while it is held and idle."""
    gpu_watts: Rate = 250.0
    """For estimates: what a busy GPU draws."""
    gpu_idle_watts: Rate = 40.0
    """For estimates: what a GPU draws while it is held and idle."""

    def hourly_price(self, hardware: Hardware) -> float:
        if hardware.kind == "cpu":
            return hardware.cores * self.cpu_core_hour
        # Whole words, so that `L4` is not taken for an L40S.
        words = f" {_words(hardware.name)} "
        models = [model for model in self.gpu_hour_by_model if f" {_words(model)} " in words]
        return hardware.gpus * (self.gpu_hour_by_model[max(models, key=len)] if models else self.gpu_hour)

    def charge(self, hardware: Hardware, measure: Measure) -> Charge:
        wall, cpu_seconds, gpu_seconds, size, cpu_joules, gpu_joules = measure
        estimated = 0.0
        if cpu_joules is None:
            estimated += _modelled(hardware.cores * wall, cpu_seconds, self.core_watts, self.core_idle_watts)
        if gpu_joules is None and hardware.gpus:
            estimated += _modelled(hardware.gpus * wall, gpu_seconds, self.gpu_watts, self.gpu_idle_watts)
        measured = (cpu_joules or 0.0) + (gpu_joules or 0.0)
        kwh = (measured + estimated) * self.pue / JOULES_PER_KWH
        cost = self.hourly_price(hardware) * wall / 3600
        cost += size / 1e9 * self.storage_gb_month * self.storage_months
        co2_kg = kwh * self.grid_g_per_kwh / 1000
        return Charge(wall, cpu_seconds, gpu_seconds, size, measured, estimated, kwh, co2_kg, cost)


def busy(hardware: Hardware, seconds: float) -> Measure:
    """The measure of an attempt that left no receipt: everything that the worker held, in full use."""
    return Measure(seconds, seconds * hardware.cores, seconds * hardware.gpus)


def _modelled(held_seconds: float, busy_seconds: float, watts: float, idle_watts: float) -> float:
    return busy_seconds * watts + max(held_seconds - busy_seconds, 0.0) * idle_watts


def _words(name: str) -> str:
    return name.upper().replace("-", " ")
