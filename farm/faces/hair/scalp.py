"""Grows a style on a scalp."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from farm.classes import FaceClass
from farm.faces.hair import cords
from farm.faces.hair.colour import Colouring
from farm.faces.hair.combing import Comb, gather_and_curl
from farm.faces.hair.fibres import Fibres, Texture, arc_lengths, multiply, nearest
from farm.faces.hair.follicles import Follicles, plant, template_places
from farm.faces.hair.hairline import Hairline, scalp_region
from farm.faces.hair.headspace import HIDDEN, HeadSpace
from farm.faces.hair.styles import Style
from farm.faces.identity import Identity
from farm.faces.scene import Strands
from farm.faces.streams import Stream
from farm.geometry.arrays import Floats, ramp, unit

GUIDES = 1400
MOST_STRANDS, MOST_POINTS = 36_000, 720_000  # for an image of 512 px
FULL_SCALP = 60_000  # mm²
BREADTH = 4800  # mm: the widths of all of a full head's hairs, side by side


def strand_count(style: Style, side: int) -> int:
    """How many strands an image with a shorter side of some pixels needs."""
    full = min(MOST_STRANDS, MOST_POINTS / style.points) * (1 - 0.55 * style.loss)
    return int(full * np.clip(side / 512, 0.2, 3))


class Scalp:
    def __init__(self, style: Style, identity: Identity, space: HeadSpace, stream: Stream) -> None:
        self._style, self._space, self._stream = style, space, stream
        self._hairline = Hairline(style, identity, stream / "hairline")
        if style.flow == "tied":
            lowest = -90 - style.tail
        else:
            lowest = max(style.hem, 60 - style.top, -420) - 70 if style.hangs else -90
        self._obstacles = space.obstacles(
            space.room(over_masks=True),
            margin=80 if style.flow in ("tied", "out") or style.flare > 0.05 else 45,
            lowest=min(lowest, -90),
            over_ears=style.hangs and not style.tucked,
        )
        self._comb = Comb(style, self._hairline, space, self._obstacles, stream / "comb")

    def _plant(self, count: int, name: str = "follicles") -> Follicles:
        return plant(scalp_region(), self._hairline.density, count, self._stream.rng(name))

    def _comb_from(self, follicles: Follicles) -> Floats:
        normals = unit(follicles.read(self._space.normals))
        return self._comb.guides(follicles.read(self._space.skin), follicles.places, normals)

    @cached_property
    def _leaders(self) -> Follicles:
        return self._plant(GUIDES, "guides")

    def _loose(self, count: int, guides: Floats, style: Style) -> tuple[Fibres, float]:
        """Hairs from all over the scalp, and their breadth."""
        stream, follicles = self._stream, self._plant(count)
        guides, streaks = gather_and_curl(guides, style, self._obstacles, stream)
        # Wisps overlap, but not across a parting.
        blurred = follicles.places + 1.4 * stream.rng("overlap").normal(size=(len(follicles), 3))
        which = nearest(
            np.column_stack([self._leaders.places, 30 * self._comb.sections(self._leaders.places)]),
            np.column_stack([blurred, 30 * self._comb.sections(follicles.places)]),
        )
        texture = Texture(style.points, style.clump, style.ragged, style.frizz, kink=style.kink)
        if style.flow == "out":
            texture = replace(texture, spacing=float(np.interp(style.top, [15, 50], [0.85, 0.5])))
        fibres = multiply(guides, streaks, which, follicles.read(self._space.skin), texture, stream)
        # Hairs are finer at the hairline. Short ones are wider, or they would leave the scalp bare.
        fineness = fibres.fineness * (
            0.35 + 0.65 * ramp(self._hairline.depth(follicles.places), -1, 1.5 * style.soft_edge)
        )
        fineness *= np.clip(30 / (fibres.lengths[:, -1] * (1 + style.kink)), 1, 2.6)
        return replace(fibres, fineness=fineness), BREADTH * follicles.area / FULL_SCALP

    def _corded(self, count: int) -> list[tuple[Fibres, float]]:
        style, stream, obstacles = self._style, self._stream, self._obstacles
        if style.dressing == "cornrows":
            rows = int(stream.number("rows", [8, 14]))
            centres, radius = cords.cornrow_lines(rows, self._hairline, obstacles), 62 / rows
        else:
            centres = self._comb_from(self._plant(style.locks, "cords"))
            centres, _ = gather_and_curl(centres, replace(style, lock_hold=0), obstacles, stream)
            radius = stream.number("girth", [4, 5.2] if style.dressing == "braids" else [4.8, 6.2])
        wound = cords.wind(
            centres, radius, obstacles, count - count // 4, stream, plaited=style.dressing != "locs"
        )

        # The hair that is drawn into each cord.
        follicles = self._plant(count // 4)
        roots = follicles.read(self._space.skin)
        anchors = (centres if style.dressing == "cornrows" else centres[:, 2:3]).reshape(-1, 3)
        reach = anchors[nearest(anchors, roots)] - roots
        reach *= np.minimum(1, 14 / np.linalg.norm(reach, axis=1, keepdims=True))
        shares = np.linspace(0, 1, 3, dtype=np.float32)
        points = roots[:, None] + reach[:, None] * shares[:, None]
        fineness = 0.25 + 0.75 * ramp(self._hairline.depth(follicles.places), 0, 10)
        drawn = Fibres(points, arc_lengths(points), np.zeros(len(roots)), fineness)
        return [(wound, BREADTH * (0.9 if style.dressing == "cornrows" else 3.2)), (drawn, BREADTH)]

    def _gathered(self, count: int) -> tuple[Fibres, float]:
        """What is beyond the tie."""
        style, stream, obstacles = self._style, self._stream / "tied", self._obstacles
        ties = self._comb.tie(np.array([-1.0, 1.0] if style.dressing == "pigtails" else [1.0]))
        if style.dressing == "bun":
            return cords.bun(ties[0], obstacles, count, stream), 0.3 * BREADTH
        centres = cords.hang(ties, style.tail, 18, self._space, obstacles)
        if style.dressing == "plait":
            girth = stream.number("girth", [14, 19])
            return cords.wind(centres, girth, obstacles, count, stream, plaited=True), 0.5 * BREADTH
        return cords.tails(centres, style, obstacles, count, stream), 0.4 * BREADTH

    def _shape(self, count: int) -> list[tuple[Fibres, float]]:
        style = self._style
        if style.dressing in ("braids", "locs", "cornrows"):
            return self._corded(count)
        guides = self._comb_from(self._leaders)
        if style.dressing == "loose":
            return [self._loose(count, guides, style)]
        return [self._loose(count - count // 3, guides, style), self._gathered(count // 3)]

    def grow(self, count: int, colouring: Colouring) -> list[Strands]:
        """About `count` strands, less those that headwear hides.

        Their width follows the count, so they cover the same, and a larger count only adds strands.
        """
        groups = []
        for number, (fibres, breadth) in enumerate(self._shape(count)):
            total, length = fibres.lengths.shape
            layers = self._stream.rng(f"layers {number}").random((total, 1), np.float32)
            clearance = (fibres.lengths > 0) * (
                0.4 + (0.3 + 2.2 * layers) * np.minimum(fibres.lengths / 25, 1)
            )
            room = self._obstacles.settle(fibres.points, clearance)
            shows = np.logical_and.accumulate(room > HIDDEN, axis=1)
            taper = np.interp(np.linspace(0, 1, length), [0, 0.7, 1], [1, 0.95, 0.4])
            radii = np.outer(fibres.fineness * breadth / total / 2000, taper) * shows
            colours = colouring.paint(fibres, self._stream.rng(f"colours {number}"))
            kept = shows[:, 1]
            if kept.any():
                points = self._space.to_world(fibres.points[kept])
                roughness = self._style.roughness + 0.1 * colouring.grey
                groups.append(
                    Strands(f"hair {number}", points, radii[kept], colours[kept], FaceClass.HAIR, roughness)
                )
        return groups

    def tint(self) -> Floats:
        """How far the hair's colour takes over from the skin's, by vertex."""
        style, region = self._style, scalp_region()
        places = template_places()[region]
        cover = ramp(self._hairline.depth(places), 0, 1.7 * style.soft_edge + 20 * self._hairline.loss)
        cover *= self._hairline.faded(places) * np.interp(self._comb.lengths(places), [2, 14], [0.55, 0.88])
        if style.dressing == "cornrows":
            cover *= 0.4
        elif style.flow == "parted":
            cover *= 1 - 0.2 * ramp(np.abs(places[:, 0] - style.part), 8, 2) * ramp(places[:, 2], -100, -70)
        tint = np.zeros(len(region))
        tint[region] = cover
        return tint
