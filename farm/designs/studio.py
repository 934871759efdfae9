"""The scenes of a design or a sequence."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, lru_cache, partial
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from farm.assets.library import Picks
from farm.designs.actor import Actor
from farm.designs.brought import brought_actor
from farm.designs.expressions import Expressions
from farm.designs.generated import generated_actor
from farm.designs.lights import Lights, Probe, Setting
from farm.designs.rig import Rig
from farm.designs.viewpoints import Offset, draw_shares, offset_at, rest_camera
from farm.faces.scene import Camera, Lighting, Scene, Set
from farm.faces.stage.backdrop.view import Backdrop, draw_backdrop
from farm.faces.stage.film import Film, balance, draw_film, meter, print_film, skin_level
from farm.faces.stage.light import Light, falling_on
from farm.faces.stage.panorama import luminance, small_hdri
from farm.faces.streams import Stream
from farm.geometry.arrays import Bytes, Floats, mix, ramp
from farm.geometry.colour import to_srgb
from farm.geometry.lens import Lens
from farm.spec.dataset import DatasetSpec
from farm.spec.design import SequenceSpec

KEY_SECONDS = {"expression": 0.4, "viewpoint": 1.0, "illumination": 1.5}
HEADROOM = 0.9  # The exposure is fixed, so it leaves room for lights brighter than the reference.
DECIMALS = 6  # Weights are rounded before use, so that the JSON holds them exactly.

type State = tuple[Floats, Floats, Setting]
"""Blend weights, shares of the viewpoint's ranges, and the light."""


@dataclass(frozen=True, eq=False)
class FixedExposure:
    """A capture camera, whose exposure and white balance are set once."""

    camera: Camera
    film: Film
    gains: Floats
    pivot: float
    backdrop: Backdrop
    stream: Stream

    def develop(self, traced: Floats, segmentation: Bytes) -> Bytes:
        colour, alpha = traced[..., :3] * self.gains, traced[..., 3:]
        behind, grain = self.backdrop.paint(self.camera, np.ones(3, np.float32)), self.stream.rng("grain")
        if self.backdrop.kind in ("colour", "noise"):  # The film leaves these exact.
            subject = print_film(self.film, colour / np.maximum(alpha, 1e-4), self.pivot, grain)
            levels = mix(255 * to_srgb(behind), subject, alpha)
        else:
            levels = print_film(self.film, colour + (1 - alpha) * behind, self.pivot, grain)
        return (levels + 0.5).clip(0, 255).astype(np.uint8)


