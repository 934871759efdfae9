"""What the subject wears."""

from farm.spec.base import SpecModel


class WardrobeSpec(SpecModel):
    pass
