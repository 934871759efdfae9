"""Caps, hats and helmets."""

from dataclasses import replace

import numpy as np

from farm.faces.scene import Material
from farm.faces.wardrobe.fabrics import BLACK_PLASTIC, EVERYDAY, SOBER, Look, plastic
from farm.faces.wardrobe.garment import Garment
from farm.faces.wardrobe.head import AROUND, Dome, Head
from farm.faces.wardrobe.pieces import (
    MIRROR,
    MM,
    Piece,
    Values,
    bell,
    circle,
    lathe,
    loft,
    rumpled,
    tube,
)
from farm.geometry.arrays import Floats, ramp
from farm.geometry.noise import noise

UPWARDS = np.linspace(0, np.pi / 2, 24)[:, None]
FRONT = np.cos(AROUND)  # 1 in front, -1 behind


def over(dome: Dome, pieces: list[Piece]) -> Garment:
    return Garment(pieces, np.where(dome.covered, 2.5 * MM, np.inf))


def crown(dome: Dome, points: Floats, material: Material, shade: Values = 1.0) -> Piece:
    """A closed grid from the rim upwards, whose edge turns in towards the head."""
    edge = points[0] + (dome.centre - points[0]) * 0.045 + dome.up
    shade = np.broadcast_to(shade, points.shape[:2])
    points, shade = np.concatenate([[edge], points]), np.concatenate([shade[:1] * 0.5, shade])
    return Piece(points[:, ::-1], material, True, shade[:, ::-1])  # turned, so that its normals face out


def _slab(top: Floats, up: Floats, thickness: float, material: Material, *, closed: bool) -> Piece:
    """A brim or a peak, from its top side, whose last row is the free edge."""
    lip = top[-1] + (top[-1] - top[-2]) * 0.12 - up * thickness / 2
    return Piece(np.concatenate([top, [lip], top[::-1] - up * thickness]), material, closed)


def _peak(
    dome: Dome, length: float, droop: float, arch: float, material: Material, facing: float = 0.0
) -> Piece:
    across = np.linspace(-1, 1, 33)
    root = dome.ring(3.5, 3, azimuth=facing + 1.2 * across)
    ahead = dome.direction(facing)
    reach = np.linspace(0, 1, 8)[:, None] * (length * (1 - np.abs(across) ** 3) ** 0.6 + 1)
    fall = reach * droop + arch * np.sin(1.2 * across) ** 2 * ramp(reach, 0, 70)
    return _slab(
        root + reach[..., None] * ahead - fall[..., None] * dome.up, dome.up, 3, material, closed=False
    )


def _brim(dome: Dome, width: Values, rise: Values, material: Material, out: float = 5.0) -> Piece:
    rings = [dome.ring(out + width * t, 2 + rise * t**1.6) for t in np.linspace(0, 1, 8).tolist()]
    return _slab(np.array(rings), dome.up, 2.4, material, closed=True)


def baseball_cap(head: Head, look: Look) -> Garment:
    backwards = look.stream.chance("backwards", 0.1)
    dome = head.dome(52, 8) if backwards else head.dome(look.between("rim", 36, 46), -14)
    cloth, facing = look.cloth("twill"), np.pi * backwards
    stiffness = look.between("front", 7, 15)

    def surface(azimuth: Values, elevation: Values, lift: float = 0.0) -> Floats:
        panel = stiffness * ramp(np.cos(azimuth), 0, 0.9) * bell(elevation, 0.62, 0.36)
        puff = 1.4 * np.abs(np.sin(3 * azimuth)) * np.sin(2 * elevation)
        return dome.at(azimuth + facing, elevation, 4.5 + 3.5 * np.sin(elevation) + panel + puff + lift)

    second = look.part("peak", EVERYDAY).cloth("twill") if look.stream.chance("two tones", 0.25) else cloth
    pieces = [
        crown(dome, surface(AROUND, UPWARDS), cloth),
        _peak(dome, look.between("peak", 62, 74), 0.3, look.between("arch", 6, 24), second, facing),
        lathe(surface(0.0, UPWARDS[-1])[0], dome.up, [(7, -1), (7, 1.5), (4, 3.5), (0, 4)], second),
    ]
    for azimuth in circle(6).tolist():
        facings = dome.direction(azimuth + facing, UPWARDS[:, 0])
        seam = tube(surface(azimuth, UPWARDS[:, 0]), facings, 2.2, 1.2, cloth, sides=4)
        pieces.append(replace(seam, shade=0.6))
    if look.stream.chance("badge", 0.6):
        thread = plastic(np.full(3, 0.03 if look.dye.mean() > 0.2 else 0.65), 0.8)
        turn = circle(60)
        lobes = look.stream.rng("lobes").integers(1, 5, 2)
        across, up = (
            np.sin(lobes[0] * turn + 0.8),
            np.sin((lobes[0] + lobes[1] % 2) * turn) * np.cos(turn * 2),
        )
        azimuth, elevation = (
            0.19 * across,
            0.36 + 0.14 * (up if lobes[1] > 1 else np.cos(lobes[0] * turn + 0.8)),
        )
        facings = dome.direction(azimuth + facing, elevation)
        pieces.append(tube(surface(azimuth, elevation, 0.5), facings, 4.5, 2, thread, loop=True, sides=4))
    return over(dome, pieces)


