"""Who the subject is: the shape of the head, the skin, the eyes and the make-up."""

from typing import Annotated, Literal

from farm.spec.base import SpecModel
from farm.spec.distributions import Chance, Choice, Normal, Number, within

Sex = Literal["female", "male"]
Ancestry = Literal["african", "asian", "european", "mixed"]
EyeColour = Literal["dark_brown", "brown", "amber", "hazel", "green", "grey", "blue"]
Share = Annotated[Number, within(0, 1)]


class IdentitySpec(SpecModel):
    age: Annotated[Number, within(2, 95)] = Normal(mean=29, sd=23, min=2, max=88)
    """Years."""
    sex: Choice[Sex] = ["female", "male"]
    ancestry: Choice[Ancestry] = {"african": 22, "asian": 23, "european": 30, "mixed": 25}
    """Which of the model's three groups of head shapes leads. Every head is a blend; in `mixed` none leads."""
    weight: Share = Normal(mean=0.52, sd=0.22)
    """From 0, very thin, to 1, very heavy."""
    distinctiveness: Annotated[Number, within(0, 1.5)] = 1.0
    """Scales a head's departure from the average of its age, sex, ancestry and weight."""


class SkinSpec(SpecModel):
    tone: Share | None = None
    """From 0, the lightest, to 1, the darkest. If left out, it goes with ancestry."""
    freckles: Share | None = None
    """From 0, none, to 1, dense. If left out, some light-skinned faces have them."""
    blemishes: Share = Normal(mean=0.2, sd=0.3)
    """Moles, spots and uneven colour, from 0 to 1."""
    wrinkles: Share | None = None
    """Lines at rest, from 0 to 1. If left out, they go with age."""
    expression_wrinkles: Share = [0.6, 1.0]
    """How deeply an expression creases the skin, from 0 to 1."""
    shine: Share = Normal(mean=0.45, sd=0.25)
    """From 0, dry, to 1, oily."""


class EyesSpec(SpecModel):
    colour: Choice[EyeColour] | None = None
    """If left out, it goes with ancestry."""
    pupil_diameter: Annotated[Number, within(1.5, 9)] = Normal(mean=3.8, sd=1, min=2.2, max=7)
    """Millimetres."""


class MakeupSpec(SpecModel):
    """The chance of each kind. One that is left out goes with age and sex."""

    eyeshadow: Chance | None = None
    eyeliner: Chance | None = None
    mascara: Chance | None = None
    lipstick: Chance | None = None
