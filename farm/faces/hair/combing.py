"""Grows guide curves: combed over the scalp, then falling under gravity."""

import numpy as np

from farm.faces.hair.fibres import along, arc_lengths, nearest, wanderings
from farm.faces.hair.hairline import Hairline, bearing
from farm.faces.hair.headspace import SKULL_CENTRE, HeadSpace, Obstacles
from farm.faces.hair.styles import Style
from farm.faces.streams import Stream
from farm.faces.template import template
from farm.geometry.arrays import Bools, Floats, mix, ramp, unit
from farm.geometry.noise import noise

DOWN, BACK, LEFT = np.array([0, -1.0, 0]), np.array([0, 0, -1.0]), np.array([1.0, 0, 0])


def dot(first: Floats, second: Floats) -> Floats:
    products: Floats = np.einsum("...j,...j->...", first, second)[..., None]
    return products


def flatten(directions: Floats, normals: Floats) -> Floats:
    return unit(directions - normals * dot(directions, normals))


def frames(curves: Floats, obstacles: Obstacles) -> tuple[Floats, Floats]:
    """Two directions across each curve: one along the body and one away from it."""
    tangents = unit(np.gradient(curves, axis=1))
    outward = obstacles.at(curves)[1] + 0.3 * unit(curves - SKULL_CENTRE) + 0.01
    across = unit(np.cross(tangents, outward))
    for step in range(1, curves.shape[1]):
        across[:, step] = flatten(across[:, step - 1] + 0.4 * across[:, step], tangents[:, step])
    return across, np.cross(across, tangents)