def beanie(head: Head, look: Look) -> Garment:
    dome, wool = head.dome(look.between("rim", 32, 46), -50, over_ears=True), look.cloth("knit")
    slouch = look.between("slouch", 2, 16)
    lift = 4 + 6 * ramp(UPWARDS, 0, 0.6) + slouch * ramp(UPWARDS, 0.5, 1.5)
    lift = lift + 1.8 * np.sin(9 * AROUND + 2 * np.sin(2 * AROUND)) * bell(UPWARDS, 1.15, 0.25)
    body = crown(dome, dome.at(AROUND, UPWARDS, lift), wool)
    pieces = [rumpled(body, look.stream.rng("rumples"), 4, (11, 1.0))]
    if look.stream.chance("cuff", 0.75):
        elevation = np.array([0.01, -0.02, 0, 0.06, 0.3, 0.6, 0.93, 1, 1.01])[:, None] * look.between(
            "cuff", 0.4, 0.55
        )
        lifts = np.array([1, 5, 8.5, 10, 13, 15, 17, 15, 8])[:, None]
        pieces.append(Piece(dome.at(AROUND, elevation, lifts), look.cloth("knit", patterned=False), True))
    if look.stream.chance("bobble", 0.25):
        arc = np.linspace(0, np.pi, 20)
        top = body.points[-1, 0] + 18 * dome.up
        ball = lathe(top, dome.up, 26 * np.stack([np.sin(arc), np.cos(arc)], axis=1), wool, sides=36)
        tufts = noise(ball.points, 6, look.stream.rng("tufts")).clip(-2, 2)
        points = top + (ball.points - top) * (1 + 0.06 * tufts)[..., None]
        pieces.append(replace(ball, points=points, shade=0.8 + 0.1 * tufts))
    return over(dome, pieces)


def bucket_hat(head: Head, look: Look) -> Garment:
    dome, cloth = head.dome(look.between("rim", 42, 52), 0), look.cloth("twill")
    top = dome.height + 5
    profile = [(1, 0), (1, 0.24), (1.01, 0.26), (0.99, 0.28), (0.96, 0.55), (0.88, 0.88), (0.85, 0.95)]
    profile += [(0.8, 0.97), (0.5, 1.02), (0, 1.04)]
    walls = dome.enclose(loft([dome.ring(6 * scale, top * up, scale) for scale, up in profile], 28), 4.5)
    ripple = 3 * np.sin(5 * AROUND + look.between("ripple", 0, 6)) + 2 * np.sin(3 * AROUND)
    shade = 1 - 0.3 * np.isin(np.arange(28), (6, 18))[:, None]
    pieces = [
        rumpled(crown(dome, walls, cloth, shade), look.stream.rng("rumples"), 3, (14, 0.7)),
        _brim(dome, look.between("brim", 36, 46), -28 + 7 * FRONT + ripple, cloth),
    ]
    return over(dome, pieces)


def brimmed_hat(head: Head, look: Look) -> Garment:
    dome = head.dome(look.between("rim", 40, 50), 0)
    straw = look.colour in ("beige", "cream", "white", "yellow")
    cloth = look.cloth("straw" if straw else "felt")
    top, dent = dome.height + 14, look.between("dent", 0, 1)
    pinch = 10 * dent * bell(np.abs(AROUND), 0.6, 0.35)
    rings = [
        dome.ring(6, 0),
        dome.ring(5, 0.33 * top),
        dome.ring(3 - pinch, 0.66 * top, 0.94),
        dome.ring(-pinch, 0.95 * top, 0.85),
        dome.ring(-pinch / 2, top + 2, 0.66),
        dome.ring(0, top + 5 - 15 * dent, 0.35),
        dome.ring(0, top + 6 - 20 * dent, 0),
    ]
    walls = dome.enclose(loft(rings, 31), 4.5)
    ribbon = walls[[0, 0, 2, 4, 4]] + dome.direction(AROUND) * np.array([0, 1.5, 1.5, 1.5, 0])[:, None, None]
    curl = look.between("curl", 0, 22) * np.sin(AROUND) ** 2 - 5 * FRONT - 2
    pieces = [
        crown(dome, walls, cloth),
        Piece(ribbon, plastic(look.part("ribbon", SOBER).dye * 0.6, 0.7), True),
        _brim(dome, look.between("brim", 42, 72), curl, cloth),
    ]
    return over(dome, pieces)


