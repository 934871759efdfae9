"""What the subject wears."""

from typing import Literal

from farm.spec.base import SpecModel
from farm.spec.distributions import Choice

Top = Literal[
    "none",
    "t_shirt",
    "v_neck",
    "scoop_neck",
    "henley",
    "polo",
    "shirt",
    "shirt_and_tie",
    "blazer",
    "suit",
    "hoodie",
    "turtleneck",
    "sweater",
    "sweater_and_shirt",
    "zip_jacket",
    "puffer_jacket",
    "scarf",
]
Headwear = Literal[
    "none",
    "baseball_cap",
    "beanie",
    "bucket_hat",
    "brimmed_hat",
    "beret",
    "flat_cap",
    "hard_hat",
    "cycle_helmet",
    "hijab",
    "turban",
    "bandana",
    "headphones",
]
Facewear = Literal["none", "surgical_mask", "cloth_mask", "respirator", "bandana", "eye_patch"]
Eyewear = Literal[
    "none",
    "rectangular",
    "round",
    "oval",
    "square",
    "cat_eye",
    "browline",
    "half_rim",
    "rimless",
    "aviator",
    "wraparound",
]
Lenses = Literal["clear", "dark", "mirrored"]
Colour = Literal[
    "black",
    "charcoal",
    "grey",
    "white",
    "cream",
    "beige",
    "brown",
    "navy",
    "blue",
    "light_blue",
    "teal",
    "green",
    "olive",
    "yellow",
    "orange",
    "red",
    "burgundy",
    "pink",
    "purple",
]
Pattern = Literal[
    "plain", "heather", "stripes", "pinstripes", "check", "plaid", "dots", "floral", "camouflage"
]

_USUAL_FACEWEAR: dict[Facewear, float] = {
    "none": 96,
    "surgical_mask": 1.6,
    "cloth_mask": 1.1,
    "respirator": 0.7,
    "bandana": 0.4,
    "eye_patch": 0.2,
}
_USUAL_EYEWEAR: dict[Eyewear, float] = {
    "none": 78,
    "rectangular": 4.5,
    "round": 2.5,
    "oval": 2,
    "square": 4,
    "cat_eye": 1.3,
    "browline": 1.7,
    "half_rim": 1.7,
    "rimless": 1.3,
    "aviator": 2,
    "wraparound": 1,
}


class WardrobeSpec(SpecModel):
    """A colour, a pattern or `lenses` that is left out goes with the item."""

    top: Choice[Top] | None = None
    """If left out, it goes with age and sex. With `none`, the subject is head and neck alone."""
    top_colour: Choice[Colour] | None = None
    """Of the outermost layer. Each name stands for a range of shades."""
    top_pattern: Choice[Pattern] | None = None
    headwear: Choice[Headwear] | None = None
    """If left out, 18% of subjects wear some, of a kind that goes with age and sex."""
    headwear_colour: Choice[Colour] | None = None
    headwear_pattern: Choice[Pattern] | None = None
    """Helmets and headphones are always plain."""
    facewear: Choice[Facewear] = _USUAL_FACEWEAR
    """Masks, and the eye patch."""
    facewear_colour: Choice[Colour] | None = None
    facewear_pattern: Choice[Pattern] | None = None
    eyewear: Choice[Eyewear] = _USUAL_EYEWEAR
    """The frame's shape."""
    eyewear_colour: Choice[Colour] | None = None
    """Of the frame."""
    lenses: Choice[Lenses] | None = None
    """Labels look through `clear` lenses. The others are opaque."""
