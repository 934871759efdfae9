"""The model that every part of a spec extends."""

from pydantic import BaseModel, ConfigDict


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
