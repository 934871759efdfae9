"""Hair on the scalp and on the face."""

from typing import Annotated, Literal

from pydantic import Field

from farm.spec.base import SpecModel, omitted
from farm.spec.distributions import Chance, Choice
from farm.spec.person import Share

HairStyle = Literal[
    "none", "bald", "receding", "buzz", "cropped", "fade", "spiky", "parted", "quiff", "slicked", "mop",
    "shag", "pixie", "bob", "fringed", "layered", "long", "wavy", "curly", "short_curls", "coily", "afro",
    "braids", "cornrows", "locs", "ponytail", "pigtails", "plait", "bun",
]  # fmt: skip
BeardStyle = Literal[
    "none", "shaved", "stubble", "short", "full", "long", "goatee", "circle", "moustache", "horseshoe",
    "chinstrap", "mutton_chops", "soul_patch",
]  # fmt: skip
Dye = Literal["none", "black", "brown", "auburn", "burgundy", "red", "pink", "purple", "blue", "green"]
Bleach = Literal["none", "full", "highlights", "ombre"]


class HairSpec(SpecModel):
    """Melanin, redness and grey hold for beard and brows too. Dye and bleach are for the scalp alone."""

    style: Choice[HairStyle] | None = None
    """`none` is a bare scalp, and `bald` keeps the sides. If left out, it goes with age, sex and ancestry."""
    melanin: Share | None = None
    """From 0, the palest blond, to 1, black. If left out, it goes with ancestry and skin tone."""
    redness: Share | None = None
    """From 0, ash, to 1, ginger. If left out, a few light-skinned people have red hair."""
    grey: Share | None = None
    """The share of hairs that are white. If left out, it goes with age."""
    dye: Choice[Dye] | None = None
    """If left out, it goes with age and sex, unless another colour is asked for."""
    bleach: Choice[Bleach] | None = None
    """If left out, it goes with age and sex, unless another colour is asked for."""
    strands: Annotated[int, Field(ge=1000, le=100_000)] | None = omitted()
    """How many hairs stand for a built-in style. If left out, it goes with the size. More are finer, and slower."""


class BeardSpec(SpecModel):
    style: Choice[BeardStyle] | None = None
    """`shaved` leaves a shadow, and `none` nothing. If left out, it goes with age, sex and ancestry."""


class BrowsSpec(SpecModel):
    chance: Chance = 1.0
    """The chance of having brows; 0 switches them off."""
    fullness: Share | None = None
    """From 0, a plucked line, to 1, bushy. If left out, it goes with age and sex."""


class LashesSpec(SpecModel):
    chance: Chance = 1.0
    """The chance of having lashes; 0 switches them off."""
    length: Share | None = None
    """From 0, upper lashes of 5 mm, to 1, of 11 mm. If left out, it goes with sex."""