class Comb:
    def __init__(
        self, style: Style, hairline: Hairline, space: HeadSpace, obstacles: Obstacles, stream: Stream
    ) -> None:
        self._style, self._hairline, self._space, self._obstacles = style, hairline, space, obstacles
        self._stream = stream
        self._crown = np.array([0.5 * style.part + stream.number("whorl", [-10, 10]), 103, -122])
        self._fringe_width = stream.number("fringe width", [50, 62])
        self._fringe_lean = stream.number("fringe lean", [-0.15, 0.15]) - style.part / 55
        brows = space.skin[template().landmarks[17:27], 1].max()
        self._fringe_hem = brows + stream.number("fringe hem", [-4, 14])
        self._wispiness = stream.number("wispiness", [1.5, 5])
        self._drape = stream.number("drape", [4, 20])  # how far hair may come forward over the temples
        # Hair in front of this line, on each side, falls in front of the shoulder.
        self._divides = stream.rng("shoulders").choice([-125, -105, -85, 40], 2, p=[0.35, 0.3, 0.15, 0.2])

    def sides(self, places: Floats) -> Floats:
        """-1 to the right of the parting and 1 to its left."""
        line = mix(np.array(self._style.part), self._crown[0], ramp(places[:, 2], -50, -125))
        if self._style.flow not in ("parted", "tied"):
            line = np.zeros(1)
        # A parting wavers, and single hairs cross it.
        wavering = 0.9 * np.sin(places[:, 2] / 3.5) + 1.3 * np.sin(places[:, 2] * 37)
        return np.where(places[:, 0] + wavering > line, 1.0, -1.0)

    def _in_tendril(self, places: Floats) -> Bools:
        inside: Bools = np.hypot(1.4 * (bearing(places) - 52), places[:, 1] - 46) < 9 * self._style.tendrils
        return inside

    def in_fringe(self, places: Floats) -> Bools:
        x, y, z = places.T
        inside: Bools = (np.abs(x) < self._style.fringe * self._fringe_width * ramp(z, -70, -10)) & (y > 45)
        return inside | self._in_tendril(places)

    def sections(self, places: Floats) -> Floats:
        """A number that differs between hairs that a parting separates."""
        parted = self._style.flow == "parted" or self._style.dressing == "pigtails"
        return np.where(self.in_fringe(places), 3, self.sides(places) * parted)

    def tie(self, sides: Floats) -> Floats:
        """Where the hair of each side is gathered: under a hat, at the nape."""
        style = self._style
        apart = 1.6 * sides * (style.dressing == "pigtails")
        for degrees in (style.tie_angle, -22, -40, -52, -62):
            angle = np.radians(degrees)
            points: Floats = SKULL_CENTRE + 95 * unit(
                np.outer(apart, LEFT) + BACK * np.cos(angle) - DOWN * np.sin(angle)
            )
            for _ in range(2):
                height, outward, room = self._obstacles.at(points)
                points = points + outward * (5 - height)[:, None]
            if room.min() > (35 if style.dressing == "bun" else 14):
                break
        return points

    def lengths(self, places: Floats) -> Floats:
        style = self._style
        on_top = ramp(places[:, 1] - 0.12 * np.abs(places[:, 0]), 42, 84)
        lengths = mix(np.array(style.sides), np.array(style.top), on_top)
        if style.hangs:
            enough: Floats = 1.15 * (places[:, 1] - style.hem) + 130
            return np.minimum(lengths, enough)
        # A barber tapers the nape and round the ears.
        edge = ramp(self._hairline.depth(places), -5, 32)
        lengths *= mix(np.array(0.35), np.ones(1), np.maximum(edge, ramp(places[:, 1], 35, 65)))
        if style.flow == "crown" and not style.fringe:
            lengths *= 1 - 0.4 * (1 - edge) * on_top
        return np.maximum(lengths * self._hairline.faded(places) ** 1.5, 1.6)

    def _heading(self, points: Floats, places: Floats, sides: Floats, ties: Floats) -> Floats:
        """The way that the comb pulls hairs from some places, now that they have come to some points."""
        style = self._style
        from_crown = unit(points - self._crown)
        low = ramp(points[:, 1:2], 85, 45)
        temples = low * ramp(points[:, 2:], -110, -40)
        heading: Floats
        if style.flow == "tied":
            parted = ramp(points[:, 2:], -40, 5) * ramp(points[:, 1:2], 50, 70) * bool(style.part)
            over_ear = ramp(points[:, 1:2], 22, 0) * ramp(points[:, 2:], -95, -75)
            heading = unit(ties - points) + 1.3 * np.outer(sides, LEFT) * parted - DOWN * over_ear
        elif style.flow == "back":
            behind = ramp(points[:, 2:], -50, -140)
            heading = BACK + DOWN * (1.4 * behind + 0.4 * low - 0.8 * ramp(points[:, 2:], -30, 0) * (1 - low))
        elif style.flow == "parted":
            combed = np.outer(sides, LEFT) * (1 - low) + BACK * style.sweep * (1 - low)
            combed += (DOWN + BACK * (0.1 if style.hangs else 0.6)) * low
            combed -= DOWN * max(style.sweep, 0) * ramp(points[:, 2:], -25, 5) * (1 - low)
            heading = mix(combed, from_crown, ramp(places[:, 2:], -85, -135))
        else:
            heading = from_crown + temples * (DOWN + 0.9 * BACK) + 0.25 * LEFT * self._fringe_lean
        return heading

    def _steering(self, points: Floats, sides: Floats) -> Floats:
        """Keeps hanging hair off the face, and sends it before or behind the shoulders."""
        y, z = points[:, 1], points[:, 2]
        cheek = -96 if self._style.tucked else self._drape - 30
        limit = np.interp(y, [-100, 8, 30, 52, 75], [cheek - 5, cheek, self._drape - 22, self._drape, 34])
        on_face = (ramp(z - limit, -18, 18) * ramp(y, -150, -95))[:, None]
        aside = np.outer(sides, LEFT) * ramp(np.abs(points[:, :1]), 80, 55)
        forward = np.sign(z - self._divides[(sides > 0).astype(int)])
        near_shoulder = ramp(y, -50, -100) * ramp(y, -215, -165) * ramp(np.abs(z + 108), 60, 25)
        steering: Floats = 1.6 * on_face * (aside + 0.8 * BACK)
        inward = np.outer(sides * ramp(np.abs(points[:, 0]), 65, 120) * ramp(y, -90, -130), LEFT)
        return steering + 0.7 * np.outer(forward * near_shoulder, self._space.torso_forward) - 0.2 * inward

    def _stand_out(self, roots: Floats, places: Floats, normals: Floats) -> Floats:
        lumps = 1 + 0.06 * noise(places, 35, self._stream.rng("lumps"), octaves=2)
        edge = ramp(self._hairline.depth(places), -8, 20) * 0.45 + 0.55
        directions = unit(normals + unit(roots - SKULL_CENTRE) + 0.3 * BACK * ramp(places[:, 2:], -40, 0))
        reach = directions * (self.lengths(places) * lumps * edge)[:, None]
        shares = np.linspace(0, 1, 12)
        bends = wanderings(len(roots), shares, 1.5, self._stream.rng("bends"))
        bends = 0.05 * bends * self.lengths(places)[:, None, None]
        return roots[:, None] + (reach[:, None] + bends) * shares[:, None]

    def guides(self, roots: Floats, places: Floats, normals: Floats) -> Floats:
        """(G, M, 3) curves from roots in head space, which are at some places on the template."""
        style, stream = self._style, self._stream
        if style.flow == "out":
            return self._stand_out(roots, places, normals)
        steps, inertia = (36, 13) if style.hangs else (14, 7)
        sides, fringe = self.sides(places), self.in_fringe(places)[:, None]
        ties = self.tie(sides) if style.flow == "tied" else roots
        lengths = np.where(fringe[:, 0] & style.hangs, 150, self.lengths(places))
        distances = lengths[:, None] * np.linspace(0, 1, steps + 1) ** 1.35

        front = ramp(places[:, 2], -70, 0) * ramp(places[:, 1], 50, 72)
        layer = 1 + (0.05 + 0.35 * style.mess) * noise(places, 13, stream.rng("layers"), octaves=2)
        layer += style.hangs * 0.35 * ramp(noise(places, 4, stream.rng("strays")), 1.2, 2.4)
        layer *= np.interp(places[:, 1], [-50, 30, 90], [0.3, 0.55, 1]) * np.where(fringe[:, 0], 0.6, 1)
        crest = (style.volume + style.quiff * front)[:, None] * (1 - np.exp(-distances / style.rise))
        heights = 0.8 + layer.clip(0.2)[:, None] * (crest + style.flare * distances)
        veer = style.mess * noise(places, 20, stream.rng("veer"), octaves=2)[:, None]
        falls = (style.hangs and style.flow != "tied") | fringe

        tendril = self._in_tendril(places)[:, None]

        curves = np.empty((len(roots), steps + 1, 3))
        curves[:, 0], direction = roots, np.zeros_like(roots)
        for step in range(steps):
            points, travelled = curves[:, step], distances[:, step, None]
            stride = distances[:, step + 1, None] - travelled
            height, outward, room = self._obstacles.at(points)
            heading = self._heading(points, places, sides, ties)
            forelock = unit(points - self._crown) + (places[:, :1] / 110 + 0.45 * self._fringe_lean) * LEFT
            forelock = np.where(tendril, DOWN, forelock)
            heading = flatten(np.where(fringe, forelock, heading), outward)
            heading += np.cross(outward, heading) * veer
            hanging = ramp(points[:, 1:2], 65, 5) * falls
            sway = 0.7 * veer * np.cos(travelled / 40 + 20 * veer)
            fall = self._space.down + sway * np.cross(outward, DOWN)
            fall = np.where(fringe, 0.5 * fall + 0.5 * heading, fall)
            heading = mix(heading, fall, hanging)
            if style.hangs and style.flow != "tied":
                heading += self._steering(points, sides) * ~fringe
            direction = unit(mix(direction, unit(heading), 1 if step == 0 else 1 - np.exp(-stride / inertia)))

            # Combed hair holds its height over the scalp; hanging hair only keeps at least that.
            wanted = np.minimum(heights[:, step + 1], 0.7 * room + 0.5)
            wanted = wanted * (1 - 0.35 * hanging[:, 0])
            if style.flow == "tied":
                wanted = wanted * (0.3 + 0.7 * ramp(np.linalg.norm(ties - points, axis=1), 10, 60))
            climb = np.clip((wanted - height)[:, None] / stride, -0.6, 0.93)
            free = np.maximum(climb, dot(direction, outward))
            ends = ramp(points[:, 1:2], style.hem + 60, style.hem) * style.turn_in
            climb = mix(climb, free, hanging * (0.93 - 0.6 * ends))
            direction = flatten(direction, outward) * np.sqrt(1 - climb**2) + outward * climb
            curves[:, step + 1] = points + direction * stride
        return self._cut(curves, places, fringe, ties)

    def _cut(self, curves: Floats, places: Floats, fringe: Bools, ties: Floats) -> Floats:
        style = self._style
        x, y, z = np.moveaxis(curves, -1, 0)
        uneven = noise(places, 6, self._stream.rng("scissors"))[:, None]
        brow_line = self._fringe_hem - (x / 22) ** 2 - 0.2 * self._fringe_lean * x + self._wispiness * uneven
        brow_line -= (55 + 15 * uneven) * self._in_tendril(places)[:, None]
        # Hair that frames the face is cut shorter than the back.
        hem = style.hem + style.ragged * (45 * uneven + 1.4 * (100 - bearing(places))[:, None].clip(0))
        # It was cut hanging straight, so its length on a shoulder or a hood counts as fall.
        falls = np.where(y < -25, -np.diff(arc_lengths(curves), prepend=0), np.diff(y, prepend=y[:, :1]))
        spare = np.where(fringe, y - brow_line, y[:, :1] + falls.cumsum(axis=1) - hem)
        if style.flow == "tied":
            spare = np.where(fringe, spare, np.linalg.norm(curves - ties[:, None], axis=-1) - 13)
        elif not style.hangs:
            spare = np.where((z > -12) & (np.abs(x) < 62), y - brow_line, 1)
        spare[:, 0], spare[:, -1] = np.maximum(spare[:, 0], 1), np.minimum(spare[:, -1], 0)
        rows, first = np.arange(len(curves)), (spare <= 0).argmax(axis=1)
        before, after = spare[rows, first - 1], spare[rows, first]
        ends = (first - 1 + before / (before - after)) / (curves.shape[1] - 1)
        return along(curves, rows, ends[:, None] * np.linspace(0, 1, max(curves.shape[1], 3 * style.points)))


