"""Hair on the scalp and on the face."""

from farm.spec.base import SpecModel


class HairSpec(SpecModel):
    pass


class BeardSpec(SpecModel):
    pass


class BrowsSpec(SpecModel):
    pass


class LashesSpec(SpecModel):
    pass
