"""How a spec fixes, ranges or weighs a value."""

from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import AfterValidator, Discriminator, Field, GetCoreSchemaHandler, GetJsonSchemaHandler, Tag
from pydantic_core import CoreSchema, core_schema

from farm.spec.base import SpecModel


class Normal(SpecModel):
    """A bell curve, cut off at `min` and `max` and at the field's own limits."""

    mean: float
    sd: Annotated[float, Field(gt=0)]
    min: float | None = None
    max: float | None = None


def _form(value: object) -> str:
    return "list" if isinstance(value, list) else "table" if isinstance(value, dict | Normal) else "value"


type Number = Annotated[
    Annotated[float, Tag("value")]
    | Annotated[list[float], Field(min_length=2, max_length=2), Tag("list")]
    | Annotated[Normal, Tag("table")],
    Discriminator(_form),
]
"""A fixed value, an even spread over `[low, high]`, or a bell curve."""


@dataclass(frozen=True)
class _Limits:
    low: float
    high: float

    def check(self, number: Number) -> Number:
        if isinstance(number, Normal):
            least = self.low if number.min is None else number.min
            most = self.high if number.max is None else number.max
            number = number.model_copy(update={"min": float(least), "max": float(most)})
            values = [least, number.mean, most]
            disorder = "the mean must lie between min and max"
        else:
            values = number if isinstance(number, list) else [number]
            disorder = "a range is written [low, high]"
        if not all(self.low <= value <= self.high for value in values):
            raise ValueError(f"must be between {self.low:g} and {self.high:g}")
        if values != sorted(values):
            raise ValueError(disorder)
        return number

    def __get_pydantic_core_schema__(self, source: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        return core_schema.no_info_after_validator_function(self.check, handler(source))

    def __get_pydantic_json_schema__(
        self, schema: CoreSchema, handler: GetJsonSchemaHandler
    ) -> dict[str, Any]:
        return handler(schema) | {"x-limits": [self.low, self.high]}


def within(low: float, high: float) -> _Limits:
    """Limits a Number, as in `age: Annotated[Number, within(5, 90)]`."""
    return _Limits(low, high)


def _has_weight[T](weights: dict[T, float]) -> dict[T, float]:
    if not any(weights.values()):
        raise ValueError("at least one weight must be above 0")
    return weights


type Choice[T] = Annotated[
    Annotated[T, Tag("value")]
    | Annotated[list[T], Field(min_length=1, max_length=256), Tag("list")]
    | Annotated[dict[T, Annotated[float, Field(ge=0, le=1e9)]], AfterValidator(_has_weight), Tag("table")],
    Discriminator(_form),
]
"""One name, a list of equally likely names, or a table of names and their weights."""

Chance = Annotated[float, Field(ge=0, le=1)]
