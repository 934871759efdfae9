"""A library of expressions as people show them in photographs, and the gaze that is layered on top."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np

from farm.faces.streams import Stream
from farm.geometry.arrays import Floats
from farm.spec.expression import EXPRESSION_NAMES, ExpressionKind, ExpressionSpec, GazeSpec

# A shape's range of weights. A name without Left or Right stands for both.
type Recipe = Mapping[str, tuple[float, float]]

RESTLESS: Recipe = {
    "browInnerUp": (-0.2, 0.2), "browOuterUp": (-0.2, 0.2), "browDown": (-0.3, 0.15), "eyeSquint": (-0.1, 0.25),
    "eyeWide": (-0.2, 0.3), "eyeBlink": (-0.2, 0.12), "mouthSmile": (-0.05, 0.14), "mouthPress": (-0.3, 0.15),
    "jawOpen": (-0.08, 0.04),
}  # fmt: skip
VISEMES: list[Recipe] = [
    {"jawOpen": (0.2, 0.45), "mouthLowerDown": (0.1, 0.4), "mouthUpperUp": (0.05, 0.3)},
    {"jawOpen": (0.08, 0.2), "mouthStretch": (0.1, 0.35), "mouthSmile": (0.1, 0.35), "mouthLowerDown": (0.2, 0.5),
     "mouthUpperUp": (0.1, 0.35)},
    {"jawOpen": (0.15, 0.35), "mouthFunnel": (0.25, 0.55), "mouthPucker": (0.1, 0.35)},
    {"jawOpen": (0.05, 0.14), "mouthPucker": (0.4, 0.8), "mouthFunnel": (0.1, 0.35)},
    {"jawOpen": (0.05, 0.1), "mouthRollLower": (0.3, 0.6), "mouthUpperUp": (0.15, 0.35)},
    {"mouthPress": (0.3, 0.6), "mouthRollLower": (0.1, 0.4), "mouthRollUpper": (0.1, 0.4)},
    {"jawOpen": (0.03, 0.12), "mouthFunnel": (0.1, 0.35), "mouthUpperUp": (0.15, 0.35), "mouthLowerDown": (0.2, 0.45)},
    {"jawOpen": (0.08, 0.2), "mouthLowerDown": (0.1, 0.3), "mouthUpperUp": (0.1, 0.25), "browInnerUp": (0, 0.5)},
]  # fmt: skip
LIBRARY: dict[ExpressionKind, list[Recipe]] = {
    "neutral": [{}, {}, {"jawOpen": (0.03, 0.09), "mouthUpperUp": (0, 0.12), "mouthLowerDown": (0, 0.15)}],
    "smile": [{"mouthSmile": (0.35, 0.8), "cheekSquint": (0.1, 0.5), "eyeSquint": (0.1, 0.5), "mouthDimple": (0, 0.3),
               "eyeBlink": (-0.2, 0.25)}],
    "grin": [{"mouthSmile": (0.7, 1.2), "mouthUpperUp": (0.3, 0.85), "mouthLowerDown": (0.35, 1),
              "jawOpen": (0, 0.16), "cheekSquint": (0.3, 0.9), "eyeSquint": (0.2, 0.8), "eyeBlink": (-0.2, 0.35),
              "mouthStretch": (-0.2, 0.35), "mouthRollUpper": (-0.1, 0.3)}],
    "laugh": [{"mouthSmile": (0.8, 1.2), "mouthUpperUp": (0.4, 0.9), "mouthLowerDown": (0.3, 0.8),
               "jawOpen": (0.15, 0.6), "cheekSquint": (0.5, 1), "eyeSquint": (0.4, 1), "eyeBlink": (-0.1, 0.55),
               "browInnerUp": (0, 0.4), "mouthRollUpper": (-0.1, 0.3)}],
    "talk": VISEMES,
    "surprise": [{"browInnerUp": (0.6, 1), "browOuterUp": (0.5, 1), "eyeWide": (0.5, 1), "jawOpen": (0.05, 0.6),
                  "mouthFunnel": (0, 0.3)}],
    "frown": [{"browDown": (0.5, 1), "eyeSquint": (0.2, 0.6), "mouthPress": (0, 0.5), "mouthFrown": (0, 0.5),
               "noseSneer": (0, 0.3)}],
    "sad": [{"browInnerUp": (0.5, 1), "browDown": (0.1, 0.5), "mouthFrown": (0.4, 0.9), "mouthShrugLower": (0.1, 0.6),
             "eyeBlink": (0, 0.25)}],
    "disgust": [{"noseSneer": (0.5, 1), "mouthUpperUp": (0.2, 0.7), "browDown": (0.3, 0.8), "eyeSquint": (0.3, 0.7),
                 "mouthFrown": (0.1, 0.5)}],
    "squint": [{"eyeSquint": (0.6, 1), "cheekSquint": (0.3, 0.8), "browDown": (0.2, 0.7), "eyeBlink": (0.1, 0.55)}],
    "blink": [{"eyeBlink": (1, 1.5), "mouthSmile": (-0.3, 0.5)}],
    "shout": [{"jawOpen": (0.6, 1), "mouthUpperUp": (0.3, 0.7), "mouthLowerDown": (0.2, 0.6),
               "mouthStretch": (0.1, 0.5), "browDown": (0, 0.8), "noseSneer": (0.1, 0.5), "eyeSquint": (0, 0.6)}],
}  # fmt: skip

# The keyframes of a sequence that takes every shape to its extreme.
RANGE_OF_MOTION: list[Mapping[str, float]] = [
    {"jawOpen": 1, "eyeWide": 1, "browInnerUp": 1, "browOuterUp": 1},
    {"jawOpen": 0.6, "tongueOut": 1},
    {"jawOpen": 0.3, "jawLeft": 1, "browOuterUpLeft": 1, "browDownRight": 0.8},
    {"mouthLeft": 1, "eyeBlinkLeft": 1, "cheekSquintLeft": 0.8},
    {"cheekPuff": 1, "mouthPucker": 0.3},
    {"mouthPucker": 1, "browInnerUp": 0.6},
    {"mouthFunnel": 1, "jawOpen": 0.25},
    {"jawOpen": 0.3, "jawRight": 1, "browOuterUpRight": 1, "browDownLeft": 0.8},
    {"mouthRight": 1, "eyeBlinkRight": 1, "cheekSquintRight": 0.8},
    {"eyeBlink": 1, "eyeSquint": 0.6, "browDown": 1, "noseSneer": 1, "mouthShrugUpper": 0.6},
    {"mouthUpperUp": 1, "mouthLowerDown": 1, "mouthSmile": 0.4},
    {"mouthStretch": 1, "jawForward": 1, "mouthLowerDown": 0.5},
    {"mouthFrown": 1, "mouthShrugLower": 1, "browInnerUp": 1},
    {"mouthRollLower": 1, "mouthRollUpper": 1, "jawOpen": 0.1},
    {"jawOpen": 0.5, "mouthClose": 0.5},
    {"mouthPress": 1, "mouthDimple": 1},
    {"mouthSmileLeft": 1, "cheekSquintLeft": 0.6},
    {"mouthSmileRight": 1, "cheekSquintRight": 0.6},
]

# How far the eyes have turned when an eyeLook shape is fully on, in degrees.
FULL_LOOK = {"In": 40.0, "Out": 40.0, "Up": 30.0, "Down": 35.0}


@dataclass(frozen=True, eq=False)
class Expression:
    kind: ExpressionKind | Literal["asset"]
    weights: Floats  # (52,), the paper's ψ

    def __getitem__(self, name: str) -> float:
        return float(self.weights[EXPRESSION_NAMES.index(name)])

    @property
    def gaze(self) -> Floats:
        """(2, 2): the yaw and pitch of the right eye and the left, in degrees."""

        def turn(side: str, positive: str, negative: str) -> float:
            return sum(
                sign * self[f"eyeLook{way}{side}"] * FULL_LOOK[way]
                for sign, way in ((1, positive), (-1, negative))
            )

        return np.array(
            [
                [turn("Right", "In", "Out"), turn("Right", "Up", "Down")],
                [turn("Left", "Out", "In"), turn("Left", "Up", "Down")],
            ]
        )


def _vector(weights: Mapping[str, float]) -> Floats:
    def both_sides(name: str) -> float:
        return weights.get(name, weights.get(name.removesuffix("Left").removesuffix("Right"), 0.0))

    return np.array([both_sides(name) for name in EXPRESSION_NAMES])


def _follow(recipe: Recipe, rng: np.random.Generator) -> Floats:
    effort = rng.random()  # the muscles of one expression pull together
    return _vector(
        {
            name: max(low + (high - low) * (effort + 2 * rng.random()) / 3, 0)
            for name, (low, high) in recipe.items()
        }
    )


def _from_library(kind: ExpressionKind, intensity: float, rng: np.random.Generator) -> Floats:
    if kind == "none":
        return _vector({})
    if kind == "range_of_motion":
        key = int(rng.integers(len(RANGE_OF_MOTION)))
        onward = rng.beta(0.4, 0.4)  # the sequence lingers at each keyframe
        return intensity * (
            (1 - onward) * _vector(RANGE_OF_MOTION[key - 1]) + onward * _vector(RANGE_OF_MOTION[key])
        )
    recipes = LIBRARY[kind]
    weights = np.maximum(
        intensity * _follow(recipes[rng.integers(len(recipes))], rng), _follow(RESTLESS, rng)
    )
    lopsided: Floats = weights * (
        1
        + rng.normal(0, 0.08)
        * _vector({n: 1 if "Left" in n else -1 for n in EXPRESSION_NAMES if n.endswith(("Left", "Right"))})
    )
    return lopsided


def draw_expression(
    spec: ExpressionSpec, stream: Stream, gaze: GazeSpec, gaze_stream: Stream, recording: Floats | None = None
) -> Expression:
    """A frame of the (F, 52) `recording` replaces the library, and is scaled only if the spec asks."""
    kind: ExpressionKind = stream.choice("kind", spec.kind)
    weights = _from_library(kind, stream.number("intensity", spec.intensity), stream.rng("weights"))
    if recording is not None:
        scale = (
            1.0
            if spec.intensity == ExpressionSpec().intensity
            else stream.number("intensity", spec.intensity)
        )
        weights = scale * recording[stream.rng("frame").integers(len(recording))].astype(float)
    yaw, pitch = gaze_stream.number("yaw", gaze.yaw), gaze_stream.number("pitch", gaze.pitch)
    look = {
        "eyeLookOutLeft": yaw / FULL_LOOK["Out"], "eyeLookInRight": yaw / FULL_LOOK["In"],
        "eyeLookInLeft": -yaw / FULL_LOOK["In"], "eyeLookOutRight": -yaw / FULL_LOOK["Out"],
        "eyeLookUp": pitch / FULL_LOOK["Up"], "eyeLookDown": -pitch / FULL_LOOK["Down"],
    }  # fmt: skip
    weights = (weights + _vector(look)).clip(0, 1)
    for name, number in spec.shapes.items():
        weights[EXPRESSION_NAMES.index(name)] = stream.number(name, number)
    return Expression(kind if recording is None else "asset", weights)
