"""Camera, light, background, things in the way, and film."""

from typing import Annotated, Any, Literal

from pydantic import Field, ValidationInfo, field_validator, model_validator

from farm.spec.base import SpecModel
from farm.spec.distributions import Chance, Choice, Normal, Number, within

LightKind = Literal["hdri", "sky", "room", "studio", "uniform"]
Hdri = Literal["city", "courtyard", "forest", "interior", "night", "studio", "sunrise", "sunset"]
BackgroundKind = Literal[
    "hdri", "room", "shelves", "window", "foliage", "landscape", "brick", "street", "bokeh", "poster", "wall",
    "colour", "noise",
]  # fmt: skip
OccluderKind = Literal["none", "chin_rest", "cover_mouth", "cheek", "wave", "phone", "cup", "microphone"]
Share = Annotated[Number, within(0, 1)]

EYE_CAMERA_DEFAULTS = {
    "yaw": [-15.0, 15.0],
    "pitch": [0.0, 24.0],
    "distance": [0.04, 0.06],
    "depth_of_field": 0.0,
}
NEAREST = {"portrait": 0.3, "eye": 0.025}  # metres; any nearer could be inside a brim, a hand or the nose


class CameraSpec(SpecModel):
    kind: Literal["portrait", "eye"] = "portrait"
    """`eye` is a close-up infrared eye tracker. It brings its own light, has no occluder, and leaves off
    headwear, facewear and eyewear."""
    yaw: Annotated[Number, within(-180, 180)] = Normal(mean=0, sd=28, min=-90, max=90)
    """Degrees by which the face is seen turned to the subject's left. For `eye` the default is [-15, 15]."""
    pitch: Annotated[Number, within(-60, 60)] = Normal(mean=0, sd=11, min=-35, max=35)
    """Degrees by which the face is seen turned up. For `eye` the default is [0, 24]."""
    roll: Annotated[Number, within(-180, 180)] = Normal(mean=0, sd=3.5, min=-15, max=15)
    """Degrees by which the picture is turned clockwise from level. The head's own tilt adds to it."""
    zoom: Annotated[Number, within(0.5, 4)] = [0.92, 1.12]
    """At 1 the head, or the eye, fills about two thirds of the shorter side, whatever its real size."""
    shift: Annotated[Number, within(-0.3, 0.3)] = Normal(mean=0, sd=0.025, min=-0.07, max=0.07)
    """How far right, and how far down, of the centre the subject is, as a share of the shorter side."""
    distance: Number = Normal(mean=1.2, sd=1.1, min=0.45, max=4)
    """Metres to the face, 0.3 to 10. For `eye` the least is 0.025 and the default is [0.04, 0.06]."""
    depth_of_field: Chance = 1.0
    """The chance that the lens blurs what is not as far away as the eyes. For `eye` the default is 0."""
    f_number: Annotated[Number, within(1.4, 64)] = Normal(mean=5, sd=3, min=2, max=14)
    """The aperture, as on a full-frame camera. Lower blurs more."""
    eye: Choice[Literal["left", "right"]] = ["left", "right"]
    """Which of the subject's eyes the `eye` camera looks at."""
    leds: Annotated[Number, within(1, 12)] = [2.0, 6.0]
    """How many LEDs light the eye for the `eye` camera; rounded."""

    @model_validator(mode="before")
    @classmethod
    def _eye_defaults(cls, given: Any) -> Any:
        is_eye = isinstance(given, dict) and given.get("kind") == "eye"
        return EYE_CAMERA_DEFAULTS | given if is_eye else given

    @field_validator("distance")
    @classmethod
    def _clear_of_the_subject(cls, distance: Number, info: ValidationInfo) -> Number:
        return within(NEAREST[info.data.get("kind", "eye")], 10).check(distance)


