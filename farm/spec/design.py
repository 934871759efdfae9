"""One actor's three axes, the design that combines them, and the sequence that moves along them."""

import math
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from farm.designs.grid import design_name, parse_design
from farm.spec.base import SpecModel, omitted
from farm.spec.stage import Hdri

USUAL_POSITIONS = {"head": [0.0, -0.06, 0.3], "static": [0.0, -0.03, 0.9]}
NEAREST = 0.05  # metres from a camera to the eyes
MOST_DRAWN = 1_000_000  # A worker holds a downsampled design's cells in a list.


def _rejoined(given: Any) -> Any:
    """YAML reads the paper's `[ExI,V]` as a list."""
    return ",".join(given) if isinstance(given, list) and all(isinstance(t, str) for t in given) else given


Design = Annotated[
    str,
    Field(max_length=200),
    BeforeValidator(_rejoined),
    AfterValidator(lambda text: design_name(parse_design(text))),
]
Points = Annotated[int, Field(ge=1, le=900)]
Limit = Annotated[float, Field(gt=0, le=1e12)]
_THREE = Field(min_length=3, max_length=3)
Place = Annotated[list[Annotated[float, Field(ge=-20, le=20)]], _THREE]


class ExpressionAxis(SpecModel):
    """The neutral face, then each blendshape fully on, from the one that moves the skin most, then blends.
    With `assets.expression`, the neutral face and the rows of the recordings that differ most."""

    count: Points | None = None
    """Points on the axis. If left out, one more than the rig has shapes."""


class ViewpointAxis(SpecModel):
    """The rest camera, then even draws from the ranges. Places are in metres from between the eyes, with x to the
    subject's left, y up and z forward."""

    count: Points = 72
    """Points on the axis."""
    mount: Literal["head", "static"] = "head"
    """A `head` camera slips round the head. Before a `static` one, the head turns on its neck, and in the light."""
    position: Place | None = None
    """Where the camera rests. If left out, 0.3 m before the face, or 0.9 m if it is `static`."""
    aim: Place = [0.0, -0.03, 0.0]
    """What the camera looks at."""
    roll: Annotated[float, Field(ge=-180, le=180)] = 0.0
    """Degrees by which the picture is turned clockwise."""
    rvec: Place | None = omitted()
    """With `tvec`, the rest pose as OpenCV's `solvePnP` gives it, in place of `position`, `aim` and `roll`."""
    tvec: Place | None = omitted()
    """In metres."""
    field_of_view: Annotated[float, Field(ge=1, le=120)] | None = None
    """Degrees across the shorter side, unless `assets.camera` gives the lens. If left out, the face fits."""
    translation: Annotated[list[Annotated[float, Field(ge=0, le=1)]], _THREE] = [0.02, 0.02, 0.01]
    """The most metres from the rest pose, either way along x, y and z."""
    rotation: Annotated[list[Annotated[float, Field(ge=0, le=90)]], _THREE] = [8.0, 8.0, 4.0]
    """The most degrees from the rest pose, either way about x, y and z."""

    @property
    def place(self) -> list[float]:
        return self.position or USUAL_POSITIONS[self.mount]

    @model_validator(mode="after")
    def _sees_the_face(self) -> Self:
        if bool(self.rvec) != bool(self.tvec) or (self.rvec and (self.position or self.roll)):
            raise ValueError("give `rvec` and `tvec` together, and then no `position` or `roll`")
        if self.tvec and self.tvec[2] < NEAREST:
            raise ValueError(f"`tvec` must put the face at least {NEAREST} m before the camera, along z")
        if min(math.hypot(*self.place), math.dist(self.place[::2], self.aim[::2])) < NEAREST:
            raise ValueError(
                f"`position` must be at least {NEAREST} m from the eyes, and as far across from `aim`"
            )
        return self


class HelmetLamp(SpecModel):
    position: Place
    """Where it is while the camera rests. It moves with the camera."""
    strength: Annotated[float, Field(gt=0, le=100)] = 0.3
    """The light that it gives the face, where a probe's mean is 1."""
    temperature: Annotated[float, Field(ge=2000, le=12000)] = 5600.0
    """Kelvin."""


class IlluminationAxis(SpecModel):
    """The reference light, which is the first probe as it is, then the probes in turn, drawn within the ranges."""

    count: Points = 75
    """Points on the axis."""
    hdri: Annotated[list[Hdri], Field(min_length=1, max_length=16)] = ["interior"]
    """Blender's HDRIs to use as probes, unless `assets.hdri` gives your own."""
    rotation: Annotated[float, Field(ge=0, le=180)] = 180.0
    """The most degrees that a probe is turned, either way about the vertical."""
    tilt: Annotated[float, Field(ge=0, le=90)] = 15.0
    """The most degrees that it is tipped, as when the head nods or leans."""
    brightness: Annotated[float, Field(ge=0, le=4)] = 1.0
    """The most stops by which the probe, and apart from it the lamps, are brighter or dimmer."""
    lamps: Annotated[list[HelmetLamp], Field(max_length=16)] | None = None
    """Point lights fixed to the helmet. If left out, two beside a `head` camera, and none by a `static` one."""


class AxesSpec(SpecModel):
    expression: ExpressionAxis = ExpressionAxis()
    viewpoint: ViewpointAxis = ViewpointAxis()
    illumination: IlluminationAxis = IlluminationAxis()


class DownsampleSpec(SpecModel):
    """Draws from the design's planes and keeps its lone axes whole. The farm turns a budget into a count."""

    count: Annotated[int, Field(ge=1, le=MOST_DRAWN)] | None = None
    """The most images. A job's own `count` does the same."""
    minutes: Limit | None = None
    """The most time from start to finish, with the farm's workers to itself."""
    kwh: Limit | None = None
    """The most energy."""
    cost: Limit | None = None
    """The most money, in the rate card's currency."""

    @property
    def has_budget(self) -> bool:
        return bool(self.minutes or self.kwh or self.cost)

    @model_validator(mode="after")
    def _limits_something(self) -> Self:
        if not (self.count or self.has_budget):
            raise ValueError("needs a count, minutes, kwh or cost")
        return self


class SequenceSpec(SpecModel):
    """A performance of `count` frames. It starts at the origin, and moves within the axes' ranges."""

    fps: Annotated[float, Field(ge=1, le=1000)] = 60.0
    """Frames a second. A recording is played at one row a frame."""
    slip: bool = True
    """Whether the camera moves."""
    light_change: bool = True
    """Whether the light changes."""
    take: Annotated[int, Field(ge=0, le=1_000_000)] = 0
    """Another number gives another performance by the same actor."""
