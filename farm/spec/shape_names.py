"""Tells ARKit's shapes by the names that recordings and rigs give them."""

import re

from farm.spec.expression import EXPRESSION_NAMES

SHAPES = {name.lower(): number for number, name in enumerate(EXPRESSION_NAMES)}
# Some rigs split these in two.
HALVES = {name + side: SHAPES[name] for name in ("browinnerup", "cheekpuff") for side in ("left", "right")}


def plain_name(name: str) -> str:
    """`Eye Blink_L`, `EyeBlinkL` and `eyeBlinkLeft` alike."""
    text = re.sub(r"[^a-z0-9]", "", name.lower())
    sided = text[:-1] + {"l": "left", "r": "right"}.get(text[-1:], "")
    return sided if text.endswith(("l", "r")) and (sided in SHAPES or sided in HALVES) else text


def arkit_shape(name: str) -> int | None:
    """Its place in EXPRESSION_NAMES. Maya puts a node's name and a dot before a shape's."""
    return (SHAPES | HALVES).get(plain_name(name.rpartition(".")[2]))