def beret(head: Head, look: Look) -> Garment:
    dome, felt = head.dome(look.between("rim", 54, 64), -5), look.cloth("felt")
    top = dome.height + 6
    lean = np.sin(AROUND) * (1 if look.stream.chance("left", 0.5) else -1) - 0.3 * FRONT
    rings = [
        dome.ring(4.5, 0),
        dome.ring(6, 12),
        dome.ring(14 + 9 * lean, 0.36 * top - 13 * lean),
        dome.ring(17 + 11 * lean, 0.58 * top - 20 * lean),
        dome.ring(8 * lean, 0.86 * top - 13 * lean, 0.92),
        dome.ring(0, top - 4 * lean, 0.5),
        dome.ring(0, top + 3, 0),
    ]
    walls = dome.enclose(loft(rings, 28), 4.5)
    pieces = [
        rumpled(crown(dome, walls, felt), look.stream.rng("rumples"), 1.5, (25, 0.6)),
        tube(dome.ring(5.5, 3), dome.direction(AROUND), 9, 4, BLACK_PLASTIC, loop=True),
        lathe(walls[-1, 0], dome.up, [(2.5, -1), (2, 10), (0, 11)], felt),
    ]
    return over(dome, pieces)


def flat_cap(head: Head, look: Look) -> Garment:
    dome, tweed = head.dome(look.between("rim", 40, 50), -12), look.cloth("twill")
    top, ahead = dome.height + 6, ramp(FRONT, 0.1, 1.1)
    rings = [
        dome.ring(4.5, 0),
        dome.ring(7 + 30 * ahead, 17 - 17 * ahead),
        dome.ring(12 + 33 * ahead, 0.42 * top * (1 - 0.8 * ahead)),
        dome.ring(4 + 17 * ahead, top * (0.72 - 0.28 * ahead), 0.92),
        dome.ring(0, top * (0.95 - 0.12 * ahead), 0.55),
        dome.ring(0, top + 1, 0),
    ]
    walls = dome.enclose(loft(rings, 26), 5)
    shade = 1 - 0.35 * (np.arange(26) == 11)[:, None]
    return over(dome, [crown(dome, walls, tweed, shade), _peak(dome, 44, 0.22, 9, tweed)])


def hard_hat(head: Head, look: Look) -> Garment:
    dome, shell = head.dome(look.between("rim", 42, 50), 6), plastic(look.dye * 1.1, 0.28)
    azimuth, elevation = circle(144), np.linspace(0, np.pi / 2, 40)[:, None]
    side = np.abs(np.sin(azimuth) * np.cos(elevation))
    ribs = 6 * ramp(side, 0.17, 0.1) + 3.5 * bell(side, 0.42, 0.06)
    lift = 15 + 10 * np.sin(elevation) + ribs * ramp(elevation, 0.15, 0.45)
    peak = ramp(FRONT, 0.35, 0.95)
    pieces = [
        Piece(dome.at(azimuth, elevation, lift), shell, True),
        _brim(dome, 10 + 30 * peak, -3 - 5 * peak, shell, out=14),
        Piece(
            np.array([dome.ring(2.5, -5), dome.ring(4, -4), dome.ring(4, 4), dome.ring(15, 5)]),
            BLACK_PLASTIC,
            True,
        ),
    ]
    return over(dome, pieces)


def cycle_helmet(head: Head, look: Look) -> Garment:
    dome, paint = head.dome(look.between("rim", 38, 46), -8), plastic(look.dye, 0.25)
    # Rows run from the brow over the top to the nape, so that the vents lie along the grid.
    along, across = np.linspace(0.02, np.pi - 0.02, 64)[:, None], np.linspace(0, np.pi, 99)
    left, up, ahead = np.broadcast_arrays(
        np.sin(along) * np.cos(across), np.sin(along) * np.sin(across), np.cos(along)
    )
    azimuth, elevation = np.arctan2(left, ahead), np.arcsin(up)
    lane = across / np.pi * 7
    slots = np.sin(along * look.between("vents", 3.2, 4.2) + 1.7 * (np.floor(lane) % 2)) ** 2
    vents = ramp(np.sin(np.pi * lane) ** 2 * slots**0.4, 0.55, 0.8) * ramp(elevation, 0.2, 0.32)
    lift = 19 + 7 * up + 16 * bell(along, 2.65, 0.4) * ramp(elevation, 0, 0.4) - 12 * vents
    pieces = [
        Piece(dome.at(azimuth, elevation, lift), paint, False, (1 - 0.98 * ramp(vents, 0, 0.6))),
        Piece(
            loft([dome.ring(2.5, 0), dome.ring(9, -5), dome.ring(19, -3), dome.ring(20.5, 9)], 8),
            BLACK_PLASTIC,
            True,
        ),
    ]
    for side in (np.ones(3), MIRROR):
        front = np.array(
            [(71, 30, -35), (70, -15, -44), (62, -58, -52), (45, -92, -44), (22, -110, -33), (0, -113, -30)]
        )
        back = np.array([(68, 18, -115), (64, -25, -100), (58, -54, -78), (60, -62, -52)])
        pieces += [head.strap(line * side, 10, BLACK_PLASTIC, 2.5) for line in (front, back)]
    return over(dome, pieces)