def gather_and_curl(
    guides: Floats, style: Style, obstacles: Obstacles, stream: Stream
) -> tuple[Floats, Floats]:
    """Gathers guides into locks, which the first of them lead, and curls those. Returns their streaks too."""
    count, length = guides.shape[:2]
    course = guides[:, [0, 0, length // 2, -1]].reshape(count, -1)
    leaders = min(style.locks, count)
    lock = nearest(course[:leaders], course)
    rng = stream.rng("locks")
    hold, phase, size, pace = rng.random((4, leaders))[:, lock, None]
    lengths = arc_lengths(guides)
    closing = np.linspace(0, 1, length) ** 1.2
    if style.wavelength < 60:
        closing = np.maximum(closing, ramp(lengths, 0, 45))
    closing = closing * np.minimum(lengths[:, -1:] / 40, 1) * (style.flow != "tied")
    closing = np.minimum(style.lock_hold * (0.5 + hold) * closing, 0.92)
    guides = mix(guides, guides[lock], closing[..., None])
    if style.curl and style.flow != "tied":
        across, outward = (axis[lock] for axis in frames(guides[:leaders], obstacles))
        ringlets = float(ramp(style.wavelength, 72, 52))
        # Waves run in step with their neighbours; ringlets each go their own way.
        turns = mix(-guides[lock][..., 1], lengths[lock] * (0.8 + 0.4 * pace), max(ringlets, 0.15))
        angle = 2 * np.pi * (turns / style.wavelength + phase * (0.2 + 0.8 * ringlets))
        angle += 0.9 * noise(guides[lock, length // 2], 70, stream.rng("waves"))[:, None]
        angle = angle + (0.25 + 0.2 * ringlets) * rng.normal(size=(count, 1))
        radius = style.curl * (0.6 + 0.8 * size) * ramp(lengths, 0, style.wavelength * (1.2 - 0.6 * ringlets))
        twist = np.where(pace < 0.5 * ringlets, -1, 1) * (0.55 + 0.45 * ringlets)
        guides = guides + across * (radius * np.sin(angle))[..., None]
        guides += outward * (radius * twist * np.cos(angle))[..., None]
    if style.hangs:
        # Wisps cross one another, and a few leave the mass.
        straying = (0.4 + 4 * rng.random((count, 1)) ** 6) * np.minimum(lengths / 90, 1.6) * style.frizz
        guides = guides + wanderings(count, np.linspace(0, 1, length), 1.2, rng) * straying[..., None]
    return guides, 0.75 * rng.normal(size=leaders)[lock] + 0.65 * rng.normal(size=count)
