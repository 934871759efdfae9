"""The model that every part of a spec extends."""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field


class SpecModel(BaseModel):
    """Immutable, and strict: `"8"` or `true` for a number is a mistake worth hearing about."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        strict=True,
        allow_inf_nan=False,
        use_attribute_docstrings=True,
        validate_default=True,
    )


def omitted() -> Any:
    """The default of a field that is in no dump, and so in no fingerprint, unless it is used."""
    return Field(default=None, exclude_if=lambda value: value is None)
