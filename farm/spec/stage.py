"""Camera, light, background and things in the way."""

from typing import Annotated, Literal

from farm.spec.base import SpecModel
from farm.spec.distributions import Normal, Number, within


class CameraSpec(SpecModel):
    kind: Literal["portrait", "eye"] = "portrait"
    yaw: Annotated[Number, within(-180, 180)] = Normal(mean=0, sd=28, min=-90, max=90)
    """Degrees by which the face is seen turned to the subject's left."""
    pitch: Annotated[Number, within(-60, 60)] = Normal(mean=0, sd=11, min=-35, max=35)
    """Degrees by which the face is seen turned up."""
    zoom: Annotated[Number, within(0.5, 4)] = [0.92, 1.1]
    """The head's size in the frame; at 1 it fills about two thirds of the shorter side."""


class LightSpec(SpecModel):
    pass


class BackgroundSpec(SpecModel):
    pass


class OccluderSpec(SpecModel):
    pass


class FilmSpec(SpecModel):
    pass
