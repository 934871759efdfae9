"""The illumination axis: light probes, turned, and lamps that go with the camera."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from farm.designs.viewpoints import Offset
from farm.faces.rig import turn
from farm.faces.scene import Attributes, Camera, Lamp, Lighting
from farm.faces.stage.panorama import DIRECTIONS, HEIGHT, WIDTH, glow
from farm.faces.streams import Stream
from farm.geometry.arrays import Floats, mix, packed
from farm.spec.design import AxesSpec, HelmetLamp

LAMP_RADIUS = 0.008
LAMP_SPREAD = 0.06  # metres from the camera to each of the usual two lamps


@dataclass(frozen=True)
class Probe:
    name: str
    light: Callable[[], Floats]  # a panorama whose mean is 1


@dataclass(frozen=True, eq=False)
class Setting:
    probes: Floats  # the share of each
    shares: Floats  # from -1 to 1 of each range: turn, nod, lean, the probe's brightness, the lamps'

    def towards(self, other: Self, amount: float) -> Self:
        return type(self)(mix(self.probes, other.probes, amount), mix(self.shares, other.shares, amount))


def _turned(panorama: Floats, rotation: Floats) -> Floats:
    x, y, z = np.einsum("ijk,kl->lij", DIRECTIONS, packed(rotation))
    columns = (np.arctan2(z, x) / (2 * np.pi) + 0.5) * WIDTH - 0.5
    rows = (np.arctan2(np.hypot(x, z), y) / np.pi * HEIGHT - 0.5).clip(0, HEIGHT - 1)
    return packed(cv2.remap(panorama, packed(columns), packed(rows), cv2.INTER_LINEAR, None, cv2.BORDER_WRAP))


class Lights:
    def __init__(self, axes: AxesSpec, probes: Sequence[Probe], rest: Camera) -> None:
        self._axis, self._probes = axes.illumination, probes
        self._static = axes.viewpoint.mount == "static"
        beside = [rest.position + np.array([side * LAMP_SPREAD, 0, 0]) for side in (-1, 1)]
        usual = [] if self._static else [HelmetLamp(position=place.tolist()) for place in beside]
        self._lamps = usual if self._axis.lamps is None else self._axis.lamps

    def point(self, number: int, stream: Stream) -> Setting:
        probes = (np.arange(len(self._probes)) == number % len(self._probes)).astype(float)
        return Setting(probes, stream.rng("light").uniform(-1, 1, 5) if number else np.zeros(5))

    def _amounts(self, setting: Setting) -> list[float]:
        axis = self._axis
        ranges = [axis.rotation, axis.tilt, axis.tilt, axis.brightness, axis.brightness]
        return list((setting.shares * ranges).tolist())

    def lighting(self, setting: Setting, offset: Offset) -> Lighting:
        yaw, pitch, roll, probe_stops, lamp_stops = self._amounts(setting)
        panorama = packed(
            np.sum(
                [setting.probes[n] * self._probes[n].light() for n in setting.probes.nonzero()[0].tolist()],
                axis=0,
            )
        )
        # A static camera stays in the room, so there the head turns in the light as it does in the picture.
        rotation = (offset.rotation.T if self._static else np.eye(3)) @ turn(yaw, pitch, roll)
        lamps = [
            Lamp(
                offset.carry(place := np.array(lamp.position)),
                LAMP_RADIUS,
                glow(lamp.temperature) * lamp.strength * 2**lamp_stops * (place @ place),
            )
            for lamp in self._lamps
        ]
        return Lighting(_turned(panorama, rotation) * 2**probe_stops, tuple(lamps))

    def attributes(self, setting: Setting) -> Attributes:
        yaw, _, _, probe_stops, lamp_stops = self._amounts(setting)
        name = self._probes[int(setting.probes.argmax())].name
        return {"hdri": name, "light_azimuth": yaw, "probe_stops": probe_stops, "lamp_stops": lamp_stops}