class LightSpec(SpecModel):
    """Light is fixed to the shoulders, not to the head or the camera."""

    kind: Choice[LightKind] = {"hdri": 34, "sky": 22, "room": 26, "studio": 18}
    """A photographed place, a made-up sky, room or studio, or the same white light from all sides."""
    hdri: Choice[Hdri] = {
        "city": 3, "courtyard": 3, "forest": 3, "interior": 3,
        "night": 1, "studio": 1, "sunrise": 2, "sunset": 2,
    }  # fmt: skip
    """Which of Blender's HDRIs, when the kind is `hdri`."""
    azimuth: Annotated[Number, within(-180, 180)] = Normal(mean=0, sd=48)
    """Degrees from the front to the main light, towards the subject's left."""
    elevation: Annotated[Number, within(-60, 90)] = Normal(mean=27, sd=16, min=-10, max=65)
    """Degrees from the horizon up to the main light. An HDRI keeps its own."""
    hardness: Share = Normal(mean=0.4, sd=0.3)
    """From 0, a broad main light with pale shadows, to 1, a small one with deep shadows."""
    temperature: Annotated[Number, within(2000, 12000)] = Normal(mean=5200, sd=1400, min=2700, max=9000)
    """Kelvin of the main light. An HDRI is tinted by it, and is unchanged at 6500."""
    fill: Share = Normal(mean=0.56, sd=0.25, min=0.08, max=0.95)
    """A soft light is added until the front gets this share of what the brightest side gets. 0 adds none."""
    lamps: Chance = 0.35
    """The chance of one or two more lamps, beside or behind the subject; some are coloured."""
    flash: Chance = 0.2
    """The chance of a flash on the camera."""


class BackgroundSpec(SpecModel):
    kind: Choice[BackgroundKind] | None = None
    """If left out, it goes with the light, and is never `colour` or `noise`."""
    colour: Annotated[str, Field(pattern=r"^#[0-9a-fA-F]{6}$")] = "#808080"
    """The sRGB code of the kind `colour`, such as "#00b140". The film leaves it exact."""
    distance: Annotated[Number, within(0.1, 1000)] | None = None
    """Metres behind the subject; the farther, the more blurred. If left out, it goes with the kind."""
    brightness: Annotated[Number, within(-6, 6)] = Normal(mean=0, sd=0.6, min=-2, max=1.5)
    """Stops above what is usual for the kind."""


class OccluderSpec(SpecModel):
    kind: Choice[OccluderKind] = {
        "none": 90, "chin_rest": 2.5, "cover_mouth": 1.5, "cheek": 1.5, "wave": 1, "phone": 1, "cup": 1,
        "microphone": 1.5,
    }  # fmt: skip
    """A hand near the face, and what it does or holds. Its class is 255, ignore."""
    hand: Choice[Literal["left", "right"]] = ["left", "right"]


class FilmSpec(SpecModel):
    """What the camera makes of the light. None of it moves a pixel."""

    exposure: Annotated[Number, within(-5, 5)] = Normal(mean=0, sd=0.42, min=-1, max=1.1)
    """Stops above the exposure that suits the face."""
    white_balance: Share = Normal(mean=0.72, sd=0.25, min=0.2)
    """How much of the light's colour is corrected, from 0, none, to 1, all."""
    contrast: Annotated[Number, within(0.5, 2)] = [1.15, 1.6]
    """The tone curve's slope at the skin's brightness; 1 is linear."""
    saturation: Annotated[Number, within(0, 2)] = Normal(mean=1.22, sd=0.2, min=0.7, max=1.7)
    """0 is black and white, and 1 is natural."""
    sharpening: Annotated[Number, within(0, 2)] = [0.1, 0.55]
    """The strength of an unsharp mask about a pixel wide."""
    glare: Annotated[Number, within(0, 0.5)] = [0.0, 0.04]
    """The share of the light that the lens scatters into a halo."""
    vignette: Annotated[Number, within(0, 3)] = [0.0, 0.6]
    """Stops lost in the corners."""
    noise: Annotated[Number, within(0, 30)] = Normal(mean=0.8, sd=1.3, min=0.3, max=5)
    """The sensor noise's standard deviation at mid grey, in levels out of 255."""