class Studio:
    """All that the images of a spec share. Point k of an axis depends on the seed and k alone."""

    def __init__(self, spec: DatasetSpec) -> None:
        assert spec.axes is not None and spec.seed is not None
        self._spec, self._axes, self._stream = spec, spec.axes, Stream((spec.seed, "studio"))
        picks = Picks(spec.assets)
        self.actor = self._cast(picks)
        self._lens = next((Lens.from_arrays(load()) for _, load in picks.all("camera")), None)
        self.rest = rest_camera(self._axes.viewpoint, spec.width, spec.height, self._lens)
        recordings = [load()["weights"] for _, load in picks.all("expression")]
        count = self._axes.expression.count or len(self.actor.shapes.names) + 1
        self._expressions = Expressions(self.actor.shapes, count, recordings)
        brought = [Probe(name, cache(lambda load=load: load()["light"])) for name, load in picks.all("hdri")]
        builtin = [Probe(name, partial(small_hdri, name)) for name in self._axes.illumination.hdri]
        self._lights = Lights(self._axes, brought or builtin, self.rest)
        self._film = draw_film(spec.film, self._stream / "film")
        self._gains = self._meter()

    def _cast(self, picks: Picks) -> Actor:
        if rigs := picks.all("rig"):
            [(name, load)] = rigs
            actor = brought_actor(name, load(), min(self._spec.width, self._spec.height))
        else:  # The person of the same seed's first portrait.
            actor = generated_actor(self._spec, Stream((self._stream.path[0], 0)))
        return actor.without_scattering() if self._spec.quality == "draft" else actor

    def _meter(self) -> Floats:
        reference = self._lights.lighting(self._lights.point(0, self._stream), self._offset(np.zeros(6)))
        illuminant = falling_on(reference, np.zeros(3), np.array([0.0, 0.0, 1.0]))
        gain = meter(np.zeros((0, 3)), self.actor.skin_colour, max(float(luminance(illuminant)), 0.05))
        return balance(self._film, illuminant) * HEADROOM * gain

    def _offset(self, shares: Floats) -> Offset:
        return offset_at(self._axes.viewpoint, shares)

    def _at_cell(self, e: int, v: int, i: int) -> State:
        return (
            self._expressions.point(e, self._stream / f"expression {e}"),
            draw_shares(self._stream / f"viewpoint {v}") * bool(v),
            self._lights.point(i, self._stream / f"illumination {i}"),
        )

    def _at_frame(self, sequence: SequenceSpec, frame: int) -> State:
        def keys[T](axis: str, draw: Callable[[int, Stream], T]) -> tuple[T, T, float]:
            """The keys before and after this frame, and how far it has eased between them."""
            key, past = divmod(frame / sequence.fps / KEY_SECONDS[axis], 1)
            before, after = (
                draw(n, self._stream / f"take {sequence.take} {axis} {n}") for n in (int(key), int(key) + 1)
            )
            return before, after, float(ramp(past, 0, 1))

        weights, shares, light = self._at_cell(0, 0, 0)
        if (rows := self._expressions.rows) is not None:
            forth = frame % (2 * len(rows))  # and back, so that a long sequence has no cut
            weights = rows[min(forth, 2 * len(rows) - 1 - forth)].astype(float)
        else:
            weights = mix(*keys("expression", lambda n, stream: self._expressions.blend(stream) * bool(n)))
        if sequence.slip:
            shares = mix(*keys("viewpoint", lambda n, stream: draw_shares(stream) * bool(n)))
        if sequence.light_change:
            light = Setting.towards(*keys("illumination", self._lights.point))
        return weights, shares, light

    def _backdrop(self, lighting: Lighting, index: int) -> Backdrop:
        """A sequence keeps one throughout, but noise is new in each image."""
        spec, shared = self._spec.background, self._stream / "background"
        own = shared / str(index)
        stream = shared if self._spec.sequence else own
        photo = Picks(self._spec.assets).draw("background", stream)
        spec = spec.model_copy(update={"kind": spec.kind or "noise"})
        backdrop = draw_backdrop(spec, Light(lighting, "room", None, {}), stream, photo)
        return replace(backdrop, stream=own) if backdrop.kind == "noise" else backdrop

    def scene(self, index: int) -> Scene:
        spec = self._spec
        if spec.sequence:
            notes: dict[str, Any] = {"time": round(index / spec.sequence.fps, 7)}
            weights, shares, setting = self._at_frame(spec.sequence, index)
        else:
            notes = {"cell": list(cell := spec.cell(index))}
            weights, shares, setting = self._at_cell(*cell)
        pose, offset = self.actor.pose(weights.round(DECIMALS) + 0.0), self._offset(shares)
        camera, lighting = offset.camera(self.rest), self._lights.lighting(setting, offset)
        backdrop = self._backdrop(lighting, index)
        pivot = skin_level(self.actor.skin_colour)
        return Scene(
            index=index,
            subject=0,
            set=Set(pose.meshes, pose.strands, camera.pinhole, lighting),
            camera=camera,
            head=pose.head,
            anatomy=pose.meshes,
            staging=FixedExposure(
                camera, self._film, self._gains, pivot, backdrop, self._stream / str(index)
            ),
            attributes={
                **self.actor.attributes,
                **self._lights.attributes(setting),
                "background": backdrop.kind,
            },
            notes=notes,
            offset=(Rotation.from_matrix(offset.rotation).as_rotvec(), offset.translation),
            rig=None
            if index
            else Rig(**vars(self.actor.shapes), camera=self.rest, calibration=self._lens).arrays(),
        )


@lru_cache(maxsize=2)
def _studio(spec_json: str) -> Studio:
    return Studio(DatasetSpec.model_validate_json(spec_json))


def studio_scene(spec: DatasetSpec, index: int) -> Scene:
    return _studio(spec.model_dump_json(include=set(DatasetSpec.model_fields) - {"labels"})).scene(index)
