"""What the face does: its expression, its gaze and how the head is held."""

from typing import Annotated, Literal, get_args

from farm.spec.base import SpecModel
from farm.spec.distributions import Choice, Normal, Number, within

# ARKit's names. Left and right are the subject's.
Blendshape = Literal[
    "browDownLeft", "browDownRight", "browInnerUp", "browOuterUpLeft", "browOuterUpRight", "cheekPuff",
    "cheekSquintLeft", "cheekSquintRight", "eyeBlinkLeft", "eyeBlinkRight", "eyeLookDownLeft", "eyeLookDownRight",
    "eyeLookInLeft", "eyeLookInRight", "eyeLookOutLeft", "eyeLookOutRight", "eyeLookUpLeft", "eyeLookUpRight",
    "eyeSquintLeft", "eyeSquintRight", "eyeWideLeft", "eyeWideRight", "jawForward", "jawLeft", "jawOpen",
    "jawRight", "mouthClose", "mouthDimpleLeft", "mouthDimpleRight", "mouthFrownLeft", "mouthFrownRight",
    "mouthFunnel", "mouthLeft", "mouthLowerDownLeft", "mouthLowerDownRight", "mouthPressLeft", "mouthPressRight",
    "mouthPucker", "mouthRight", "mouthRollLower", "mouthRollUpper", "mouthShrugLower", "mouthShrugUpper",
    "mouthSmileLeft", "mouthSmileRight", "mouthStretchLeft", "mouthStretchRight", "mouthUpperUpLeft",
    "mouthUpperUpRight", "noseSneerLeft", "noseSneerRight", "tongueOut",
]  # fmt: skip
EXPRESSION_NAMES: tuple[Blendshape, ...] = get_args(Blendshape)

ExpressionKind = Literal[
    "none", "neutral", "smile", "grin", "laugh", "talk", "surprise", "frown", "sad", "disgust", "squint",
    "blink", "shout", "range_of_motion",
]  # fmt: skip


class ExpressionSpec(SpecModel):
    kind: Choice[ExpressionKind] = {
        "neutral": 22, "smile": 12, "grin": 24, "laugh": 10, "talk": 13, "surprise": 3, "frown": 2, "sad": 1.5,
        "disgust": 1, "squint": 2.5, "blink": 2, "shout": 2, "range_of_motion": 5,
    }  # fmt: skip
    """`grin` shows the teeth, `range_of_motion` is a frame of a sequence of extremes, and `none` is the rest face."""
    intensity: Annotated[Number, within(0, 1)] = [0.7, 1.0]
    """Scales the expression."""
    shapes: dict[Blendshape, Annotated[Number, within(0, 1)]] = {}
    """Weights of ARKit shapes, which replace what `kind` and the gaze gave. The `eyeLook` shapes turn the eyes too."""


class GazeSpec(SpecModel):
    yaw: Annotated[Number, within(-40, 40)] = Normal(mean=0, sd=11, min=-30, max=30)
    """Degrees from straight ahead of the head, towards the subject's left."""
    pitch: Annotated[Number, within(-35, 30)] = Normal(mean=-1, sd=6, min=-25, max=18)
    """Degrees up."""


class PoseSpec(SpecModel):
    """How the head is turned on the shoulders. The camera's angles decide how it is seen."""

    yaw: Annotated[Number, within(-60, 60)] = Normal(mean=0, sd=14, min=-40, max=40)
    """Degrees towards the subject's left."""
    pitch: Annotated[Number, within(-30, 30)] = Normal(mean=0, sd=7, min=-18, max=20)
    """Degrees up."""
    roll: Annotated[Number, within(-30, 30)] = Normal(mean=0, sd=6, min=-18, max=18)
    """Degrees towards the subject's left shoulder."""
