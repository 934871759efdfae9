"""How light scatters under the skin: by a random walk everywhere, or leanly, only where that shows.

On a broad, flat part the walk's light comes back out close by, so the skin looks diffuse and a little darker.
Lids, lips, ears, nose and fingers let it through, and keep the walk.
"""

from functools import partial
from typing import Any

from farm_workers.blender.nodes import add_node, operate

FOLDING_ATTRIBUTE, FOLDING_REACH = "folding", 0.007
FREE_PATHS = (0.0019, 0.0008, 0.0005)  # metres, for red, green and blue
# One walk serves all three colours, so the more their paths differ, the blotchier a few samples leave the skin.
CLOSE_FREE_PATHS = (0.0014, 0.0009, 0.0008)
# The walk gives back c - loss * c * (1 - c) of a colour c. Fitted to a ball of 7 cm radius in uniform light.
LOSS_HEAD_ON = (0.17, 0.225, 0.23)
LOSS_SLOPE = -0.37  # by 1 - the cosine of the angle of view


def skin_inputs(tree: Any, colour: Any, *, lean: bool) -> dict[str | int, Any]:
    """For a Principled shader. Lean skin reads the mesh's folding from FOLDING_ATTRIBUTE."""
    if not lean:
        return {"Subsurface Weight": 1.0, "Subsurface Radius": FREE_PATHS, "Subsurface Scale": 1.0}
    vector = partial(operate, tree, "VectorMath")
    folds = add_node(tree, "Attribute", attribute_name=FOLDING_ATTRIBUTE).outputs["Factor"]

    def beyond(start: float, end: float) -> Any:
        return add_node(tree, "MapRange", {"Value": folds, "From Min": start, "From Max": end}).outputs[0]

    walks, glows = beyond(0.04, 0.15), beyond(0.3, 0.55)
    slant = add_node(tree, "LayerWeight").outputs["Facing"]
    loss = vector("MULTIPLY_ADD", slant, (LOSS_SLOPE,) * 3, LOSS_HEAD_ON)
    loss = vector("MULTIPLY", loss, vector("SUBTRACT", (1, 1, 1), walks))
    darkening = vector("SUBTRACT", vector("MULTIPLY", colour, colour), colour)
    widening = vector("SUBTRACT", FREE_PATHS, CLOSE_FREE_PATHS)
    return {
        "Base Color": vector("MULTIPLY_ADD", darkening, loss, colour),
        "Subsurface Weight": walks,
        "Subsurface Radius": vector("MULTIPLY_ADD", widening, glows, CLOSE_FREE_PATHS),
        "Subsurface Scale": 1.0,
    }
